; Two kinds of MFMA on one accumulator.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x32.f16(<8 x half>, <8 x half>, <4 x float>, i32, i32, i32)
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half>, <4 x half>, <4 x float>, i32, i32, i32)
define amdgpu_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %in) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %g = getelementptr <8 x half>, ptr addrspace(1) %in, i32 %t
  %h = getelementptr <4 x float>, ptr addrspace(1) %o, i32 %t
  %a = load <8 x half>, ptr addrspace(1) %g
  %d = shufflevector <8 x half> %a, <8 x half> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %x = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x32.f16(<8 x half> %a, <8 x half> %a, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  %y = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %d, <4 x half> %d, <4 x float> %x, i32 0, i32 0, i32 0)
  store <4 x float> %y, ptr addrspace(1) %h
  ret void
}
