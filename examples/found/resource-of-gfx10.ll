; RUN: llc -mtriple=amdgcn-- -mcpu=gfx1250 -mattr=-flat-for-global < %s
; The buffer resource has gfx10's layout. On gfx1250 one of its bits asks for swizzling.
define amdgpu_kernel void @k(ptr addrspace(1) %out, <8 x i32> %value) {
  store <8 x i32> %value, ptr addrspace(1) %out
  ret void
}
