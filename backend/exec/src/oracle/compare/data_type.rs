//! The type of the data that a store writes.
//!
//! Front ends pack floats into integers before they store them, as in `store <4 x i32> (bitcast <8 x half> %x)`. So an
//! integer is followed back through whatever only moves bits, up to the first float. The type decides how a mismatch
//! is shown and what kind it is, so a wrong guess changes a verdict only under `--ignore`.

use std::collections::VecDeque;

use gcndbg_isa::Element;
use gcndbg_passes::ir::{Function, Instruction, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::interpreter::{Program, Site};
use crate::layout::{self, LOCAL};
use crate::ops::Ty;

/// The intrinsics that move bits, with the positions of the operands that they take them from.
const MOVING_INTRINSICS: [(&str, &[usize]); 13] = [
    ("llvm.amdgcn.ds.bpermute", &[1]),
    ("llvm.amdgcn.ds.bpermute.fi.b32", &[1]),
    ("llvm.amdgcn.ds.permute", &[1]),
    ("llvm.amdgcn.ds.swizzle", &[0]),
    ("llvm.amdgcn.mov.dpp", &[0]),
    ("llvm.amdgcn.perm", &[0, 1]),
    ("llvm.amdgcn.permlane16", &[1]),
    ("llvm.amdgcn.permlane16.swap", &[0, 1]),
    ("llvm.amdgcn.permlane32.swap", &[0, 1]),
    ("llvm.amdgcn.permlanex16", &[1]),
    ("llvm.amdgcn.readfirstlane", &[0]),
    ("llvm.amdgcn.readlane", &[0]),
    ("llvm.amdgcn.update.dpp", &[1]),
];

/// The conversions whose integer result holds 8-bit floats, with the format of those.
const PACKING_INTRINSICS: [(&str, Element); 4] = [
    ("llvm.amdgcn.cvt.pk.fp8.f32", Element::Fp8),
    ("llvm.amdgcn.cvt.pk.bf8.f32", Element::Bf8),
    ("llvm.amdgcn.cvt.scalef32.pk.fp8.f32", Element::Fp8),
    ("llvm.amdgcn.cvt.scalef32.pk.bf8.f32", Element::Bf8),
];

/// Finds the type of each store's data, and remembers it.
pub struct DataTypes<'a> {
    program: &'a Program,
    known: FxHashMap<Site, Ty>,
}

impl<'a> DataTypes<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, known: FxHashMap::default() }
    }

    pub fn of_store(&mut self, site: Site) -> Ty {
        let program = self.program;
        *self.known.entry(site).or_insert_with(|| {
            let (function, store) = program.instruction(site);
            let body = Body { program, function, instructions: function.instructions().collect() };
            body.stored_type(store).unwrap_or(Ty::U32)
        })
    }
}

/// The function that a store is in.
struct Body<'a> {
    program: &'a Program,
    function: &'a Function,
    instructions: Vec<&'a Instruction>,
}

impl<'a> Body<'a> {
    fn stored_type(&self, store: &'a Instruction) -> Option<Ty> {
        // An atomic has its pointer first.
        let position = if matches!(store.opcode, Opcode::Store | Opcode::Call) { 0 } else { 1 };
        let value = store.operands.get(position)?;
        let first = self.first_leaf(value)?;
        match first.space {
            // A copy's first operand is where it writes.
            Some(_) if store.opcode == Opcode::Call => None,
            Some(_) => Some(first.ty),
            None => self.float_behind(value).or(Some(first.ty)),
        }
    }

    fn first_leaf(&self, value: &Value) -> Option<layout::Leaf> {
        layout::leaves(&self.program.type_of(self.function, &self.instructions, value)).ok()?.first().copied()
    }

    /// The type of the nearest float whose bits reach this value.
    fn float_behind(&self, value: &'a Value) -> Option<Ty> {
        let mut waiting = VecDeque::from([value]);
        let mut seen = FxHashSet::default();
        while let Some(value) = waiting.pop_front() {
            if let Some(leaf) = self.first_leaf(value).filter(|leaf| leaf.ty.format().is_some()) {
                return Some(leaf.ty);
            }
            let &Value::Instruction(index) = value else { continue };
            if !seen.insert(index) {
                continue;
            }
            let instruction = self.instructions[index as usize];
            if let Some((_, element)) = PACKING_INTRINSICS.iter().find(|(name, _)| self.calls(instruction, name)) {
                return Some(Ty::of_element(*element, &self.program.subtarget));
            }
            waiting.extend(self.sources(instruction));
        }
        None
    }

    /// The values whose bits an instruction passes on.
    fn sources(&self, instruction: &'a Instruction) -> Vec<&'a Value> {
        let operands = &instruction.operands[..];
        let moved = match (instruction.opcode, operands) {
            (
                Opcode::BitCast
                | Opcode::ExtractValue
                | Opcode::Freeze
                | Opcode::InsertValue
                | Opcode::Or
                | Opcode::Phi
                | Opcode::ShuffleVector
                | Opcode::Trunc
                | Opcode::ZExt,
                _,
            ) => operands,
            (Opcode::ExtractElement | Opcode::InsertElement, [values @ .., _]) | (Opcode::Select, [_, values @ ..]) => {
                values
            }
            // This moves a half or a float within a wider integer.
            (Opcode::LShr | Opcode::Shl, [value, Value::Bits(_, amount)]) if amount[0].is_multiple_of(16) => {
                std::slice::from_ref(value)
            }
            (Opcode::Load, [pointer]) if self.is_local(pointer) => return self.last_stored_to_lds(instruction),
            _ => {
                let row = MOVING_INTRINSICS.iter().find(|(name, _)| self.calls(instruction, name));
                return row.iter().flat_map(|(_, positions)| *positions).map(|&position| &operands[position]).collect();
            }
        };
        moved.iter().collect()
    }

    /// The value of the last store to LDS before a load. Front ends change a layout by writing to LDS and reading it back.
    fn last_stored_to_lds(&self, load: &Instruction) -> Vec<&'a Value> {
        let earlier = self.instructions.iter().take_while(|&&instruction| !std::ptr::eq(instruction, load));
        let stores = earlier.filter(|each| each.opcode == Opcode::Store && self.is_local(&each.operands[1]));
        stores.last().map(|store| &store.operands[0]).into_iter().collect()
    }

    fn is_local(&self, pointer: &Value) -> bool {
        self.first_leaf(pointer).is_some_and(|leaf| leaf.space == Some(LOCAL))
    }

    /// Whether an instruction calls the intrinsic with this whole name.
    fn calls(&self, instruction: &Instruction, intrinsic: &str) -> bool {
        self.program.callee(instruction).is_some_and(|(_, callee)| callee.intrinsic.as_deref() == Some(intrinsic))
    }
}
