//! Copies LLVM's programs into the plain types of `gcndbg_passes`.

mod instructions;
mod ir;
mod machine;
mod node;

use gcndbg_driver::protocol::Event;
use gcndbg_passes::machine::is_instruction_line;
use gcndbg_passes::runnable::InstructionForm;
use gcndbg_passes::{InstructionLine, MemoryAccess, Name, Program, Snapshot};

pub use instructions::LinkedInstructions;
pub use ir::module;
pub use node::{node_detail, walk};

use crate::tap::{self, RawAccess};

/// What the innermost pass works on, as it stands.
pub fn snapshot(structured: bool) -> Snapshot {
    let tap::Listing { text, machine, instructions } = tap::listing();
    // The first and the last line only frame a machine function, and its properties there change with no instruction.
    let is_frame =
        |line: &str| machine && (line.starts_with("# Machine code for") || line.starts_with("# End machine code"));
    let mut listing = String::new();
    let mut lines = Vec::new();
    let mut instructions = instructions.into_iter().peekable();
    let kept = text.lines().enumerate().filter(|(_, line)| !is_frame(line)).skip_while(|(_, line)| line.is_empty());
    for (line, (printed_line, text)) in kept.enumerate() {
        let begins = |next: &tap::ListedInstruction| {
            if machine { is_instruction_line(text) } else { next.line == printed_line }
        };
        if let Some(instruction) = instructions.next_if(begins) {
            lines.push(InstructionLine {
                line,
                function: instruction.function.into(),
                origin: optional(instruction.origin),
            });
        }
        listing += text;
        listing.push('\n');
    }
    listing.truncate(listing.trim_end().len() + 1);
    let program = structured.then(|| {
        if machine {
            Program::Machine(machine::function())
        } else {
            Program::Ir(module(tap::current_module().cast(), None))
        }
    });
    Snapshot { listing, instructions: lines, machine, program }
}

/// What the innermost pass works on, in the form in which it can be run.
pub fn examined(kernel: &str, forms: &[InstructionForm]) -> Event {
    if tap::has_machine_function() {
        Event::Runnable(Box::new(machine::runnable(forms)))
    } else {
        Event::Module(module(tap::current_module().cast(), Some(kernel)))
    }
}

/// The tap gives an empty text for none.
pub fn optional(text: impl AsRef<str>) -> Option<Name> {
    Some(text.as_ref()).filter(|text| !text.is_empty()).map(Name::from)
}

fn access(raw: RawAccess) -> MemoryAccess {
    MemoryAccess {
        loads: raw.loads,
        stores: raw.stores,
        volatile: raw.is_volatile,
        invariant: raw.invariant,
        address_space: raw.address_space,
        bytes: raw.bytes.try_into().ok(),
        align: raw.align,
        offset: raw.offset,
        ordering: optional(raw.ordering),
        ranges: raw.range_bounds.chunks_exact(2).map(|bounds| (bounds[0], bounds[1])).collect(),
    }
}

fn words(numbers: Vec<i64>) -> Vec<u64> {
    numbers.into_iter().map(i64::cast_unsigned).collect()
}
