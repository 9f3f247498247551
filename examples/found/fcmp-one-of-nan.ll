; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 < %s
; The predicate `one` becomes `v_cmp_neq`, which is true of NaN.
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a, float %b) {
  %r = call i64 @llvm.amdgcn.fcmp.i64.f32(float %a, float %b, i32 6)
  store i64 %r, ptr addrspace(1) %out
  ret void
}
