; No subtarget has the register that this inline assembly asks for.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @unallocatable(ptr addrspace(1) %out) {
entry:
  %x = call i32 asm "", "={nowhere}"()
  store i32 %x, ptr addrspace(1) %out
  ret void
}
