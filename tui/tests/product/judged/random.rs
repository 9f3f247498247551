//! Random kernels: the interpreter against `lli-22` on the host, and the emulator against the interpreter.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;

use fastrand::Rng;
use gcndbg_exec::{Argument, Buffer, Criteria, Launch, Verdict};
use gcndbg_passes::{Options, Source};
use rayon::prelude::*;

use super::generator::{INPUT_BYTES, OUTPUT_BYTES, Program};
use super::{SUBTARGETS, Subject, count_from};

pub struct Draw {
    program: Program,
    pub subject: Subject,
    input: Vec<u8>,
}

impl Draw {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let cpu = SUBTARGETS[seed as usize % SUBTARGETS.len()];
        let generation = cpu.strip_prefix("gfx").map_or(6, |number| number[..number.len() - 2].parse().unwrap());
        let features = if generation >= 10 && rng.u8(..3) == 0 { "+wavefrontsize64" } else { "" };
        let (opt_level, global_isel) = (if rng.u8(..4) == 0 { 0 } else { 2 }, rng.u8(..3) == 0);
        let options =
            Options { cpu: Some(cpu.into()), features: features.into(), opt_level, global_isel, ..Options::default() };
        let program = Program::new(seed, generation, global_isel);
        let source = Arc::new(Source::new(format!("{seed}.ll"), program.for_gpu()));
        // Each dword is noise, a small number, an edge, or a moderate float in any format.
        let dword = |_| match rng.u8(..6) {
            0 | 1 => rng.u32(..),
            2 => rng.i32(-4..40) as u32,
            3 => rng
                .choice([
                    0,
                    u32::MAX,
                    1 << 31,
                    u32::MAX >> 1,
                    0x8000,
                    0xffff,
                    0x7f80_0000,
                    0x7c00_fc00,
                    0x3f80_0000,
                    0xff80_0080,
                ])
                .unwrap(),
            _ => rng.u32(..) & 0x83ff_83ff | rng.choice([0x3c00_3c00, 0x4000_4000]).unwrap(),
        };
        let input =
            (0..[32, 64, 96][seed as usize / 9 % 3] * INPUT_BYTES / 4).map(dword).flat_map(u32::to_le_bytes).collect();
        Self { program, subject: Subject { source, options }, input }
    }

    pub fn launch(&self) -> Launch {
        let items = self.input.len() / INPUT_BYTES;
        let zeros = || Argument::Buffer(Buffer { end: (items * OUTPUT_BYTES) as i64, ..Buffer::default() });
        let (size, arguments) =
            ([items as u32, 1, 1], vec![Argument::Buffer(Buffer::of(self.input.clone())), zeros(), zeros()]);
        Launch { kernel: None, grid: size, workgroup: size, lds: None, arguments, heap: None }
    }

    fn on_the_host(&self) -> Vec<u8> {
        let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
        std::fs::write(&file, self.program.for_host(&self.input)).unwrap();
        let output = Command::new("lli-22").args(["-O0", "-jit-kind=mcjit"]).arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{}: {}", self.subject.source.name, String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// What came of it, and for anything but agreement the details.
    fn outcome(&self) -> (&'static str, Option<String>) {
        let checker = self.subject.checker(Criteria { launch: Some(self.launch().into()), ..Criteria::default() });
        let (ours, hosts) = (checker.reference_result(1), self.on_the_host());
        if ours.as_ref() != Ok(&hosts) {
            let first = ours.map(|ours| ours.iter().zip(&hosts).position(|(a, b)| a != b));
            return ("differs from lli", Some(format!("the first offset is {first:?}")));
        }
        let output = match self.subject.compile() {
            Ok(output) => output,
            Err(_) => return ("LLVM fails on it", None),
        };
        let judgement = checker.judge(&output.text(), |_| true, &|| false).worst;
        (judgement.verdict.name(), (judgement.verdict != Verdict::Right).then_some(judgement.reason))
    }

    fn keep(&self) -> String {
        self.subject.keep("--launch", &self.subject.source.name.replace(".ll", ".toml"), &self.launch().to_string())
    }
}

#[test]
fn random_kernels() {
    let (first, count) = (count_from("GCNDBG_FIRST_KERNEL").unwrap_or(0), count_from("GCNDBG_KERNELS"));
    let seeds = first..first + count.unwrap_or(90);
    let outcome = |seed| {
        let draw = Draw::new(seed);
        let (outcome, details) = draw.outcome();
        details.iter().for_each(|details| println!("{outcome}: {}\n  {details}", draw.keep()));
        outcome
    };
    let mut tally = BTreeMap::new();
    seeds
        .clone()
        .into_par_iter()
        .map(outcome)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|outcome| *tally.entry(outcome).or_insert(0) += 1);
    println!("{tally:?}");
    // Among many kernels some are wrong through LLVM's own fault. Those are listed, for `gcndbg bisect` to look at.
    let is_expected = |outcome: &&str| {
        matches!(*outcome, "right" | "LLVM fails on it") || (matches!(*outcome, "wrong" | "unknown") && count.is_some())
    };
    assert!(tally.keys().all(is_expected), "{tally:?}");
    assert!(tally["right"] * 10 >= seeds.count() * 7, "{tally:?}");
}

/// Its stack is dynamic, and one wave's turn ends just before the other reloads a spill.
#[test]
fn waves_with_the_largest_stack_keep_their_own_scratch_memory() {
    assert_eq!(Draw::new(2051).outcome(), ("right", None));
}
