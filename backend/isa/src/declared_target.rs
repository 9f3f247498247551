//! What some code says that it is for.

use crate::{CodeObject, Subtarget};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeclaredTarget {
    pub processor: Option<String>,
    /// Where the processor has a choice, and a kernel descriptor makes it.
    pub wave_size: Option<usize>,
    /// In the order of their names.
    pub kernels: Vec<String>,
}

impl DeclaredTarget {
    pub(crate) fn of(object: &CodeObject, processor: Option<&str>) -> Self {
        let kernels = object.described_kernels();
        let wave_size = processor.and_then(Subtarget::named).and_then(|subtarget| {
            kernels.iter().find_map(|kernel| object.descriptor(kernel, &subtarget).ok()?.wave_size(&subtarget))
        });
        Self {
            processor: processor.map(String::from),
            wave_size,
            kernels: kernels.into_iter().map(String::from).collect(),
        }
    }
}
