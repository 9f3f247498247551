; One kernel stores some data and then a flag. The other reads the flag and then the data.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @send(ptr addrspace(1) %data, ptr addrspace(1) %flags) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %element = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %flag = getelementptr i32, ptr addrspace(1) %flags, i32 %id
  store i32 %id, ptr addrspace(1) %element
  store atomic i32 1, ptr addrspace(1) %flag syncscope("agent") release, align 4
  ret void
}

define amdgpu_kernel void @receive(ptr addrspace(1) %data, ptr addrspace(1) %flags, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %element = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %flag = getelementptr i32, ptr addrspace(1) %flags, i32 %id
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %seen = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %value = load i32, ptr addrspace(1) %element
  %sum = add i32 %seen, %value
  store i32 %sum, ptr addrspace(1) %result
  ret void
}
