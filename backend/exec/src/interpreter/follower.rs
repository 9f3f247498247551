//! Builds one work-item's [`Path`] as the interpreter runs.
//!
//! It keeps the term that each register and each byte of memory was last given. A term counts only while its value is the
//! one that is really there, so a micro-op that is not followed simply makes a constant.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::code::{Builtin, Edge, Field, MicroOp, Reg, Site};
use super::coverage::{Goal, Outcome, REPEATS};
use super::execute::Frame;
use super::path::{Condition, Logic, Operation, Path, TermId, Unknown, ZERO};
use super::shadow::Propagation;
use crate::layout::Leaf;
use crate::ops::alu::Alu;
use crate::ops::{Env, Op, Ty, integer};
use crate::runtime::dispatch::WorkItem;

/// Past this many terms, the rest of the run is not followed.
const MOST_TERMS: usize = 200_000;

pub struct Follower {
    pub item: WorkItem,
    pub path: Path,
    /// The addresses of the arguments that can be chosen.
    free_arguments: Vec<Range<u64>>,
    /// The term of each register, for each depth of calls.
    registers: Vec<FxHashMap<u32, TermId>>,
    /// For an address, the term and the position in it of the byte that lies there.
    memory: FxHashMap<u64, (TermId, u32)>,
    workgroup_ids: [Option<TermId>; 3],
}

/// The followed work-item, where it is about to take a step.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub frame: &'a Frame<'a>,
    pub depth: usize,
    pub lane: usize,
    pub site: Site,
    pub workgroup_id: [u32; 3],
}

impl Follower {
    pub fn new(item: WorkItem, free_arguments: Vec<Range<u64>>) -> Self {
        let mut path = Path::default();
        path.constant(0);
        let memory = FxHashMap::default();
        Self { item, path, free_arguments, registers: Vec::new(), memory, workgroup_ids: [None; 3] }
    }

    pub fn is_full(&self) -> bool {
        self.path.terms.len() > MOST_TERMS
    }

    pub fn before(&mut self, op: &MicroOp, at: Place) {
        match op {
            MicroOp::Compute { alu, propagation, sources, result } => {
                let term = self.compute(alu, propagation, *sources, at);
                self.set(at.depth, *result, term);
            }
            &MicroOp::Select { condition, yes, no, result, ty } => {
                let term = self.apply(integer::CNDMASK, Env::of(Ty::U64), Logic::Select, [no, yes, condition], ty, at);
                self.set(at.depth, result, term);
            }
            MicroOp::Repack { fields, result, .. } => {
                let term = self.repack(fields, at);
                self.set(at.depth, *result, term);
            }
            MicroOp::Offset(offset) => {
                let env = Env::new(Ty::Signed(offset.index_bits as u8), Ty::U64);
                let term = self.terms([offset.index, Reg::ZERO, offset.base], at).map(|[index, _, base]| {
                    let sources = [index, self.path.constant(offset.scale), base];
                    let operation = Operation::Compute { op: integer::MULTIPLY_ADD, env, logic: Logic::Opaque };
                    self.path.add(operation, sources, offset.pointer.ty.bits())
                });
                self.set(at.depth, offset.result, term);
            }
            // A value that crosses lanes is mostly the same in all.
            &MicroOp::ChangeShadow { value, result, .. } | &MicroOp::CrossLane { sources: [value, ..], result, .. } => {
                self.set(at.depth, result, self.term(value, at));
            }
            &MicroOp::Read { what: Builtin::GroupId(axis), result } => {
                let unknown = Operation::Unknown(Unknown::WorkgroupId { axis });
                let id = at.workgroup_id[axis].into();
                let term = *self.workgroup_ids[axis].get_or_insert_with(|| self.path.add_leaf(unknown, 32, id));
                self.set(at.depth, result, Some(term));
            }
            MicroOp::Guard(guard) => {
                let broken = self.apply(guard.broken, guard.env, Logic::Opaque, guard.sources, Ty::U64, at);
                if let Some(term) = broken.filter(|&term| self.path.term(term).value == 0) {
                    self.path.promises.push(Condition { term, value: 0, is_equal: true });
                }
            }
            MicroOp::Branch { condition, values, edges } => self.branch(*condition, values, edges, at),
            MicroOp::Call { arguments, .. } => {
                self.registers.truncate(at.depth + 1);
                for (parameter, &argument) in (0..).zip(arguments) {
                    self.set(at.depth + 1, Reg::Local(parameter), self.term(argument, at));
                }
            }
            MicroOp::Return(values) => {
                for (&value, &result) in values.iter().zip(at.frame.results) {
                    self.set(at.depth - 1, result, self.term(value, at));
                }
            }
            _ => {}
        }
    }

    /// The term of a value that has been loaded. `is_generated` says that it is as the generator has made it.
    pub fn load(&mut self, address: u64, leaf: &Leaf, bits: u64, is_generated: bool) -> Option<TermId> {
        let bytes = leaf.bytes() as u32;
        let known: Vec<_> = (0..bytes).map(|byte| self.memory.get(&(address + u64::from(byte))).copied()).collect();
        if known.iter().all(Option::is_none) {
            let is_free = is_generated || self.free_arguments.iter().any(|range| range.contains(&address));
            let unknown = match leaf.space {
                Some(_) => Unknown::Pointer { address, ty: leaf.ty },
                None => Unknown::Number { address, ty: leaf.ty },
            };
            let term = is_free.then(|| self.path.add_leaf(Operation::Unknown(unknown), leaf.ty.bits(), bits));
            self.store(address, leaf.bytes(), term);
            return term;
        }
        if let Some((whole, _)) = known[0]
            && self.path.term(whole).bits <= 8 * bytes
            && (0..).zip(&known).all(|(position, byte)| *byte == Some((whole, position)))
        {
            return Some(whole);
        }
        let mut joined = ZERO;
        for (to, byte) in (0..).step_by(8).zip(known) {
            let (source, position) = byte.unwrap_or_else(|| (self.path.constant(bits >> to), 0));
            joined =
                self.path.add(Operation::Insert { from: 8 * position, to, width: 8 }, [source, joined, ZERO], to + 8);
        }
        Some(joined)
    }

    pub fn store(&mut self, address: u64, bytes: usize, term: Option<TermId>) {
        for (position, address) in (0..bytes as u32).zip(address..) {
            match term {
                Some(term) => self.memory.insert(address, (term, position)),
                None => self.memory.remove(&address),
            };
        }
    }

    /// The term in a register, if its value depends on the input.
    pub fn term(&self, reg: Reg, at: Place) -> Option<TermId> {
        let Reg::Local(index) = reg else { return None };
        let term = *self.registers.get(at.depth)?.get(&index)?;
        (self.path.term(term).value == at.frame.get(reg).lanes[at.lane]).then_some(term)
    }

    pub fn set(&mut self, depth: usize, reg: Reg, term: Option<TermId>) {
        let Reg::Local(index) = reg else { return };
        if self.registers.len() <= depth {
            self.registers.resize_with(depth + 1, FxHashMap::default);
        }
        match term {
            Some(term) => self.registers[depth].insert(index, term),
            None => self.registers[depth].remove(&index),
        };
    }

    fn term_or_constant(&mut self, reg: Reg, at: Place) -> TermId {
        self.term(reg, at).unwrap_or_else(|| self.path.constant(at.frame.get(reg).lanes[at.lane]))
    }

    /// The terms of an operation's sources, unless all are constants.
    fn terms(&mut self, regs: [Reg; 3], at: Place) -> Option<[TermId; 3]> {
        let varies = regs.iter().any(|&reg| self.term(reg, at).is_some());
        varies.then(|| regs.map(|reg| self.term_or_constant(reg, at)))
    }

    fn apply(&mut self, op: Op, env: Env, logic: Logic, sources: [Reg; 3], ty: Ty, at: Place) -> Option<TermId> {
        let sources = self.terms(sources, at)?;
        Some(self.path.add(Operation::Compute { op, env, logic }, sources, ty.bits()))
    }

    fn compute(&mut self, alu: &Alu, propagation: &Propagation, sources: [Reg; 3], at: Place) -> Option<TermId> {
        let logic = match propagation {
            _ if compared_type(alu, propagation).is_some() => Logic::Compare,
            Propagation::And => Logic::And,
            Propagation::Or => Logic::Or,
            Propagation::Xor => Logic::Xor,
            _ => Logic::Opaque,
        };
        let term = self.apply(alu.op, alu.env, logic, sources, alu.result, at)?;
        let operands = self.path.term(term).sources;
        self.path.operands.entry(at.site).or_insert_with(|| operands.into_iter().zip(alu.sources.clone()).collect());
        if let Some(ty) = compared_type(alu, propagation) {
            let tie = self.path.equality([operands[0], operands[1]], ty);
            let is = |value| Condition { term, value, is_equal: true };
            for (outcome, condition) in [(Outcome::True, is(1)), (Outcome::False, is(0)), (Outcome::Tie, tie)] {
                let goal = Goal::Compared { compare: at.site, step: at.frame.step as u32, outcome };
                self.path.add_opening(goal, vec![condition]);
            }
        }
        Some(term)
    }

    fn repack(&mut self, fields: &[Field], at: Place) -> Option<TermId> {
        let first_term = fields.iter().find_map(|field| self.term(field.source, at))?;
        if let [Field { from: 0, to: 0, width, .. }] = *fields
            && self.path.term(first_term).bits <= width
        {
            return Some(first_term);
        }
        let mut joined = ZERO;
        for &Field { source, from, to, width, .. } in fields {
            let source = self.term_or_constant(source, at);
            joined = self.path.add(Operation::Insert { from, to, width }, [source, joined, ZERO], to + width);
        }
        Some(joined)
    }

    fn branch(&mut self, condition: Reg, values: &[u64], edges: &[Edge], at: Place) {
        let bits = at.frame.get(condition).lanes[at.lane];
        let taken = values.iter().position(|&value| value == bits).unwrap_or(edges.len() - 1);
        if let Some(term) = self.term(condition, at) {
            let conditions_for = |case: usize| match values.get(case) {
                Some(&value) => vec![Condition { term, value, is_equal: true }],
                None => values.iter().map(|&value| Condition { term, value, is_equal: false }).collect(),
            };
            for (case, edge) in edges.iter().enumerate().filter(|&(case, _)| case != taken) {
                let goal = Goal::Edge { branch: at.site, case: case as u32, to: edge.block };
                self.path.add_opening(goal, conditions_for(case));
                let Some(header) = edge.stays_in_loop else { continue };
                for times in REPEATS {
                    self.path.add_opening(Goal::Repeats { times, header }, conditions_for(case));
                }
            }
            self.path.decisions.extend(conditions_for(taken));
        }
        let moved: Vec<_> = edges[taken].moves.iter().map(|&(phi, value)| (phi, self.term(value, at))).collect();
        for (phi, term) in moved {
            self.set(at.depth, phi, term);
        }
    }
}

/// The type of both operands, if the operation is an `icmp` or an `fcmp`.
pub fn compared_type(alu: &Alu, propagation: &Propagation) -> Option<Ty> {
    match (propagation, &alu.sources[..]) {
        (Propagation::Compare | Propagation::Float(_), &[first, second])
            if first == second && alu.result.bits() == 1 =>
        {
            Some(first)
        }
        _ => None,
    }
}
