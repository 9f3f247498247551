; Two waves exchange values through LDS, and meet at a named barrier. The other two take no part.
target triple = "amdgcn-amd-amdhsa"

@values = internal addrspace(3) global [64 x i32] poison
@barrier = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison

define amdgpu_kernel void @pairs(ptr addrspace(1) %data) #0 !reqd_work_group_size !0 {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %takes_part = icmp ult i32 %id, 64
  br i1 %takes_part, label %exchange, label %end

exchange:
  %element = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %own = getelementptr i32, ptr addrspace(3) @values, i32 %id
  %partner = xor i32 %id, 32
  %other = getelementptr i32, ptr addrspace(3) @values, i32 %partner
  %given = load i32, ptr addrspace(1) %element
  store i32 %given, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @barrier)
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @barrier, i32 2)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  fence syncscope("workgroup") acquire
  %taken = load i32, ptr addrspace(3) %other
  store i32 %taken, ptr addrspace(1) %element
  br label %end

end:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="128,128" }

!0 = !{i32 128, i32 1, i32 1}
