; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=tahiti < %s
; Without `v_ceil_f64`, the expansion gives +0 where the result is -0.
define amdgpu_kernel void @k(ptr addrspace(1) %out, double %a) {
  %r = call double @llvm.ceil.f64(double %a)
  store double %r, ptr addrspace(1) %out
  ret void
}
