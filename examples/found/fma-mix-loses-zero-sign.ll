; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s
; The pair becomes `v_fma_mixlo_f16` with an addend of +0, which loses -0.
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a, float %b) {
  %product = fmul float %a, %b
  %r = fptrunc float %product to half
  store half %r, ptr addrspace(1) %out
  ret void
}
