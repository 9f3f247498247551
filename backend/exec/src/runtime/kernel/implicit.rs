//! The values that a function gets without having a parameter for them, and the names that the IR has for each.

/// One such value.
#[derive(Clone, Copy)]
pub struct ImplicitInput {
    /// The intrinsic that reads it.
    pub intrinsic: &'static str,
    /// The attribute by which a function promises not to.
    pub waiver: &'static str,
}

impl ImplicitInput {
    pub const WORKITEM_ID: [Self; 3] = [
        Self::new("llvm.amdgcn.workitem.id.x", "amdgpu-no-workitem-id-x"),
        Self::new("llvm.amdgcn.workitem.id.y", "amdgpu-no-workitem-id-y"),
        Self::new("llvm.amdgcn.workitem.id.z", "amdgpu-no-workitem-id-z"),
    ];
    pub const WORKGROUP_ID: [Self; 3] = [
        Self::new("llvm.amdgcn.workgroup.id.x", "amdgpu-no-workgroup-id-x"),
        Self::new("llvm.amdgcn.workgroup.id.y", "amdgpu-no-workgroup-id-y"),
        Self::new("llvm.amdgcn.workgroup.id.z", "amdgpu-no-workgroup-id-z"),
    ];
    pub const CLUSTER_ID: [Self; 3] = [
        Self::new("llvm.amdgcn.cluster.id.x", "amdgpu-no-cluster-id-x"),
        Self::new("llvm.amdgcn.cluster.id.y", "amdgpu-no-cluster-id-y"),
        Self::new("llvm.amdgcn.cluster.id.z", "amdgpu-no-cluster-id-z"),
    ];
    pub const DISPATCH_PTR: Self = Self::new("llvm.amdgcn.dispatch.ptr", "amdgpu-no-dispatch-ptr");
    pub const QUEUE_PTR: Self = Self::new("llvm.amdgcn.queue.ptr", "amdgpu-no-queue-ptr");
    pub const IMPLICITARG_PTR: Self = Self::new("llvm.amdgcn.implicitarg.ptr", "amdgpu-no-implicitarg-ptr");
    pub const DISPATCH_ID: Self = Self::new("llvm.amdgcn.dispatch.id", "amdgpu-no-dispatch-id");
    pub const LDS_KERNEL_ID: Self = Self::new("llvm.amdgcn.lds.kernel.id", "amdgpu-no-lds-kernel-id");

    const fn new(intrinsic: &'static str, waiver: &'static str) -> Self {
        Self { intrinsic, waiver }
    }
}
