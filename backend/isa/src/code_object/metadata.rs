//! The metadata from which a runtime sets up a launch, as "Code Object V3 and Above Metadata" in LLVM's AMDGPUUsage has it.
//!
//! Assembly has it as YAML, and a code object as MessagePack. It is parsed when it is first asked for.

use std::sync::OnceLock;

use serde::Deserialize;

use super::CodeObject;

#[derive(Default)]
pub(crate) struct Metadata<'a> {
    source: Option<Source<'a>>,
    kernels: OnceLock<Vec<KernelMetadata>>,
}

enum Source<'a> {
    Yaml(&'a str),
    MessagePack(&'a [u8]),
}

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
}

#[derive(Debug, Deserialize)]
pub struct KernelMetadata {
    /// That of its descriptor.
    #[serde(rename = ".symbol")]
    symbol: String,
    /// The kernel's own come first, and then the hidden ones.
    #[serde(rename = ".args", default)]
    pub arguments: Vec<ArgumentMetadata>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u64,
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_fixed_size: u64,
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_fixed_size: u64,
}

/// Where an argument lies in the kernarg segment, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub struct ArgumentMetadata {
    #[serde(rename = ".offset")]
    pub offset: u64,
    #[serde(rename = ".size")]
    pub size: u64,
}

impl<'a> Metadata<'a> {
    pub fn of_assembly(text: &'a str) -> Self {
        let block = text.split_once(".amdgpu_metadata").and_then(|(_, rest)| rest.split_once(".end_amdgpu_metadata"));
        Self { source: block.map(|(yaml, _)| Source::Yaml(yaml.trim_end())), kernels: OnceLock::new() }
    }

    pub fn of_note(bytes: &'a [u8]) -> Self {
        Self { source: Some(Source::MessagePack(bytes)), kernels: OnceLock::new() }
    }

    fn parse(&self) -> Option<Document> {
        match self.source.as_ref()? {
            Source::Yaml(text) => yaml_serde::from_str(text).ok(),
            Source::MessagePack(bytes) => rmp_serde::from_slice(bytes).ok(),
        }
    }
}

impl CodeObject<'_> {
    /// `None` if the kernel has none that can be read.
    pub fn metadata(&self, kernel: &str) -> Option<&KernelMetadata> {
        let parse = || self.metadata.parse().map_or(Vec::new(), |document| document.kernels);
        let mut kernels = self.metadata.kernels.get_or_init(parse).iter();
        kernels.find(|each| each.symbol.strip_suffix(super::DESCRIPTOR_SUFFIX) == Some(kernel))
    }
}
