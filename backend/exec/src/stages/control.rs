//! The blocks of a draft: their phis, their lane masks and their branches.
//!
//! A phi is two copies, as LLVM's `PHIElimination` makes it. The lanes that a block joins are active from its start, as
//! `SILowerControlFlow` has it, and those that it parts with stay active until it branches.

use gcndbg_isa::Condition;
use gcndbg_passes::machine::{Block, Instruction};
use rustc_hash::FxHashMap;

use super::Draft;
use super::action::{Action, Location, Masks, Operand, When};
use super::builder::{Builder, Built, Statement};
use super::storage::Kind;
use crate::runtime::stop::Stop;
use crate::trace::Subject;

#[derive(Clone, Copy, PartialEq)]
enum Control {
    If,
    Else,
    Break,
    Loop,
    Join,
}

impl Control {
    fn of(opcode: &str) -> Option<Self> {
        Some(match opcode {
            "SI_IF" | "AMDGPUISD::IF" | "llvm.amdgcn.if" => Self::If,
            "SI_ELSE" | "AMDGPUISD::ELSE" | "llvm.amdgcn.else" => Self::Else,
            "SI_IF_BREAK" | "llvm.amdgcn.if.break" => Self::Break,
            "SI_LOOP" | "AMDGPUISD::LOOP" | "llvm.amdgcn.loop" => Self::Loop,
            "SI_END_CF" | "llvm.amdgcn.end.cf" => Self::Join,
            _ => return None,
        })
    }
}

struct Phi {
    result: Operand,
    /// Each predecessor writes it, and the phi's own block reads it.
    incoming: Operand,
    sources: Vec<(i32, Operand)>,
    subject: Subject,
}

fn is_phi(instruction: &Instruction) -> bool {
    matches!(instruction.opcode.as_str(), "PHI" | "G_PHI")
}

impl<'a> Builder<'a> {
    /// `first` is the index that the first action will have.
    pub fn blocks(&mut self, draft: &'a Draft, first: usize) {
        let blocks = &draft.machine.function.blocks;
        self.find_masks(blocks);
        let positions: Vec<_> = blocks
            .iter()
            .scan(0, |next, block| Some(std::mem::replace(next, *next + block.instructions.len())))
            .collect();
        let phis: FxHashMap<_, _> = blocks
            .iter()
            .zip(&positions)
            .map(|(block, &position)| (block.number, self.phis(block, position)))
            .collect();
        let mut starts = FxHashMap::default();
        for (index, block) in blocks.iter().enumerate() {
            starts.insert(block.number as usize, first + self.actions.len());
            self.temporaries.1 = 0;
            let statements = match draft.dags.get(&block.number) {
                Some(dag) => self.statements_of_dag(dag),
                None => self.statements_of_block(block, positions[index], is_phi),
            };
            let outgoing = block.successors.iter().flat_map(|successor| &phis[successor]).flat_map(|phi| {
                phi.sources.iter().filter(|(from, _)| *from == block.number).map(|(_, source)| (&phi.incoming, source))
            });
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

    /// Before register banks, only its uses tell that a register holds one mask for the whole wave.
    fn find_masks(&mut self, blocks: &[Block]) {
        let numbers = |instruction: &Instruction| {
            let registers = instruction
                .operands
                .iter()
                .filter_map(|operand| operand.register()?.name.strip_prefix('%')?.parse().ok());
            registers.filter(|&index: &usize| self.machine.registers[index].bits > 1).collect::<Vec<_>>()
        };
        let (mut due, mut sources) = (Vec::new(), FxHashMap::default());
        for instruction in blocks.iter().flat_map(|block| &block.instructions) {
            if Control::of(&super::from_machine::opcode_of(instruction)).is_some() {
                due.extend(numbers(instruction));
            } else if let ([result, others @ ..], true) =
                (&numbers(instruction)[..], is_phi(instruction) || instruction.opcode == "COPY")
            {
                sources.insert(*result, others.to_vec());
            }
        }
        while let Some(index) = due.pop() {
            if self.machine.registers[index].class.starts_with('_') {
                self.cells[index] = Kind::Scalar;
            }
            due.extend(sources.remove(&index).unwrap_or_default());
        }
    }

    fn phis(&mut self, block: &Block, position: usize) -> Vec<Phi> {
        let mut phi = |(position, instruction): (usize, &Instruction)| {
            let operand = |operand: &gcndbg_passes::machine::Operand| {
                let register = operand.register().filter(|register| register.defined || !register.undef)?;
                Some(self.register(&register.name, register.subregister.as_deref()).ok()?.operand)
            };
            let source = |[value, from]: &[_; 2]| {
                if let gcndbg_passes::machine::Operand::Block(from) = from {
                    Some((*from, operand(value)?))
                } else {
                    None
                }
            };
            let (result, sources) = (
                operand(instruction.operands.first()?)?,
                instruction.operands[1..].as_chunks().0.iter().filter_map(source).collect(),
            );
            let incoming = Operand::new(Location::Cell(self.cell(self.kind(&result))), result.bits);
            Some(Phi {
                result,
                incoming,
                sources,
                subject: Subject::Instruction(self.machine.function.name.clone(), position),
            })
        };
        (position..).zip(&block.instructions).filter(|(_, each)| is_phi(each)).filter_map(&mut phi).collect()
    }

    fn kind(&self, operand: &Operand) -> Kind {
        if let Location::Cell(index) = operand.location { self.cells[index] } else { Kind::Vector }
    }

    fn block(&mut self, phis: &[Phi], statements: &[Statement], mut outgoing: Vec<(&Operand, &Operand)>) {
        let (scalars, others): (Vec<_>, Vec<_>) = phis.iter().partition(|phi| self.kind(&phi.result) == Kind::Scalar);
        self.opcode = "PHI".into();
        scalars.iter().for_each(|phi| self.copy(&phi.result, &phi.incoming));
        let kept = Operand::new(Location::Cell(self.cell(Kind::Scalar)), self.wave_size());
        let mut hoisted = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            if let Some((action, true)) = joining(statement, &statements[..index], &kept) {
                self.emit(Action::Masks(action));
                hoisted.push(index);
            }
        }
        others.iter().for_each(|phi| self.copy(&phi.result, &phi.incoming));
        for phi in phis.iter().filter(|_| self.is_watched).collect::<Vec<_>>() {
            self.emit(Action::NoteOperands(phi.subject.clone(), Vec::new()));
            self.emit(Action::NoteResults(vec![phi.result.clone().untyped()]));
        }

        let mut deferred = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            let control = Control::of(&statement.opcode);
            let branches = statement.target.is_some() && control.is_none();
            if branches || (statement.opcode.ends_with("_term") && deferred.is_empty()) {
                outgoing.drain(..).for_each(|(to, from)| self.copy(to, from));
            }
            if branches {
                deferred.drain(..).for_each(|action| self.emit(action));
            }
            self.opcode = statement.opcode.clone();
            // A return address is no value of the program's.
            let subject =
                statement.subject.clone().filter(|_| self.is_watched && !statement.opcode.ends_with("_return"));
            subject
                .iter()
                .for_each(|subject| self.emit(Action::NoteOperands(subject.clone(), statement.operands.clone())));
            if let Some((action, _)) = joining(statement, &[], &kept).filter(|_| !hoisted.contains(&index)) {
                self.emit(Action::Masks(action));
            }
            let built = match (&statement.unmodelled, control) {
                (Some(what), _) => Err(what.clone()),
                (_, Some(control)) => self.control(control, statement, &kept).map(|branch| deferred.extend(branch)),
                _ if branches => self.branch(statement),
                _ => self.statement(statement),
            };
            if let Err(what) = built {
                let is_own_name = statement.opcode.as_str().to_lowercase().ends_with(what.trim_start_matches("hw."));
                self.emit(Action::Stop(Stop::Unmodelled {
                    what: if is_own_name {
                        statement.opcode.to_string()
                    } else {
                        format!("{what}, in {}", statement.opcode)
                    },
                }));
            }
            subject.iter().for_each(|_| self.emit(Action::NoteResults(statement.results.clone())));
        }
        outgoing.into_iter().for_each(|(to, from)| self.copy(to, from));
        deferred.into_iter().for_each(|action| self.emit(action));
    }

    /// Returns the branch that comes with it, which belongs at the end of the block.
    fn control(&mut self, control: Control, statement: &Statement, kept: &Operand) -> Built<Option<Action>> {
        let [results, operands] = [&statement.results, &statement.operands]
            .map(|list| list.iter().map(|each| each.operand.clone()).collect::<Vec<_>>());
        let missing = || "this number of operands".to_owned();
        let flag = results.first().filter(|_| statement.target.is_none()).cloned();
        let (source, saved) = (
            operands.first().cloned().ok_or_else(missing),
            results.get(usize::from(flag.is_some())).cloned().ok_or_else(missing),
        );
        self.emit(Action::Masks(match control {
            Control::If => Masks::If { condition: source?, saved: saved?, flag },
            Control::Else => Masks::Else { kept: kept.clone(), saved: saved?, flag },
            Control::Break => Masks::Break {
                condition: source?,
                left: operands.get(1).cloned().ok_or_else(missing)?,
                result: flag.ok_or_else(missing)?,
            },
            Control::Loop => Masks::Loop { left: source?, flag },
            Control::Join => return Ok(None),
        }));
        Ok(statement.target.map(|target| Action::Branch {
            target: target as usize,
            when: When::Hardware(if control == Control::Loop { Condition::Execnz } else { Condition::Execz }),
        }))
    }

    fn branch(&mut self, statement: &Statement) -> Built {
        let when = match (statement.opcode.as_str(), statement.operands.first()) {
            ("S_BRANCH" | "G_BR" | "br", _) => When::Always,
            ("G_BRCOND" | "brcond", Some(condition)) => When::Holds(condition.clone()),
            ("SI_WATERFALL_LOOP" | "S_CBRANCH_EXECNZ", _) => When::Hardware(Condition::Execnz),
            ("S_CBRANCH_EXECZ", _) => When::Hardware(Condition::Execz),
            ("S_CBRANCH_VCCNZ", _) => When::Hardware(Condition::Vccnz),
            ("S_CBRANCH_VCCZ", _) => When::Hardware(Condition::Vccz),
            ("S_CBRANCH_SCC0", _) => When::Hardware(Condition::Scc0),
            ("S_CBRANCH_SCC1", _) => When::Hardware(Condition::Scc1),
            (opcode, _) => return Err(opcode.to_lowercase()),
        };
        self.emit(Action::Branch { target: statement.target.unwrap_or_default() as usize, when });
        Ok(())
    }
}

/// How a statement makes lanes active again, with whether its mask is there before all of `earlier`.
fn joining(statement: &Statement, earlier: &[Statement], kept: &Operand) -> Option<(Masks, bool)> {
    let control = Control::of(&statement.opcode).filter(|control| matches!(control, Control::Else | Control::Join))?;
    let (mut saved, mut is_there) = (statement.operands.first()?.operand.clone(), true);
    for maker in earlier.iter().rev() {
        if maker.results.iter().any(|result| result.operand.location == saved.location) {
            match (maker.opcode.as_str(), maker.operands.first()) {
                ("COPY", Some(source)) => saved = source.operand.clone(),
                _ => is_there = false,
            }
        }
    }
    Some((
        if control == Control::Else { Masks::BeginElse { saved, kept: kept.clone() } } else { Masks::Join { saved } },
        is_there,
    ))
}
