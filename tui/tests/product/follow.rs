//! Following a value, and finding steps by what they did.

use std::sync::Arc;

use gcndbg_driver::Cancel;
use gcndbg_passes::trace::Trace;
use gcndbg_passes::{StepIndex, StepKind, gcn};
use gcndbg_sessions::{Anchor, Recording, Sought, Trail};

use crate::fixtures::{PACK_COMBINE, PACK_SELECTOR, SDWA_PASS, generated, high_half, pack_bytes};
use crate::llvm22::examples;
use crate::support::Kernel;
use crate::tally::Tally;

struct Traced {
    recording: Recording,
    trace: Arc<Trace>,
    instructions: Vec<String>,
}

impl Traced {
    /// Tracing fails if it changes the code.
    fn new(kernel: &Kernel) -> Self {
        let recording = kernel.record();
        let trace = recording.trace(&Cancel::default()).unwrap_or_else(|reason| panic!("{kernel:?}: {reason}"));
        let assembly = recording.outcome().unwrap().as_ref().unwrap().text();
        let instructions = gcn::instructions(&assembly).map(|line| line.text.to_owned()).collect();
        Self { recording, trace: Arc::new(trace), instructions }
    }

    fn follow(&self, anchor: &Anchor) -> Trail {
        Trail::follow(&self.recording.compilation, Arc::clone(&self.trace), anchor).unwrap()
    }

    fn back_from(&self, mnemonic: &str) -> Trail {
        self.follow(&Anchor::Gcn(self.instructions.iter().position(|text| text.starts_with(mnemonic)).unwrap()))
    }

    fn mnemonics_on(&self, trail: &Trail) -> Vec<&str> {
        let linked = self.instructions.iter().enumerate().filter(|&(position, _)| trail.holds(&Anchor::Gcn(position)));
        linked.map(|(_, text)| text.split(' ').next().unwrap()).collect()
    }

    fn id(&self, step: StepIndex) -> String {
        self.recording.compilation.get(step).unwrap().id()
    }

    /// Counts the instructions that compute or access memory by whether they lead back to the IR. Each must at least
    /// name the pass or the GlobalISel combine that made it.
    fn count_origins(&self, row: &str, tally: &Tally) {
        const CONTROL: [&str; 12] = [
            "s_wait",
            "s_nop",
            "s_branch",
            "s_cbranch",
            "s_endpgm",
            "s_setpc",
            "s_clause",
            "s_delay",
            "s_barrier",
            "s_setprio",
            "s_inst_prefetch",
            "s_code_end",
        ];
        assert_eq!(self.trace.emitted.len(), self.instructions.len());
        let working = self
            .instructions
            .iter()
            .zip(&self.trace.emitted)
            .filter(|(text, _)| !CONTROL.iter().any(|control| text.starts_with(control)));
        for (text, id) in working {
            let instruction = self.trace.instruction(id.unwrap_or_else(|| panic!("nothing made {text}")));
            let maker = self.recording.compilation.at(instruction.shaped[0].0).unwrap();
            assert!(maker.kind().is_pass() || maker.kind() == StepKind::GiselCombine, "{} made {text}", maker.id());
            tally.add(row, if instruction.origin.is_some() { "lead back to the IR" } else { "name only their maker" });
        }
    }
}

#[test]
fn an_instruction_leads_back_through_its_combine_to_the_ir() {
    let traced = Traced::new(&pack_bytes());
    let trail = traced.back_from("v_perm_b32");
    let stops: Vec<_> = trail.stops.iter().map(|stop| format!("{}: {}", stop.by, stop.became)).collect();
    assert_eq!(
        stops,
        [
            "IR: %r",
            "build: or",
            "performOrCombine › matchPERM: PERM",
            "select: V_PERM_B32_e64",
            "amdgpu-isel: V_PERM_B32_e64"
        ]
    );
    assert_eq!(traced.id(trail.makers[0]), PACK_COMBINE);
    assert_eq!(traced.mnemonics_on(&trail), ["v_perm_b32"]);
}

#[test]
fn an_ir_instruction_that_a_combine_swallowed_leads_to_what_took_its_place() {
    let traced = Traced::new(&pack_bytes());
    let from = |origin: &str| traced.follow(&Anchor::Ir { function: "pack_bytes".into(), origin: origin.into() });
    assert_eq!(traced.mnemonics_on(&from("%wide")), ["v_perm_b32"]);
    assert_eq!(traced.mnemonics_on(&from("i17")), ["global_store_dword"]);
}

#[test]
fn an_instruction_that_a_pass_made_names_that_pass() {
    let traced = Traced::new(&high_half());
    let maker = |mnemonic| traced.id(*traced.back_from(mnemonic).makers.last().unwrap());
    assert_eq!(maker("v_add_u32_sdwa"), SDWA_PASS);
    assert_eq!(maker("s_waitcnt"), "@high_half/si-insert-waitcnts");
}

#[test]
fn debug_information_gives_the_source_line_in_both_selectors() {
    for flags in ["-mcpu=gfx1100", "-mcpu=gfx900 -global-isel", "-mcpu=gfx900 -O0"] {
        let trail = Traced::new(&Kernel::data("with-lines.ll", flags)).back_from("v_mul_lo_u32");
        assert_eq!(
            (trail.origin.as_deref(), trail.source.as_deref()),
            (Some("%new"), Some("scale.hip:4:20")),
            "{flags}"
        );
    }
}

#[test]
fn machine_ir_lines_are_matched_with_their_instructions_after_every_pass() {
    for flags in ["-mcpu=gfx1100", "-mcpu=gfx900 -global-isel"] {
        let Traced { recording, trace, .. } = Traced::new(&Kernel::data("mixed.ll", flags));
        for step in
            recording.compilation.steps().filter(|step| step.ending().changed && step.kind().name() == "machine-pass")
        {
            let after = recording.inspector().around(step.into(), false, &Cancel::default()).unwrap().after.unwrap();
            let lines: Vec<_> = after.listing.lines().collect();
            let order = trace.order(step.function().unwrap(), step.tick(), true);
            assert_eq!(order.len(), after.instructions.len(), "{}", step.id());
            for (&id, listed) in order.iter().zip(&after.instructions) {
                let (_, opcode) = trace.instruction(id).shaped.iter().rfind(|(tick, _)| *tick <= step.tick()).unwrap();
                assert!(
                    lines[listed.line].contains(opcode.as_str()),
                    "{}: {opcode} for {}",
                    step.id(),
                    lines[listed.line]
                );
            }
        }
    }
}

fn count_origins(row: &str, kernels: &[Kernel], tally: &Tally) {
    for kernel in kernels {
        Traced::new(&kernel.with("-O2")).count_origins(row, tally);
    }
}

#[test]
fn instructions_lead_back_to_the_ir() {
    let tally = Tally::default();
    count_origins("examples", &examples(), &tally);
    count_origins("generated", generated(), &tally);
    insta::assert_snapshot!(tally.to_string());
}

#[test]
fn steps_are_found_by_what_they_touch_or_bring_in() {
    let recording = pack_bytes().record();
    let find = |sought| {
        recording
            .find_step(&sought, &Cancel::default())
            .unwrap()
            .map(|step| recording.compilation.get(step).unwrap().place())
    };
    let appearing = |text: &str| find(Sought::Appearing(text.into()));
    assert_eq!(appearing(PACK_SELECTOR), Some("or@%r"));
    assert_eq!(appearing("<2 x i32>"), Some("@pack_bytes/load-store-vectorizer"));
    assert_eq!(appearing("v_perm_b32"), Some("PERM@%r"));
    assert_eq!(appearing("s_waitcnt"), Some("@pack_bytes/si-insert-waitcnts"));
    assert_eq!(appearing(".amdhsa_kernel"), Some("emit"));
    assert_eq!(appearing("v_mfma"), None);

    let touching = |text: &str, after: &str| {
        find(Sought::Touching { text: text.into(), after: recording.compilation.find(after).unwrap().index })
    };
    assert_eq!(touching("matchperm", "@pack_bytes/early-cse"), Some("or@%r"));
    assert_eq!(touching("matchperm", PACK_COMBINE), None);
    assert_eq!(touching("V_PERM", "@pack_bytes/peephole-opt"), Some("@pack_bytes/si-fold-operands"));
}

#[test]
fn an_ir_line_names_the_pass_that_made_it_through_later_renumbering() {
    let recording = Kernel::data("mixed.ll", "-mcpu=gfx900").record();
    let last = recording.compilation.find("@unnamed/amdgpu-annotate-uniform").unwrap();
    let listing = recording.inspector().around(last.into(), false, &Cancel::default()).unwrap().after.unwrap().listing;
    let maker = |text: &str| {
        let line = listing.lines().find(|line| line.contains(text)).unwrap();
        recording
            .maker_of_line(last.index, "unnamed", line, &Cancel::default())
            .unwrap()
            .map(|step| recording.compilation.get(step).unwrap().id())
    };
    assert_eq!(maker("kernarg.segment.ptr()").as_deref(), Some("@unnamed/amdgpu-lower-kernel-arguments"));
    assert_eq!(maker(" = or ").as_deref(), Some("@unnamed/early-cse"));
    assert_eq!(maker(" = xor "), None);
}

mod needs_corpus {
    use super::*;
    use crate::optional::corpus;

    #[test]
    #[ignore = "needs the corpus"]
    fn instructions_lead_back_to_the_ir() {
        let tally = Tally::default();
        count_origins("corpus", &corpus(), &tally);
        insta::assert_snapshot!(tally.to_string());
    }
}
