; Stores to LDS, and loads from a base of -8 or -4 bytes plus 8. On gfx6, an access with a negative base fails if the
; constant is folded into the instruction's offset.
target triple = "amdgcn--"

@tile = internal addrspace(3) global [2 x i32] poison, align 4

define amdgpu_kernel void @biased_load(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %src = getelementptr i32, ptr addrspace(1) %in, i32 %lane
  %dst = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %src, align 4
  store volatile <2 x i32> <i32 7, i32 9>, ptr addrspace(3) @tile, align 4
  %index = or i32 %x, -2
  %base = getelementptr i32, ptr addrspace(3) @tile, i32 %index
  %place = getelementptr i32, ptr addrspace(3) %base, i32 2
  %found = load volatile i32, ptr addrspace(3) %place, align 4
  store i32 %found, ptr addrspace(1) %dst, align 4
  ret void
}
