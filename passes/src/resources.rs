//! What each function of an assembly file uses, as LLVM reports it in comments, or else in the metadata.

use std::collections::HashMap;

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
        if all.iter().any(|function| function.vgprs.is_none()) {
            read_metadata(assembly, &mut all);
        }
        all
    }

    fn read_comment(&mut self, line: &str) {
        let Some((key, value)) = line.strip_prefix("; ").and_then(|comment| comment.split_once(": ")) else { return };
        let figure = match key {
            // Older releases have the same figure under the shorter name.
            "TotalNumSgprs" | "NumSgprs" => &mut self.sgprs,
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

/// The metadata lists each kernel's fields in YAML. A front end that turns comments off leaves only that.
fn read_metadata(assembly: &str, functions: &mut [Resources]) {
    let Some((_, metadata)) = assembly.split_once("amdhsa.kernels:") else { return };
    for kernel in metadata.split("\n  - ") {
        // A field of an argument is indented further.
        let own = kernel.lines().map(|line| line.strip_prefix("    ").unwrap_or(line));
        let fields: HashMap<_, _> = own.filter_map(|line| line.split_once(':')).collect();
        let figure = |key: &str| fields.get(key)?.trim().parse::<u64>().ok();
        let name = fields.get(".name").map(|name| name.trim());
        let Some(function) = functions.iter_mut().find(|each| Some(each.function.as_str()) == name) else { continue };
        function.agprs = function.agprs.or(figure(".agpr_count"));
        // The metadata's count includes the AGPRs, after padding.
        let only_vgprs = if function.agprs.unwrap_or(0) == 0 { figure(".vgpr_count") } else { None };
        function.vgprs = function.vgprs.or(only_vgprs).or_else(|| num_vgpr(assembly, &function.function));
        function.sgprs = function.sgprs.or(figure(".sgpr_count"));
        function.scratch = function.scratch.or(figure(".private_segment_fixed_size"));
        function.lds = function.lds.or(figure(".group_segment_fixed_size"));
    }
}

/// The number in `.set k.num_vgpr, 12`. Later releases make the symbol private, as `.Lk.num_vgpr`.
fn num_vgpr(assembly: &str, function: &str) -> Option<u64> {
    let symbol = format!("{function}.num_vgpr");
    let mut settings = assembly.lines().filter_map(|line| line.trim_start().strip_prefix(".set ")?.split_once(", "));
    let (_, value) = settings.find(|(name, _)| name.strip_prefix(".L").unwrap_or(name) == symbol)?;
    value.trim().parse().ok()
}

/// What a change to the compilation does to the code: the sum for instructions, and otherwise the worst in any function.
/// The fields are in the order of how much they matter, so less is cheaper.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cost {
    pub occupancy_lost: i64,
    pub scratch: i64,
    pub instructions: i64,
    pub vgprs: i64,
    pub sgprs: i64,
}

impl Cost {
    pub fn between(before: &[Resources], after: &[Resources]) -> Self {
        let earlier: HashMap<_, _> = before.iter().map(|each| (&each.function, each)).collect();
        let growth = |figure: fn(&Resources) -> Option<i64>| {
            let each = after.iter().filter_map(|new| Some(figure(new)? - figure(earlier.get(&new.function)?)?));
            each.filter(|&growth| growth != 0).max().unwrap_or(0)
        };
        let instructions = |side: &[Resources]| side.iter().map(|each| each.instructions as i64).sum::<i64>();
        Self {
            occupancy_lost: growth(|each| Some(-(each.occupancy? as i64))),
            scratch: growth(|each| Some(each.scratch? as i64)),
            instructions: instructions(after) - instructions(before),
            vgprs: growth(|each| Some((each.vgprs? + each.agprs.unwrap_or(0)) as i64)),
            sgprs: growth(|each| Some(each.sgprs? as i64)),
        }
    }

    /// Each figure's growth, with its name.
    pub fn figures(&self) -> [(&'static str, i64); 5] {
        [
            ("instructions", self.instructions),
            ("VGPRs", self.vgprs),
            ("SGPRs", self.sgprs),
            ("scratch", self.scratch),
            ("occupancy", -self.occupancy_lost),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sgprs_are_read_under_either_name() {
        for comment in ["; NumSgprs: 14", "; TotalNumSgprs: 14"] {
            let mut resources = Resources::default();
            resources.read_comment(comment);
            assert_eq!(resources.sgprs, Some(14));
        }
    }

    #[test]
    fn a_function_does_not_get_the_vgprs_of_one_whose_name_ends_in_its_own() {
        let assembly = "\t.set flash_attn.num_vgpr, 200\n\t.set .Lattn.num_vgpr, 12\n";
        assert_eq!(["flash_attn", "attn", "n"].map(|name| num_vgpr(assembly, name)), [Some(200), Some(12), None]);
    }
}
