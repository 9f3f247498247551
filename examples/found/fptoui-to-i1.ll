; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 < %s
; The conversion becomes a test for 1.0, so 1.5 gives 0.
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a) {
  %bit = fptoui float %a to i1
  %r = zext i1 %bit to i32
  store i32 %r, ptr addrspace(1) %out
  ret void
}
