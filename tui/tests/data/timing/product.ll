; An MFMA whose result is stored at once, so that only an s_nop can lie between them.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @product(ptr addrspace(1) %factors, ptr addrspace(1) %out) !reqd_work_group_size !0 {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %source = getelementptr <4 x half>, ptr addrspace(1) %factors, i32 %id
  %result = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %id
  %a = load <4 x half>, ptr addrspace(1) %source
  %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %a, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  store <4 x float> %d, ptr addrspace(1) %result
  ret void
}

!0 = !{i32 64, i32 1, i32 1}
