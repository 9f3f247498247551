; A release after a volatile load, whose wait leaves nothing else in flight.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %d, ptr addrspace(1) %f) {
  store i32 42, ptr addrspace(1) %d
  %v = load volatile i32, ptr addrspace(1) %f
  store atomic i32 %v, ptr addrspace(1) %f syncscope("agent") release, align 4
  ret void
}
