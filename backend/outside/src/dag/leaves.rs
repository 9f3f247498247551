//! The meaning of the nodes without operands. A DAG prints several by numbers that hold only within its compiler.
//!
//! | Printed | Is found |
//! |---|---|
//! | A block, by its address | Among the targets of the branches that its selected users have become |
//! | A symbol's relocation, by a number | By its rank among those that the machine IR names |
//! | A float, with seven digits | Among [those that are known](super::floats) |
//!
//! A node whose meaning stays unknown has no detail, and a run that comes to it stops.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use compact_str::format_compact;
use gcndbg_passes::dag::{Detail, Node, value_bits};
use gcndbg_passes::machine::{Block, Instruction, Operand, virtual_number};
use gcndbg_passes::{Name, Phase};
use regex::Regex;

use super::floats::Floats;
use super::phases::PrintedPhase;
use crate::InstructionSet;
use crate::machine::{PrintedFunction, Vocabulary};
use crate::text;

/// The pseudo instructions of later releases that can be run, though the linked LLVM lacks them.
const NEWER_PSEUDOS: [&str; 2] = ["ASYNCMARK", "WAIT_ASYNCMARK"];

/// A node's opcode, and the block that is its operand.
static BRANCH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" = (\S+) .*?BasicBlock:ch(<(.*?) 0x[0-9a-f]+>)").expect("it is tested"));
static RELOCATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" \[TF=(\d+)\]").expect("it is tested"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"TargetConstant:i32<(\d+)>").expect("it is tested"));

pub struct Leaves<'a> {
    instructions: &'a dyn InstructionSet,
    is_machine: HashMap<Name, bool>,
    /// The number of each block, by how it is printed.
    blocks: HashMap<String, i32>,
    /// The linked LLVM's number for each of this compiler's target flags.
    relocations: HashMap<u32, u32>,
    floats: Floats,
    pub has_known_subregisters: bool,
    /// The width of each virtual register that has been read.
    pub registers: HashMap<usize, u32>,
}

impl<'a> Leaves<'a> {
    pub(super) fn new(
        phases: &[PrintedPhase],
        ir: &str,
        selected: Option<&PrintedFunction>,
        vocabulary: &Vocabulary,
        instructions: &'a dyn InstructionSet,
    ) -> Self {
        let selected_nodes: Vec<_> =
            phases.iter().filter(|each| each.phase == Phase::Select).flat_map(|each| &each.nodes).copied().collect();
        Self {
            instructions,
            is_machine: HashMap::new(),
            blocks: selected.map(|selected| blocks(phases, selected)).unwrap_or_default(),
            relocations: selected.and_then(|selected| relocations(&selected_nodes, selected)).unwrap_or_default(),
            floats: Floats::new(vocabulary.conventions.float_literals(ir), selected),
            has_known_subregisters: selected.is_some_and(|selected| has_known_subregisters(&selected_nodes, selected)),
            registers: HashMap::new(),
        }
    }

    /// Those that the linked LLVM lacks are taken for generic nodes, which no table has either.
    pub fn is_machine_opcode(&mut self, opcode: &str) -> bool {
        *self.is_machine.entry(opcode.into()).or_insert_with(|| {
            let is_upper_case = opcode.starts_with(|first: char| first.is_ascii_uppercase()) && !opcode.contains("::");
            NEWER_PSEUDOS.contains(&opcode) || is_upper_case && self.instructions.signature(opcode).is_some()
        })
    }

    /// Gives a node without operands its detail.
    pub fn complete(&mut self, node: &mut Node) {
        node.detail = self.detail(node).unwrap_or(Detail::None);
        match &node.detail {
            Detail::Block(number) => node.suffix = format_compact!("<%bb.{number}>"),
            Detail::Register(name) => {
                if let Some((number, bits)) = virtual_number(name).zip(value_bits(&node.types[0])) {
                    self.registers.entry(number).or_insert(bits);
                }
            }
            _ => {}
        }
    }

    fn detail(&self, node: &Node) -> Option<Detail> {
        let suffix = node.suffix.as_str();
        let inner = || suffix.strip_prefix('<')?.rsplit_once('>').map(|(inner, _)| inner);
        Some(match node.opcode.as_str() {
            _ if node.is_integer_constant() => Detail::Bits(text::words(inner()?, value_bits(&node.types[0])?)?),
            "ConstantFP" | "TargetConstantFP" => Detail::Bits(vec![match node.types[0].as_str() {
                "f32" => self.floats.single(inner()?)?,
                "f64" => self.floats.double(inner()?)?,
                _ => inner()?.strip_prefix("APFloat(")?.strip_suffix(')')?.parse().ok()?,
            }]),
            "Register" => Detail::Register(suffix.trim().into()),
            "FrameIndex" | "TargetFrameIndex" => Detail::FrameIndex(inner()?.parse().ok()?),
            "ValueType" => Detail::Type(suffix.strip_prefix(':')?.into()),
            "BasicBlock" => Detail::Block(*self.blocks.get(suffix)?),
            "GlobalAddress" | "TargetGlobalAddress" => {
                let (name, rest) = text::symbol(&suffix[suffix.find('@')?..])?;
                let rest = rest.strip_prefix('>')?;
                let negative = rest.split_whitespace().next().and_then(|word| word.parse().ok());
                let target_flags = match RELOCATION.captures(rest) {
                    Some(found) => *self.relocations.get(&found[1].parse().ok()?)?,
                    None => 0,
                };
                Detail::Global { name: name.into(), offset: negative.unwrap_or(text::offset(rest)), target_flags }
            }
            _ => return None,
        })
    }
}

/// Whether a machine node has indices of subregisters among its operands.
pub fn takes_subregisters(opcode: &str) -> bool {
    matches!(opcode, "REG_SEQUENCE" | "EXTRACT_SUBREG" | "INSERT_SUBREG" | "SUBREG_TO_REG")
}

fn target_of(instruction: &Instruction) -> Option<i32> {
    instruction
        .operands
        .iter()
        .find_map(|operand| if let Operand::Block(target) = operand { Some(*target) } else { None })
}

/// A node that has a block as its operand.
struct Branch<'a> {
    /// The block that the node is in.
    from: &'a Block,
    opcode: &'a str,
    /// Its target as it is printed, with the address.
    target: &'a str,
    /// The name of the target in the IR. It is empty for an unnamed block.
    target_name: &'a str,
}

/// The branches in each block's DAG after this phase.
fn branches<'a>(phases: &'a [PrintedPhase], after: Phase, selected: &'a PrintedFunction) -> Vec<Branch<'a>> {
    let blocks: HashMap<_, _> = selected.function.blocks.iter().map(|block| (block.number, block)).collect();
    let mut all = Vec::new();
    for phase in phases.iter().filter(|each| each.phase == after) {
        let Some(&from) = blocks.get(&phase.block) else { continue };
        let lines = phase.nodes.iter().filter(|line| line.contains("BasicBlock:ch"));
        for found in lines.filter_map(|line| BRANCH.captures(line)) {
            let (_, [opcode, target, target_name]) = found.extract();
            all.push(Branch { from, opcode, target, target_name });
        }
    }
    all
}

/// The number of each block, by how it is printed.
fn blocks(phases: &[PrintedPhase], selected: &PrintedFunction) -> HashMap<String, i32> {
    let mut numbers = HashMap::new();
    for Branch { from, opcode, target, .. } in branches(phases, Phase::Select, selected) {
        let emitted = from.instructions.iter().filter(|each| each.opcode == opcode);
        if let [number] = emitted.filter_map(target_of).collect::<Vec<_>>()[..] {
            numbers.entry(target.to_owned()).or_insert(number);
        }
    }
    // A block that no selected branch goes to is the one successor of its name that is left.
    for Branch { from, target, target_name, .. } in branches(phases, Phase::Build, selected) {
        if numbers.contains_key(target) {
            continue;
        }
        let has_name = |number: &i32| {
            target_name.is_empty() || selected.labels.get(number).is_some_and(|own| own[1..] == *target_name)
        };
        let is_left = |number: &i32| numbers.values().all(|taken| taken != number);
        let left: Vec<_> = from.successors.iter().copied().filter(has_name).filter(is_left).collect();
        if let [number] = left[..] {
            numbers.insert(target.to_owned(), number);
        }
    }
    numbers
}

/// Releases have added relocations, but have kept the order of the others.
fn relocations(selected_nodes: &[&str], selected: &PrintedFunction) -> Option<HashMap<u32, u32>> {
    let printed =
        selected_nodes.iter().filter(|line| line.contains("[TF=")).flat_map(|line| RELOCATION.captures_iter(line));
    let printed: BTreeSet<u32> = printed.filter_map(|found| found[1].parse().ok()).collect();
    let flags_of =
        |operand: &Operand| if let Operand::Global { target_flags, .. } = operand { *target_flags } else { 0 };
    let linked: BTreeSet<_> = selected
        .function
        .instructions()
        .flat_map(|each| &each.operands)
        .map(flags_of)
        .filter(|&flags| flags != 0)
        .collect();
    (printed.len() == linked.len()).then(|| printed.into_iter().zip(linked).collect())
}

/// Machine IR has the names of the indices, which the reader has given the linked LLVM's numbers. So each `REG_SEQUENCE`
/// must have the same numbers as a node and as an instruction.
fn has_known_subregisters(selected_nodes: &[&str], selected: &PrintedFunction) -> bool {
    let nodes = selected_nodes.iter().filter(|line| line.contains(" = REG_SEQUENCE "));
    // The first number is that of a register class.
    let printed: BTreeSet<i64> =
        nodes.flat_map(|line| NUMBER.captures_iter(line).skip(1)).filter_map(|found| found[1].parse().ok()).collect();
    let operands =
        selected.function.instructions().filter(|each| each.opcode == "REG_SEQUENCE").flat_map(|each| &each.operands);
    let linked: BTreeSet<_> = operands
        .filter_map(|operand| if let Operand::Immediate(index) = operand { Some(*index) } else { None })
        .collect();
    printed.is_subset(&linked)
}
