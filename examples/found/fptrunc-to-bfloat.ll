; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=tahiti < %s
; The conversion truncates, and does not round to nearest.
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a) {
  %r = fptrunc float %a to bfloat
  store bfloat %r, ptr addrspace(1) %out
  ret void
}
