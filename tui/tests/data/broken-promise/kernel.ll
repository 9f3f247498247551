; The load promises a number that is not negative, so LLVM may shift zeros in. launch.toml breaks that promise.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @scale_down(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %src = getelementptr i32, ptr addrspace(1) %in, i32 %lane
  %dst = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %src, align 4, !range !{i32 0, i32 -2147483648}
  %r = ashr i32 %x, 7
  store i32 %r, ptr addrspace(1) %dst, align 4
  ret void
}
