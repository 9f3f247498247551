; Gathers four bytes of two dwords with shifts and masks, which one v_perm_b32 can do.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @pack_bytes(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %src = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %lane
  %dst = getelementptr [1 x i32], ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %src, align 4
  %y.ptr = getelementptr i32, ptr addrspace(1) %src, i32 1
  %y = load i32, ptr addrspace(1) %y.ptr, align 4
  %wide = lshr i32 %x, 8
  %mv0 = lshr i32 %y, 16
  %b0 = and i32 %mv0, 255
  %mv1 = lshr i32 %y, 8
  %b1 = and i32 %mv1, 65280
  %b2 = and i32 %wide, 16711680
  %mv3 = shl i32 %y, 24
  %b3 = and i32 %mv3, -16777216
  %o1 = or i32 %b1, %b2
  %o2 = or i32 %o1, %b0
  %r = or i32 %o2, %b3
  store i32 %r, ptr addrspace(1) %dst, align 4
  ret void
}
