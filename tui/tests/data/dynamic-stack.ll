; A large frame under a stack of varying size takes all the scratch memory of a wave64, up to that of the next wave.
; After each barrier, a wave's first access is to the start of its own, right after its neighbour has used its own.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @dynamic_stack(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="192,192" {
entry:
  %slot = alloca i32, addrspace(5)
  %frame = alloca [524288 x i8], addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %small = and i32 %n, 3
  %count = add i32 %small, 1
  %room = alloca i32, i32 %count, addrspace(5)
  store volatile i32 0, ptr addrspace(5) %room
  store volatile i8 0, ptr addrspace(5) %frame
  store volatile i32 %lane, ptr addrspace(5) %slot
  call void @llvm.amdgcn.s.barrier()
  %first = load volatile i32, ptr addrspace(5) %slot
  call void @llvm.amdgcn.s.barrier()
  %second = load volatile i32, ptr addrspace(5) %slot
  call void @llvm.amdgcn.s.barrier()
  %sum = add i32 %first, %second
  %dst = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %dst
  ret void
}
