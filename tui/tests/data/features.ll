; Kernels for the parts of the language and of the ABI that arithmetic does not reach.
target triple = "amdgcn-amd-amdhsa"

%record = type { i8, <2 x i16>, [3 x float], i64 }

@counter = addrspace(1) global i32 5
@table = private addrspace(4) constant [6 x i16] [i16 3, i16 -1, i16 4, i16 1000, i16 5, i16 9]
@text = private addrspace(4) constant [8 x i8] c"a\22;\0A\FF\\z\00"
@links = addrspace(4) constant [2 x ptr addrspace(4)] [ptr addrspace(4) @text, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i32 2)]
@tile = internal addrspace(3) global [1024 x i32] poison
@dynamic = external addrspace(3) global [0 x i64], align 8

define internal i32 @mine() {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %g = call i32 @llvm.amdgcn.workgroup.id.y()
  %row = mul i32 %y, 128
  %page = mul i32 %g, 16384
  %within = add i32 %x, %row
  %id = add i32 %within, %page
  ret i32 %id
}

define internal i32 @triple(i32 %x) noinline {
  %r = mul i32 %x, 3
  ret i32 %r
}

define internal i32 @fibonacci(i32 %x) noinline {
  %n = and i32 %x, 7
  %small = icmp ult i32 %n, 2
  br i1 %small, label %done, label %more
more:
  %a = add i32 %n, -1
  %b = add i32 %n, -2
  %fa = call i32 @fibonacci(i32 %a)
  %fb = call i32 @fibonacci(i32 %b)
  %sum = add i32 %fa, %fb
  ret i32 %sum
done:
  ret i32 %n
}

define amdgpu_kernel void @indirect_and_recursive_calls(ptr addrspace(1) %data) {
  %id = call i32 @mine()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %negative = icmp slt i32 %x, 0
  %callee = select i1 %negative, ptr @triple, ptr @fibonacci
  %r = call i32 %callee(i32 %x)
  store i32 %r, ptr addrspace(1) %at
  ret void
}

define internal %record @changed(ptr addrspace(5) byval(%record) %own, i32 %index) noinline {
  %slot = getelementptr inbounds %record, ptr addrspace(5) %own, i32 0, i32 2, i32 %index
  store float 2.5, ptr addrspace(5) %slot
  %r = load %record, ptr addrspace(5) %own
  ret %record %r
}

define amdgpu_kernel void @aggregates(ptr addrspace(1) %out, i8 %small, %record %given, ptr addrspace(4) byref(%record) %other) {
  %copy = alloca %record, addrspace(5)
  call void @llvm.memcpy.p5.p4.i32(ptr addrspace(5) %copy, ptr addrspace(4) %other, i32 32, i1 false)
  %wide = zext i8 %small to i32
  %index = urem i32 %wide, 3
  %r = call %record @changed(ptr addrspace(5) byval(%record) %copy, i32 %index)
  %last = extractvalue %record %given, 3
  %mixed = insertvalue %record %r, i64 %last, 3
  store %record %mixed, ptr addrspace(1) %out
  %next = getelementptr %record, ptr addrspace(1) %out, i32 1
  call void @llvm.memcpy.p1.p5.i32(ptr addrspace(1) %next, ptr addrspace(5) %copy, i32 32, i1 false)
  ret void
}

define amdgpu_kernel void @variables(ptr addrspace(1) %out, i32 %choice) {
  %which = and i32 %choice, 1
  %offset = lshr i32 %choice, 29
  %link = getelementptr ptr addrspace(4), ptr addrspace(4) @links, i32 %which
  %start = load ptr addrspace(4), ptr addrspace(4) %link
  %at = getelementptr i8, ptr addrspace(4) %start, i32 %offset
  %byte = load i8, ptr addrspace(4) %at
  store i8 %byte, ptr addrspace(1) %out
  %old = load i32, ptr addrspace(1) @counter
  %new = add i32 %old, %choice
  store i32 %new, ptr addrspace(1) @counter
  ret void
}

define amdgpu_kernel void @flat_pointers(ptr %data) {
  %own = alloca i32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %global = getelementptr i32, ptr %data, i32 %id
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  %local = addrspacecast ptr addrspace(3) %slot to ptr
  %private = addrspacecast ptr addrspace(5) %own to ptr
  %x = load i32, ptr %global
  %odd = trunc i32 %x to i1
  %negative = icmp slt i32 %x, 0
  %near = select i1 %odd, ptr %local, ptr %private
  %chosen = select i1 %negative, ptr %near, ptr %global
  store volatile i32 %id, ptr %chosen
  %back = load volatile i32, ptr %chosen
  %shared = call i1 @llvm.amdgcn.is.shared(ptr %chosen)
  %r = select i1 %shared, i32 %back, i32 %x
  store i32 %r, ptr %global
  ret void
}

define amdgpu_kernel void @dynamic_stack_and_lds(ptr addrspace(1) %data, i8 %count) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i64, ptr addrspace(1) %data, i32 %id
  %x = load i64, ptr addrspace(1) %at
  %last = zext i8 %count to i32
  %size = add i32 %last, 1
  %stack = alloca i64, i32 %size, addrspace(5)
  %top = getelementptr i64, ptr addrspace(5) %stack, i32 %last
  store volatile i64 %x, ptr addrspace(5) %top
  %kept = load volatile i64, ptr addrspace(5) %top
  %slot = getelementptr i64, ptr addrspace(3) @dynamic, i32 %id
  store i64 %kept, ptr addrspace(3) %slot
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %half = lshr i32 %id, 1
  %other = getelementptr i64, ptr addrspace(3) @dynamic, i32 %half
  %r = load i64, ptr addrspace(3) %other
  store i64 %r, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @atomics(ptr addrspace(1) %shared, ptr addrspace(1) %own, ptr addrspace(3) %local) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [8 x i64], ptr addrspace(1) %own, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %wide = sext i32 %x to i64
  %a = atomicrmw add ptr addrspace(1) %shared, i32 %x syncscope("agent") monotonic
  %second = getelementptr i64, ptr addrspace(1) %shared, i32 1
  %b = atomicrmw min ptr addrspace(1) %second, i64 %wide syncscope("agent") monotonic
  %c = atomicrmw umax ptr addrspace(3) %local, i32 %x monotonic
  %p1 = getelementptr i64, ptr addrspace(1) %at, i32 1
  %d = atomicrmw uinc_wrap ptr addrspace(1) %p1, i32 %x monotonic
  %p2 = getelementptr i64, ptr addrspace(1) %at, i32 2
  %e = atomicrmw nand ptr addrspace(1) %p2, i16 5 seq_cst
  %p3 = getelementptr i64, ptr addrspace(1) %at, i32 3
  %f = atomicrmw fadd ptr addrspace(1) %p3, float 1.5 syncscope("agent") monotonic, !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}
  %p4 = getelementptr i64, ptr addrspace(1) %at, i32 4
  %g = cmpxchg ptr addrspace(1) %p4, i64 %wide, i64 7 acq_rel monotonic
  %swapped = extractvalue { i64, i1 } %g, 1
  %r = select i1 %swapped, i32 %x, i32 %d
  store i32 %r, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @buffers(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %size) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %bytes = and i32 %size, 508
  %records = zext i32 %bytes to i64
  %from = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 %records, i32 822243328)
  %to = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %out, i16 0, i64 4096, i32 822243328)
  %offset = shl i32 %id, 3
  %pair = call <2 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v2i32(ptr addrspace(8) %from, i32 %offset, i32 0, i32 0)
  %at = getelementptr <2 x i32>, ptr addrspace(7) %to, i32 %id
  store <2 x i32> %pair, ptr addrspace(7) %at
  ret void
}

define amdgpu_kernel void @dynamic_elements(ptr addrspace(1) %data, i32 %uniform) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <32 x i32>, ptr addrspace(1) %data, i32 %id
  %v = load <32 x i32>, ptr addrspace(1) %at
  %x = extractelement <32 x i32> %v, i32 %uniform
  %index = and i32 %x, 31
  %r = insertelement <32 x i32> %v, i32 %id, i32 %index
  store <32 x i32> %r, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @moves_of_any_length(ptr addrspace(1) %data, i8 %length, i8 %filler) {
  %bytes = zext i8 %length to i64
  %next = getelementptr i8, ptr addrspace(1) %data, i32 3
  call void @llvm.memmove.p1.p1.i64(ptr addrspace(1) %next, ptr addrspace(1) %data, i64 %bytes, i1 false)
  %far = getelementptr i8, ptr addrspace(1) %data, i32 512
  call void @llvm.memset.p1.i64(ptr addrspace(1) %far, i8 %filler, i64 %bytes, i1 false)
  ret void
}

define amdgpu_kernel void @rounding_modes(ptr addrspace(1) %out, float %a, float %b, i32 %choice) strictfp {
  %mode = and i32 %choice, 3
  call void @llvm.set.rounding(i32 %mode) strictfp
  %r = call float @llvm.experimental.constrained.fadd.f32(float %a, float %b, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store volatile float %r, ptr addrspace(1) %out
  %now = call i32 @llvm.get.rounding() strictfp
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %now, ptr addrspace(1) %next
  ret void
}

define amdgpu_kernel void @fast_math(ptr addrspace(1) %data) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %data, i32 %id
  %v = load <4 x float>, ptr addrspace(1) %at
  %a = extractelement <4 x float> %v, i32 0
  %b = extractelement <4 x float> %v, i32 1
  %c = extractelement <4 x float> %v, i32 2
  %product = fmul contract float %a, %b
  %sum = fadd contract float %product, %c
  %quotient = fdiv arcp afn float %sum, %b
  %root = call afn float @llvm.sqrt.f32(float %c)
  %narrow = fptrunc float %quotient to half
  %pair = insertelement <2 x half> zeroinitializer, half %narrow, i32 1
  %packed = bitcast <2 x half> %pair to float
  %first = insertelement <4 x float> %v, float %packed, i32 0
  %second = insertelement <4 x float> %first, float %root, i32 1
  %third = insertelement <4 x float> %second, float %sum, i32 2
  store <4 x float> %third, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @wide_integers(ptr addrspace(1) %data, float %x) {
  %a = load i128, ptr addrspace(1) %data
  %second = getelementptr i128, ptr addrspace(1) %data, i32 1
  %b = load i128, ptr addrspace(1) %second
  %odd = or i128 %b, 2
  %quotient = udiv i128 %a, %odd
  store i128 %quotient, ptr addrspace(1) %data
  %real = sitofp i128 %a to double
  store double %real, ptr addrspace(1) %second
  %remainder = frem float %x, 7.0
  %third = getelementptr i128, ptr addrspace(1) %data, i32 2
  store float %remainder, ptr addrspace(1) %third
  ret void
}
