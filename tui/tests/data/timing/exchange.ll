; Each work-item passes a value through LDS to one of another wave, twice.
target triple = "amdgcn-amd-amdhsa"

@slots = internal addrspace(3) global [128 x i32] poison

define amdgpu_kernel void @exchange(ptr addrspace(1) %data) !reqd_work_group_size !0 {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %partner = xor i32 %id, 64
  %element = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %own = getelementptr i32, ptr addrspace(3) @slots, i32 %id
  %other = getelementptr i32, ptr addrspace(3) @slots, i32 %partner
  %value = load i32, ptr addrspace(1) %element
  store i32 %value, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %first = load i32, ptr addrspace(3) %other
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %tripled = mul i32 %first, 3
  store i32 %tripled, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %second = load i32, ptr addrspace(3) %other
  %sum = add i32 %first, %second
  store i32 %sum, ptr addrspace(1) %element
  ret void
}

!0 = !{i32 128, i32 1, i32 1}
