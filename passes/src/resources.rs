//! What each function of an assembly file uses, as LLVM reports it in comments.

use serde::Serialize;

use crate::gcn::{self, LineKind};

/// LLVM gives a figure as an expression when it depends on a callee in another module, and none for a plain function's
/// LDS and occupancy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Resources {
    pub function: String,
    pub instructions: usize,
    pub sgprs: Option<u64>,
    pub vgprs: Option<u64>,
    pub agprs: Option<u64>,
    /// Bytes for each lane.
    pub scratch: Option<u64>,
    /// Bytes for each workgroup.
    pub lds: Option<u64>,
    /// Waves for each SIMD.
    pub occupancy: Option<u64>,
}

impl Resources {
    pub fn of_each_function(assembly: &str) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        let mut code = gcn::code_lines(assembly).peekable();
        for (number, line) in assembly.lines().enumerate() {
            match (code.next_if(|code| code.number == number), all.last_mut()) {
                (Some(label), _) if label.kind == LineKind::Function => {
                    all.push(Self { function: label.function().into(), ..Self::default() })
                }
                (Some(code), Some(current)) => current.instructions += usize::from(code.kind == LineKind::Instruction),
                (None, Some(current)) => current.read_comment(line),
                _ => {}
            }
        }
        all
    }

    fn read_comment(&mut self, line: &str) {
        let Some((key, value)) = line.strip_prefix("; ").and_then(|comment| comment.split_once(": ")) else { return };
        let figure = match key {
            "TotalNumSgprs" => &mut self.sgprs,
            "NumVgprs" => &mut self.vgprs,
            "NumAgprs" => &mut self.agprs,
            "ScratchSize" => &mut self.scratch,
            "LDSByteSize" => &mut self.lds,
            "Occupancy" => &mut self.occupancy,
            _ => return,
        };
        *figure = value.split(' ').next().and_then(|number| number.parse().ok());
    }

    /// Each figure with its name.
    pub fn figures(&self) -> [(&'static str, Option<u64>); 7] {
        [
            ("instructions", Some(self.instructions as u64)),
            ("SGPRs", self.sgprs),
            ("VGPRs", self.vgprs),
            ("AGPRs", self.agprs),
            ("scratch", self.scratch),
            ("LDS", self.lds),
            ("occupancy", self.occupancy),
        ]
    }
}
