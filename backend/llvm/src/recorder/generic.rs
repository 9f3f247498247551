//! GlobalISel's combines as steps.

use compact_str::format_compact;
use gcndbg_passes::{Failure, Name, Origin, Rewrite, StepKind, Subject, Tick};
use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::place;
use super::timeline::Timeline;
use crate::{read, tap};

/// Lasts for one run of a combiner over one function.
#[derive(Default)]
pub struct GenericCombiner {
    instructions: FxHashMap<u64, Instruction>,
    /// How many instructions there are with each block, opcode and origin.
    ranks: FxHashMap<(Name, Name, Origin), u32>,
    trying: Option<(u64, Tick)>,
}

struct Instruction {
    block: Name,
    opcode: Name,
    defines: Name,
    origin: Origin,
    rank: u32,
    rewrites: u32,
    vetoed: bool,
}

impl GenericCombiner {
    /// Returns whether the combiner may try this instruction.
    pub fn begin(&mut self, timeline: &mut Timeline, evidence: &mut Evidence, key: u64) -> bool {
        let tick = timeline.advance();
        timeline.inspect();
        let has_skips = timeline.skips_inside().next().is_some();
        if has_skips || timeline.is_recording() || timeline.vetoes.concern_combines() {
            let instruction = self.instructions.entry(key).or_insert_with(|| Instruction::read(&mut self.ranks));
            if instruction.vetoed {
                return false;
            }
            let is_skipped = has_skips && timeline.skips_inside().any(|skip| skip == instruction.place());
            instruction.vetoed = is_skipped || timeline.vetoes.veto_opcode(&instruction.opcode);
            // The rule of a combine that is never tried is not known.
            let vetoed_rule = if instruction.vetoed { Some(Name::default()) } else { timeline.vetoes.veto_rule(tick) };
            if let Some(rule) = vetoed_rule {
                instruction.begin_step(timeline, tick, rule, None);
                timeline.end_vetoed();
                return false;
            }
        }
        evidence.reset(timeline.names_rules());
        self.trying = Some((key, tick));
        !timeline.toggles().combines_are_off_at(tick)
    }

    /// `applied` is the number of the rule that has rewritten the instruction, if one has.
    pub fn end(&mut self, timeline: &mut Timeline, evidence: &mut Evidence, applied: Option<u32>) {
        let Some((key, tick)) = self.trying.take() else { return };
        let ended = timeline.advance();
        timeline.inspect();
        if applied.is_some()
            && let Some(instruction) = self.instructions.get_mut(&key)
        {
            let rule = evidence.rule(None).unwrap_or_else(|| format_compact!("tryCombineAll({})", instruction.opcode));
            timeline.vetoes.saw_rule(tick, &rule);
            instruction.begin_step(timeline, tick, rule, applied);
            let ending = timeline.ending();
            ending.changed = true;
            ending.optional = true;
            ending.tick = Some(ended);
            timeline.end();
        }
        evidence.reset(false);
    }

    /// Opens a step for the combine that LLVM failed in.
    pub fn locate(&mut self, timeline: &mut Timeline, failure: &mut Failure) {
        if let Some((key, tick)) = self.trying
            && let Some(instruction) = self.instructions.get_mut(&key)
        {
            failure.node = Some(instruction.rewrite(Name::default(), None).node());
            instruction.begin_step(timeline, tick, Name::default(), None);
            timeline.ending().optional = true;
        }
    }
}

impl Instruction {
    fn read(ranks: &mut FxHashMap<(Name, Name, Origin), u32>) -> Self {
        let raw = tap::generic_instruction();
        let block = Name::from(raw.block);
        let opcode = Name::from(raw.opcode);
        let origin = read::optional(raw.origin);
        let count = ranks.entry((block.clone(), opcode.clone(), origin.clone())).or_default();
        *count += 1;
        let defines = if raw.defines { raw.register_name.into() } else { Name::default() };
        Self { block, opcode, defines, origin, rank: *count - 1, rewrites: 0, vetoed: false }
    }

    fn place(&self) -> Name {
        let mut place = Name::default();
        place::push_escaped(&mut place, &self.block);
        place + "/" + &place::of_rewrite(&self.opcode, self.origin.as_deref(), self.rank, self.rewrites)
    }

    fn rewrite(&self, rule: Name, rule_number: Option<u32>) -> Rewrite {
        let opcode = self.opcode.clone();
        let defines = self.defines.clone();
        Rewrite {
            kind: StepKind::GiselCombine,
            opcode,
            defines,
            visited: None,
            rule,
            visit: None,
            rule_number,
            replacements: Vec::new(),
        }
    }

    fn begin_step(&mut self, timeline: &mut Timeline, tick: Tick, rule: Name, rule_number: Option<u32>) {
        timeline.begin(self.place(), tick, Subject::Rewrite(self.rewrite(rule, rule_number)));
        self.rewrites += 1;
    }
}
