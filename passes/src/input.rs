//! What the user gives: a module of IR, and any code that was made of it elsewhere.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// A module of IR.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The file's name as the user gave it.
    pub name: String,
    /// UTF-8 text, or bitcode.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The arguments with which `gcndbg asm --emit-input` gives these bytes. Absent if the file holds just them.
    pub origin: Option<Vec<String>>,
    /// The code that its front end has left beside it.
    pub shipped: Option<Arc<Assembly>>,
}

/// Code that was made elsewhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assembly {
    /// The file's name as the user gave it.
    pub name: String,
    /// The front end that made it, as in "Triton 3.9.0".
    pub shipped_by: Option<String>,
    /// Whether its front end has let a multiplication and an addition fuse anywhere, if that is known.
    pub contracts: Option<bool>,
    /// The assembly, or the listing of `object`.
    pub text: String,
    /// The ELF file, where the code was given as one.
    #[serde(default)]
    pub object: Option<Bytes>,
}

/// The front ends that compile with an LLVM of their own, and can be recognized by their IR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrontEnd {
    Triton,
    Iree,
}

impl FrontEnd {
    pub fn name(self) -> &'static str {
        match self {
            Self::Triton => "Triton",
            Self::Iree => "IREE",
        }
    }
}

impl Assembly {
    pub const NO_STEPS: &str = "the code is given as assembly, so it has no steps. For those, pass its compiler as --llc \
                                PATH, which may be Triton's package folder, or its -print-after-all as --log FILE";

    /// The file and its maker, as in "attn.amdgcn of Triton 3.9.0".
    pub fn label(&self) -> String {
        let file = Path::new(&self.name).file_name().unwrap_or_default().to_string_lossy();
        self.shipped_by.as_ref().map_or(file.to_string(), |front_end| format!("{file} of {front_end}"))
    }
}

impl Source {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), origin: None, shipped: None }
    }

    /// Whether it is bitcode: raw, or in the wrapper that "LLVM Bitcode File Format" describes.
    pub fn is_bitcode(&self) -> bool {
        self.bytes.starts_with(b"BC\xc0\xde") || self.bytes.starts_with(b"\xde\xc0\x17\x0b")
    }

    pub fn front_end(&self) -> Option<FrontEnd> {
        let has = |text: &str| memchr::memmem::find(&self.bytes, text.as_bytes()).is_some();
        // Triton names itself in the debug information. Without that, only its variable for LDS tells.
        if has(r#"producer: "triton""#) || has("\n@global_smem = external") {
            Some(FrontEnd::Triton)
        } else {
            has("; To reproduce the .optimized.ll").then_some(FrontEnd::Iree)
        }
    }

    /// `file:line:column` of the first line that has this text and is no declaration, or else just the file.
    pub fn place_of(&self, text: &str) -> String {
        let module = String::from_utf8_lossy(&self.bytes);
        let mut lines = module
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.starts_with("declare") && !line.trim_start().starts_with(';'));
        let place = lines
            .find_map(|(line, number)| Some(format!(":{number}:{}", line[..line.find(text)?].chars().count() + 1)));
        self.name.clone() + &place.unwrap_or_default()
    }

    /// What each `RUN:` line of an LLVM test says.
    pub fn run_lines(&self) -> impl Iterator<Item = &str> {
        let comments = self.bytes.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b";"));
        comments.filter_map(|line| Some(str::from_utf8(line).ok()?.split_once("RUN:")?.1))
    }
}
