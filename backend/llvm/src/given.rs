//! Answers a worker's job with assembly that was made elsewhere. Its one step is the emission.

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Output, Rejection};
use gcndbg_passes::{Assembly, Ending, Failure, FailureKind, Options, Record, Source, Step, Subject, Tick};
use inkwell::context::Context;

use crate::prepare::Prepared;
use crate::{linked_release, process};

pub fn serve(
    context: &Context,
    assembly: &Assembly,
    source: &Source,
    options: &Options,
    goal: &Goal,
    note: Option<String>,
) -> Result<Conclusion, Rejection> {
    let (prepared, mut target) = Prepared::new(context, source, options)?;
    target.maker = assembly.label();
    target.notes.extend(note);
    process::send(&Event::Prepared(target));
    let compiled = |code: &[u8]| Conclusion::Compiled(Output { code: code.into(), ..Output::default() });
    Ok(match goal {
        Goal::Read => {
            process::send(&Event::Unit(prepared.unit(options, linked_release()).into()));
            compiled(b"")
        }
        Goal::Text => compiled(&source.bytes),
        Goal::Assembly | Goal::Preview(_) | Goal::Verify => compiled(assembly.text.as_bytes()),
        Goal::Record { .. } => {
            let emission = Step { place: "emit".into(), tick: Tick(0), subject: Subject::Emit };
            process::send(&Event::Record(Record::Begin(emission)));
            process::send(&Event::Record(Record::End(Ending { changed: true, ..Ending::default() })));
            compiled(assembly.text.as_bytes())
        }
        _ => Conclusion::Failed(Failure::new(FailureKind::Tap, Assembly::NO_STEPS)),
    })
}
