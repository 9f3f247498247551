; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950 < %s
; The old value is not tied to the result, so its other three bytes are lost.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, <2 x float> %pair, i32 %seed) {
  %old = load i32, ptr addrspace(1) %in
  %r = call i32 @llvm.amdgcn.cvt.scalef32.sr.pk.fp4.f32(i32 %old, <2 x float> %pair, i32 %seed, float 1.0, i32 1)
  store i32 %r, ptr addrspace(1) %out
  ret void
}
