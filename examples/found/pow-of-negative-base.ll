; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 < %s
; The power is computed by a logarithm, so it is NaN even for a whole exponent.
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a, float %b) {
  %r = call float @llvm.pow.f32(float %a, float %b)
  store float %r, ptr addrspace(1) %out
  ret void
}
