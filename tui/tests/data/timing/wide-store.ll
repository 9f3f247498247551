; A 16-byte buffer store with an SGPR offset, whose data the next instruction overwrites.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
declare ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1), i16, i64, i32)
declare void @llvm.amdgcn.raw.ptr.buffer.store.v4f32(<4 x float>, ptr addrspace(8), i32, i32, i32)
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %s0) {
e:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %g = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %t
  %v = load <4 x float>, ptr addrspace(1) %g
  %o = shl i32 %t, 4
  %s = and i32 %s0, 16
  %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 65536, i32 159744)
  br label %l
l:
  %x = phi <4 x float> [%v, %e], [%y, %l]
  %i = phi i32 [0, %e], [%j, %l]
  %j = add i32 %i, 16
  %c = icmp ult i32 %j, 48
  call void @llvm.amdgcn.raw.ptr.buffer.store.v4f32(<4 x float> %x, ptr addrspace(8) %r, i32 %o, i32 %s, i32 0)
  %y = fmul <4 x float> %x, %x
  br i1 %c, label %l, label %d
d:
  ret void
}
