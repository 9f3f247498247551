; An LDS store at the end of a loop, and a fenced barrier at its head.
target triple = "amdgcn-amd-amdhsa"
@s = internal addrspace(3) global [256 x i32] undef
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
define amdgpu_kernel void @k(ptr addrspace(1) %o) {
e:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr [256 x i32], ptr addrspace(3) @s, i32 0, i32 %t
  %x = xor i32 %t, 64
  %q = getelementptr [256 x i32], ptr addrspace(3) @s, i32 0, i32 %x
  br label %l
l:
  %i = phi i32 [0, %e], [%n, %l]
  %a = phi i32 [0, %e], [%b, %l]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v = load i32, ptr addrspace(3) %q
  %first = icmp eq i32 %i, 0
  %w = select i1 %first, i32 %t, i32 %v
  %b = add i32 %a, %w
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store i32 %b, ptr addrspace(3) %p
  %n = add i32 %i, 1
  %c = icmp ult i32 %n, 100
  br i1 %c, label %l, label %d
d:
  %g = getelementptr i32, ptr addrspace(1) %o, i32 %t
  store i32 %b, ptr addrspace(1) %g
  ret void
}
