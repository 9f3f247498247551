//! A function's blocks: their phis, their lane masks and their branches.
//!
//! A phi is two copies, as LLVM's `PHIElimination` makes it. The lanes that a block joins are active from its start, as
//! `SILowerControlFlow` has it, and those that it parts with stay active until it branches.

use gcndbg_isa::Condition;
use gcndbg_passes::machine::{Block, Instruction, Operand as MachineOperand};
use rustc_hash::FxHashMap;

use super::StagedFunction;
use super::action::{Action, Location, MaskUpdate, Operand, Typed, When};
use super::builder::{Builder, Built};
use super::opcode::{BranchKind, MachineKind, Opcode, Pseudo, Structured};
use super::read::register::{Bank, virtual_number};
use super::read::{Statement, opcode_of};
use super::storage::CellKind;
use crate::interpreter::opcode::Unmodelled;
use crate::runtime::stop::Stop;
use crate::trace::Subject;

struct Phi {
    result: Operand,
    /// Each predecessor writes it, and the phi's own block reads it.
    incoming: Operand,
    /// Each with the number of the block that it comes from.
    sources: Vec<(i32, Operand)>,
    subject: Subject,
}

/// What a block gives to a phi of one of its successors.
struct PhiCopy<'a> {
    to: &'a Operand,
    from: &'a Operand,
}

impl Phi {
    /// `block` is the number of a predecessor.
    fn copies_in(&self, block: i32) -> impl Iterator<Item = PhiCopy<'_>> {
        let own = self.sources.iter().filter(move |(predecessor, _)| *predecessor == block);
        own.map(|(_, from)| PhiCopy { to: &self.incoming, from })
    }
}

impl<'a> Builder<'a> {
    /// `first_action` is the index that the function's first action will have.
    pub fn blocks(&mut self, staged: &'a StagedFunction, first_action: usize) {
        let blocks = &staged.machine.function.blocks;
        self.find_exec_masks(blocks);
        let mut positions = Vec::new();
        let mut phis = FxHashMap::default();
        let mut position = 0;
        for block in blocks {
            positions.push(position);
            phis.insert(block.number, self.phis(block, position));
            position += block.instructions.len();
        }
        // Until all are built, a branch's target is the number of a block.
        let mut starts = FxHashMap::default();
        for (index, block) in blocks.iter().enumerate() {
            starts.insert(block.number as usize, first_action + self.actions.len());
            self.temporaries_taken = 0;
            let statements = match staged.dags.get(&block.number) {
                Some(dag) => self.statements_of_dag(dag),
                None => self.statements_of_block(block, positions[index]),
            };
            let later_phis = block.successors.iter().filter_map(|successor| phis.get(successor)).flatten();
            let outgoing = later_phis.flat_map(|phi| phi.copies_in(block.number));
            self.block(&phis[&block.number], &statements, outgoing.collect());
            match blocks.get(index + 1) {
                Some(next) => self.emit(Action::Branch { target: next.number as usize, when: When::Always }),
                None => self.emit(Action::Stop(Stop::Unmodelled { what: "running off the end of a function".into() })),
            }
        }
        for (action, _) in &mut self.actions {
            if let Action::Branch { target, .. } = action {
                *target = starts.get(target).copied().unwrap_or(usize::MAX);
            }
        }
    }

    /// Makes scalars of the registers that hold a saved EXEC. Before register banks, only their uses tell which they are.
    fn find_exec_masks(&mut self, blocks: &[Block]) {
        let wide_registers = |instruction: &Instruction| -> Vec<_> {
            let numbers = instruction.operands.iter().filter_map(|operand| virtual_number(&operand.register()?.name));
            numbers
                .filter(|&number| self.machine.registers.get(number).is_some_and(|register| register.bits > 1))
                .collect()
        };
        let mut due = Vec::new();
        let mut sources = FxHashMap::default();
        for instruction in blocks.iter().flat_map(|block| &block.instructions) {
            match opcode_of(instruction) {
                Opcode::Structured(_) => due.extend(wide_registers(instruction)),
                Opcode::Phi | Opcode::Pseudo(Pseudo::Copy) => {
                    if let [result, others @ ..] = &wide_registers(instruction)[..] {
                        sources.insert(*result, others.to_vec());
                    }
                }
                _ => {}
            }
        }
        while let Some(number) = due.pop() {
            if self.classes[number].bank == Bank::Unassigned {
                self.cells[number] = CellKind::Scalar;
            }
            due.extend(sources.remove(&number).unwrap_or_default());
        }
    }

    /// `position` is that of the block's first instruction in the function.
    fn phis(&mut self, block: &Block, position: usize) -> Vec<Phi> {
        let phis = (position..).zip(&block.instructions).filter(|(_, each)| opcode_of(each) == Opcode::Phi);
        phis.filter_map(|(position, instruction)| self.phi(instruction, position)).collect()
    }

    fn phi(&mut self, instruction: &Instruction, position: usize) -> Option<Phi> {
        let defined = |operand: &MachineOperand| {
            let register = operand.register().filter(|register| register.defined || !register.undef)?;
            Some(self.register(&register.name, register.subregister.as_deref()).ok()?.operand)
        };
        let source = |[value, from]: &[MachineOperand; 2]| match from {
            MachineOperand::Block(from) => Some((*from, defined(value)?)),
            _ => None,
        };
        let result = defined(instruction.operands.first()?)?;
        let sources = instruction.operands[1..].as_chunks().0.iter().filter_map(source).collect();
        let incoming = Operand::new(Location::Cell(self.cell(self.kind_of(&result))), result.bits);
        Some(Phi {
            result,
            incoming,
            sources,
            subject: Subject::Instruction(self.machine.function.name.clone(), position),
        })
    }

    fn kind_of(&self, operand: &Operand) -> CellKind {
        if let Location::Cell(index) = operand.location { self.cells[index] } else { CellKind::Vector }
    }

    /// The `outgoing` copies come before the block's first terminator.
    fn block(&mut self, phis: &[Phi], statements: &[Statement<'a>], mut outgoing: Vec<PhiCopy>) {
        // The lanes that come to an `else` from its `then`.
        let then_lanes = Operand::new(Location::Cell(self.cell(CellKind::Scalar)), self.wave_size());
        let joined_early = self.begin_block(phis, statements, &then_lanes);
        // The branches that belong to `if`, `else` and `loop`.
        let mut deferred = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            let is_branch = statement.target.is_some() && !matches!(statement.opcode, Opcode::Structured(_));
            if is_branch || (statement.opcode == Opcode::Machine(MachineKind::Terminator) && deferred.is_empty()) {
                outgoing.drain(..).for_each(|PhiCopy { to, from }| self.copy(to, from));
            }
            if is_branch {
                deferred.drain(..).for_each(|action| self.emit(action));
            }
            self.name = statement.name.clone();
            let traced = if self.is_watched { statement.subject.as_ref() } else { None };
            if let Some(subject) = traced {
                // A spill slot has no width of its own, and its value is that of the register beside it.
                let operands = statement.operands.iter().filter(|each| !self.is_spill_slot(each)).cloned().collect();
                self.emit(Action::TraceOperands(subject.clone(), operands));
            }
            if !joined_early.contains(&index)
                && let Some(join) = join_of(statement, &[], &then_lanes)
            {
                self.emit(Action::Masks(join));
            }
            let built = match (&statement.unmodelled, statement.opcode) {
                (Some(why), _) => Err(why.clone()),
                (_, Opcode::Structured(op)) => {
                    self.structured(op, statement, &then_lanes).map(|branch| deferred.extend(branch))
                }
                _ if is_branch => self.branch(statement),
                _ => self.statement(statement),
            };
            if let Err(why) = built {
                self.stop_as_unmodelled(why, statement);
            }
            if traced.is_some() {
                self.emit(Action::TraceResults(statement.results.clone()));
            }
        }
        outgoing.into_iter().for_each(|PhiCopy { to, from }| self.copy(to, from));
        deferred.into_iter().for_each(|action| self.emit(action));
    }

    fn is_spill_slot(&self, value: &Typed) -> bool {
        let Location::Cell(cell) = value.operand.location else { return false };
        self.spill_slots.values().any(|&slot| slot == cell)
    }

    fn stop_as_unmodelled(&mut self, why: Unmodelled, statement: &Statement) {
        let what = match why {
            Unmodelled::Operation => statement.name.to_string(),
            Unmodelled::Detail(words) => format!("{words}, in {}", statement.name),
        };
        self.emit(Action::Stop(Stop::Unmodelled { what }));
    }

    /// The scalar phis, then the joins whose masks are there already, and then the other phis, which so reach the lanes
    /// that have joined. Returns the positions of those joins among the statements.
    fn begin_block(&mut self, phis: &[Phi], statements: &[Statement], then_lanes: &Operand) -> Vec<usize> {
        let (scalars, others): (Vec<_>, Vec<_>) =
            phis.iter().partition(|phi| self.kind_of(&phi.result) == CellKind::Scalar);
        self.name = "PHI".into();
        scalars.iter().for_each(|phi| self.copy(&phi.result, &phi.incoming));
        let mut joined = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            if let Some(join) = join_of(statement, &statements[..index], then_lanes) {
                self.emit(Action::Masks(join));
                joined.push(index);
            }
        }
        others.iter().for_each(|phi| self.copy(&phi.result, &phi.incoming));
        if self.is_watched {
            for phi in phis {
                self.emit(Action::TraceOperands(phi.subject.clone(), Vec::new()));
                self.emit(Action::TraceResults(vec![phi.result.clone().untyped()]));
            }
        }
        joined
    }

    /// Returns the branch that comes with it, which belongs at the end of the block.
    fn structured(&mut self, op: Structured, statement: &Statement, then_lanes: &Operand) -> Built<Option<Action>> {
        let nth = |list: &[Typed], position: usize| {
            list.get(position).map(|each| each.operand.clone()).ok_or("this number of operands")
        };
        let operand = |position| nth(&statement.operands, position);
        // An intrinsic has no target. Its first result is a flag instead, on which the block then branches.
        let flag = if statement.target.is_none() { nth(&statement.results, 0).ok() } else { None };
        let saved = nth(&statement.results, usize::from(flag.is_some()));
        self.emit(Action::Masks(match op {
            Structured::If => MaskUpdate::If { condition: operand(0)?, saved: saved?, flag },
            Structured::Else => MaskUpdate::Else { then_lanes: then_lanes.clone(), saved: saved?, flag },
            Structured::IfBreak => {
                MaskUpdate::IfBreak { condition: operand(0)?, left: operand(1)?, result: nth(&statement.results, 0)? }
            }
            Structured::Loop => MaskUpdate::Loop { left: operand(0)?, flag },
            Structured::EndCf => return Ok(None),
        }));
        let when = When::Hardware(if op == Structured::Loop { Condition::Execnz } else { Condition::Execz });
        Ok(statement.target.map(|target| Action::Branch { target: target as usize, when }))
    }

    fn branch(&mut self, statement: &Statement) -> Built {
        let when = match (statement.opcode, statement.operands.first()) {
            (Opcode::Branch(BranchKind::Always), _) => When::Always,
            (Opcode::Branch(BranchKind::OnOperand), Some(condition)) => When::Holds(condition.clone()),
            (Opcode::Branch(BranchKind::On(condition)), _) => When::Hardware(condition),
            _ => return Err(Unmodelled::Operation),
        };
        self.emit(Action::Branch { target: statement.target.unwrap_or_default() as usize, when });
        Ok(())
    }
}

/// How a statement makes lanes active again, if it does, and can do so before all of `earlier`.
fn join_of(statement: &Statement, earlier: &[Statement], then_lanes: &Operand) -> Option<MaskUpdate> {
    let Opcode::Structured(op @ (Structured::Else | Structured::EndCf)) = statement.opcode else { return None };
    let mut saved = statement.operands.first()?.operand.clone();
    for maker in earlier.iter().rev() {
        if maker.results.iter().any(|result| result.operand.location == saved.location) {
            let (Opcode::Pseudo(Pseudo::Copy), Some(source)) = (maker.opcode, maker.operands.first()) else {
                return None;
            };
            saved = source.operand.clone();
        }
    }
    Some(match op {
        Structured::Else => MaskUpdate::BeginElse { saved, then_lanes: then_lanes.clone() },
        _ => MaskUpdate::EndCf { saved },
    })
}
