; A uniform load after an acquire.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) noalias %o, ptr addrspace(1) %f, ptr addrspace(1) %d) {
e:
  fence syncscope("agent") acquire
  %v = load i32, ptr addrspace(1) %d
  store i32 %v, ptr addrspace(1) %o
  ret void
}
