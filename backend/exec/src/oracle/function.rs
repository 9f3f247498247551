//! What sets the judgement of a function apart from that of a kernel.

use gcndbg_passes::ir::Type;

use super::{Judgement, Verdict};
use crate::layout;
use crate::runtime::call::{Call, Source};
use crate::runtime::dispatch::{Allocation, WorkItem};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Launch};
use crate::text;

/// An argument with more scalars than this is not spelled out.
const MOST_SCALARS_SHOWN: usize = 16;

/// Turns the judgement of a function's caller into that of the function.
///
/// `may_be_undefined` says whether `undefined` is a fair verdict. It is not on generated inputs, since real callers may
/// keep promises that those break.
pub fn conclude(judgement: &mut Judgement, kernel: &Kernel, call: &Call, release: u32, may_be_undefined: bool) {
    match judgement.verdict {
        Verdict::Undefined if judgement.agrees() => judgement.verdict = Verdict::Unknown,
        Verdict::Undefined if !may_be_undefined => {
            let reason = format!("it may need more of its callers than its attributes say: {}", judgement.reason);
            *judgement = Judgement {
                kernel: judgement.kernel.take(),
                launch: judgement.launch.take(),
                ..Judgement::new(Verdict::Unknown, reason)
            };
        }
        Verdict::Wrong | Verdict::Right => {
            judgement.assumptions.insert(format!("the function follows the calling convention of LLVM {release}"));
        }
        _ => {}
    }
    if let (Some(first), Some(launch)) = (judgement.mismatches.first(), &judgement.launch)
        && let Some(item) = WorkItem::at(&first.work_item, launch)
        && !call.arguments.is_empty()
    {
        let in_words = |position| argument_in_words(kernel, call, launch, position, item).unwrap_or("…".into());
        let arguments: Vec<_> = (0..call.arguments.len()).map(in_words).collect();
        judgement.reason += &format!(". The arguments of {} are ({})", item.describe(launch), arguments.join(", "));
    }
}

/// It is `None` for a pointer, and for what is too long.
fn argument_in_words(kernel: &Kernel, call: &Call, launch: &Launch, position: usize, item: WorkItem) -> Option<String> {
    match (&call.arguments[position].source, &launch.arguments[position]) {
        (Source::Uniform, Argument::Number(number)) => Some(number.to_string()),
        (Source::Uniform, Argument::Bytes(bytes)) => value_in_words(&kernel.parameters[position].ty, bytes),
        (Source::PerWorkItem(ty), Argument::Buffer(list)) => {
            let start = call.start_of_part(&Allocation::Argument(position), item.number(launch)) as i64;
            let bytes: Vec<_> =
                (start..start + layout::store_size(ty) as i64).flat_map(|at| list.read::<1>(at)).collect();
            value_in_words(ty, &bytes)
        }
        _ => None,
    }
}

/// A scalar, or the scalars of a larger value in the order of memory, as in `<1.5, 2>`.
fn value_in_words(ty: &Type, bytes: &[u8]) -> Option<String> {
    let leaves = layout::leaves(ty).ok().filter(|leaves| leaves.len() <= MOST_SCALARS_SHOWN)?;
    let scalars: Vec<_> = leaves.iter().map(|leaf| text::value(layout::extract(bytes, leaf), leaf.ty)).collect();
    Some(if scalars.len() == 1 { scalars.concat() } else { format!("<{}>", scalars.join(", ")) })
}
