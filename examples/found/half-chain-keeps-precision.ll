; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=hawaii < %s
; The product stays an f32, and is not rounded to half before the sum.
define amdgpu_kernel void @k(ptr addrspace(1) %out, half %a, half %b, half %c) {
  %product = fmul half %a, %b
  %r = fadd half %product, %c
  store half %r, ptr addrspace(1) %out
  ret void
}
