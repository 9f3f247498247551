; A kernel that needs each kind of relocation: a call, a private table, a variable through the GOT, a pointer in data, and LDS.
target triple = "amdgcn-amd-amdhsa"

@squares = private addrspace(4) constant [8 x i32] [i32 0, i32 1, i32 4, i32 9, i32 16, i32 25, i32 36, i32 49]
@bias = addrspace(1) global i32 1000
@to_bias = internal addrspace(1) externally_initialized global ptr addrspace(1) @bias
@last = addrspace(1) global i32 0
@mailbox = internal addrspace(3) global [64 x i32] poison

define i32 @square(i32 %x) noinline {
  %index = and i32 %x, 7
  %place = getelementptr [8 x i32], ptr addrspace(4) @squares, i32 0, i32 %index
  %value = load i32, ptr addrspace(4) %place
  ret i32 %value
}

define amdgpu_kernel void @linked(ptr addrspace(1) %in, ptr addrspace(1) %out) #0 !reqd_work_group_size !0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %source = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = load i32, ptr addrspace(1) %source
  %own = getelementptr [64 x i32], ptr addrspace(3) @mailbox, i32 0, i32 %id
  %squared = call i32 @square(i32 %x)
  store i32 %squared, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %neighbour = xor i32 %id, 1
  %other = getelementptr [64 x i32], ptr addrspace(3) @mailbox, i32 0, i32 %neighbour
  %theirs = load i32, ptr addrspace(3) %other
  %pointer = load ptr addrspace(1), ptr addrspace(1) @to_bias
  %added = load i32, ptr addrspace(1) %pointer
  %sum = add i32 %theirs, %added
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %result
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %note, label %done

note:
  store i32 %sum, ptr addrspace(1) @last
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "amdgpu-max-num-workgroups"="1,1,1" }

!0 = !{i32 64, i32 1, i32 1}
