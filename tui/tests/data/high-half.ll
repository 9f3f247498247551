; Adds the high half of one dword to another, which the SDWA peephole makes one instruction of.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @high_half(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %src = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %lane
  %dst = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %pair = load <2 x i32>, ptr addrspace(1) %src, align 8
  %x = extractelement <2 x i32> %pair, i32 0
  %y = extractelement <2 x i32> %pair, i32 1
  %high = lshr i32 %x, 16
  %r = add i32 %high, %y
  store i32 %r, ptr addrspace(1) %dst, align 4
  ret void
}
