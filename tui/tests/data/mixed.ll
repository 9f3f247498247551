; A little of everything: a callee, a loop, a switch, LDS, a private array, wide and vector types, unnamed values.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [64 x i32] poison, align 4
@table = internal addrspace(4) constant [4 x i16] [i16 3, i16 1, i16 4, i16 -1]

define internal <3 x half> @blend(<3 x half> %a, <3 x half> %b) noinline {
  %product = fmul nnan contract <3 x half> %a, %b
  %turned = shufflevector <3 x half> %product, <3 x half> poison, <3 x i32> <i32 2, i32 0, i32 1>
  %sum = fadd <3 x half> %turned, splat (half 1.5)
  ret <3 x half> %sum
}

define amdgpu_kernel void @walk(ptr addrspace(1) noalias %data, i32 %count) {
entry:
  %private = alloca [8 x i32], align 4, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr inbounds [64 x i32], ptr addrspace(3) @shared, i32 0, i32 %lane
  br label %loop

loop:
  %index = phi i32 [ 0, %entry ], [ %next, %latch ]
  %total = phi i128 [ 18446744073709551617, %entry ], [ %added, %latch ]
  %at = getelementptr inbounds i32, ptr addrspace(1) %data, i32 %index
  %value = load i32, ptr addrspace(1) %at, align 4, !range !0
  %low = and i32 %index, 7
  %cell = getelementptr inbounds [8 x i32], ptr addrspace(5) %private, i32 0, i32 %low
  store i32 %value, ptr addrspace(5) %cell
  switch i32 %value, label %latch [ i32 1, label %one
                                    i32 7, label %seven ]

one:
  %old = atomicrmw add ptr addrspace(3) %slot, i32 %index syncscope("workgroup") monotonic
  br label %latch

seven:
  %entry.ptr = getelementptr [4 x i16], ptr addrspace(4) @table, i32 0, i32 %low
  %short = load i16, ptr addrspace(4) %entry.ptr
  %long = sext i16 %short to i32
  br label %latch

latch:
  %picked = phi i32 [ %value, %loop ], [ %old, %one ], [ %long, %seven ]
  %wide = zext i32 %picked to i128
  %added = add i128 %total, %wide
  %next = add nuw nsw i32 %index, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %exit

exit:
  %halves = load <3 x half>, ptr addrspace(1) %data
  %blended = call <3 x half> @blend(<3 x half> %halves, <3 x half> %halves)
  store <3 x half> %blended, ptr addrspace(1) %data
  %mine = getelementptr [8 x i32], ptr addrspace(5) %private, i32 0, i32 %lane
  %kept = load i32, ptr addrspace(5) %mine
  %quotient = udiv i32 %kept, %count
  %tail = getelementptr i128, ptr addrspace(1) %data, i32 %quotient
  store i128 %added, ptr addrspace(1) %tail
  ret void
}

define amdgpu_kernel void @unnamed(ptr addrspace(1) %0, i32 %1) {
  %3 = add i32 %1, 0
  %4 = mul i32 %3, 8
  %5 = mul i32 %3, 8
  %6 = xor i32 %4, -1
  %7 = add i32 %6, 1
  %8 = or i32 %7, %5
  store i32 %8, ptr addrspace(1) %0
  ret void
}

!0 = !{i32 0, i32 100}
