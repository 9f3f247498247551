//! Reads the names of registers, as assembly and machine IR spell them.

use crate::{Half, RegisterFile, RegisterRange, sgpr};

impl RegisterRange {
    /// As in `v[4:7]`, `s3`, `ttmp9` or `vcc_lo`.
    pub fn read(text: &str) -> Option<Self> {
        for (name, first) in sgpr::PAIRS {
            match text.strip_prefix(name) {
                Some("") => return Some(Self::sgprs(first, 2)),
                Some("_lo") => return Some(Self::sgprs(first, 1)),
                Some("_hi") => return Some(Self::sgprs(first + 1, 1)),
                _ => {}
            }
        }
        if text == "m0" {
            return Some(Self::sgprs(sgpr::M0, 1));
        }
        let (prefix, numbers) = text.split_at(text.find(|c: char| !c.is_ascii_lowercase())?);
        let (file, base, size) = match prefix {
            "s" => (RegisterFile::Sgpr, 0, sgpr::NUMBERED),
            "ttmp" => (RegisterFile::Sgpr, sgpr::TTMP, sgpr::TTMP_COUNT),
            "v" => (RegisterFile::Vgpr, 0, Self::MOST_VGPRS),
            "a" => (RegisterFile::Agpr, 0, Self::VECTOR_FILE_SIZE),
            _ => return None,
        };
        let numbers = numbers.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(numbers);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let first: usize = first.parse().ok()?;
        let last: usize = last.parse().ok()?;
        (first <= last && last < size).then(|| Self { file, first: base + first, count: last - first + 1 })
    }

    /// Reads a name of LLVM's machine IR without its `$`, as in `vgpr0_vgpr1` or `exec_lo`.
    pub fn of_machine_ir(name: &str) -> Option<Self> {
        if let Some(half) = name.strip_prefix("flat_scr") {
            return Self::read(&format!("flat_scratch{half}"));
        }
        Self::read(name).or_else(|| {
            // A tuple names each of its registers.
            let first = Self::read(&name.split('_').next()?.replace("gpr", ""))?;
            Some(Self { count: name.split('_').count(), ..first })
        })
    }
}

impl Half {
    /// The register and the half in `v1.l` or `v1.h`.
    pub(crate) fn split_off(operand: &str) -> Option<(RegisterRange, Self)> {
        match operand.rsplit_once('.')? {
            (name, "l") => Some((RegisterRange::read(name)?, Self::Lo)),
            (name, "h") => Some((RegisterRange::read(name)?, Self::Hi)),
            _ => None,
        }
    }
}
