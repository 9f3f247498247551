//! Random edits to the assembly that front ends ship, whose lines should be the first suspects.

mod needs_frontends {
    use gcndbg_exec::{Budget, Verdict};
    use gcndbg_passes::gcn::{self, LineKind};
    use rayon::prelude::*;

    use crate::judged::Subject;
    use crate::judged::mutator::{Kind, Mutator, with_line};
    use crate::optional::{ShippedKernel, shipped_kernels};
    use crate::tally::{Tally, assert_tally, number_from};

    /// A deletion leaves no line to suspect.
    const KINDS: [Kind; 4] = [Kind::Operand, Kind::Opcode, Kind::Operand, Kind::Modifier];

    /// Counts where the edited line stands among the suspects, for each of so many edits that is `wrong`.
    fn rank_edits(row: &ShippedKernel, edits: usize, seed: u64, tally: &Tally) {
        let subject = Subject::as_shipped(row);
        let checker = subject.checker();
        let assembly = std::fs::read_to_string(&row.assembly).unwrap();
        let label = gcn::code_lines(&assembly).find(|line| line.kind == LineKind::Function).unwrap();
        let mut mutator = Mutator::new(&assembly, label.function(), seed);
        for &kind in KINDS.iter().cycle().take(edits) {
            let Some((index, old, new)) = mutator.valid_change(kind, &subject) else { continue };
            let edited = with_line(&assembly, index, &new);
            let judgement = checker.judge(&edited, |_| true, &|| false).worst;
            if judgement.verdict != Verdict::Wrong {
                continue;
            }
            let suspects = checker.suspects(&judgement, &edited, Budget::THOROUGH, &|| false).unwrap();
            let rank = match suspects.iter().position(|suspect| suspect.line == index + 1) {
                Some(0) => "first",
                Some(1 | 2) => "second or third",
                _ => "later",
            };
            if rank == "later" {
                let lines: Vec<_> = suspects.iter().map(|suspect| suspect.line).collect();
                println!("{}:{}: `{old}` to `{new}`: suspects {lines:?}", row.assembly.display(), index + 1);
            }
            tally.add("edited lines", rank);
        }
    }

    /// The small form takes every fourth kernel.
    #[test]
    #[ignore = "needs the output of front ends"]
    fn an_edited_line_is_among_the_first_suspects() {
        let large = number_from("GCNDBG_MUTANTS_EACH");
        let seed = number_from("GCNDBG_MUTANTS_SEED").unwrap_or(0);
        let rows = shipped_kernels().into_iter().filter(ShippedKernel::is_judged_right);
        let rows: Vec<_> = rows.step_by(if large.is_some() { 1 } else { 4 }).zip(seed << 32..).collect();
        let tally = Tally::default();
        let edits = large.map_or(KINDS.len(), |each| each as usize);
        rows.par_iter().with_max_len(1).for_each(|(row, seed)| rank_edits(row, edits, *seed, &tally));
        assert_tally!(tally, unless large.is_some());
    }
}
