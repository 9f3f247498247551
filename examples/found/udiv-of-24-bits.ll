; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx803 < %s
; The quotient is estimated in f32 and only ever corrected upward, so 0xfffffe / 0xffffff gives 1.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i24 %a, i24 %b) {
  %quotient = udiv i24 %a, %b
  %r = zext i24 %quotient to i32
  store i32 %r, ptr addrspace(1) %out
  ret void
}
