//! Holds a kernel to its contract with the runtime: the code fits the descriptor, and the metadata is true. It needs no run.

use gcndbg_isa::{
    ArgumentMetadata, KernelDescriptor, KernelMetadata, RegisterFile, RegisterRange, Subtarget, properties, sgpr,
};

use super::listing::Listing;
use crate::runtime::finding::{Finding, FindingKind};

const VCC_SGPRS: usize = 2;

/// For each file, the line that goes furthest past the registers which a wave gets.
pub fn registers(listing: &Listing, descriptor: &KernelDescriptor) -> Vec<Finding> {
    let budget = descriptor.registers(&listing.subtarget);
    let named = || {
        let halves = listing.instructions().flat_map(|(at, inst)| inst.halves().map(move |half| (at, half)));
        halves.flat_map(|(at, half)| half.operands.iter().filter_map(move |operand| Some((at, operand.registers()?))))
    };
    let uses_vcc = named().any(|(_, range)| range.meets(RegisterRange::sgprs(sgpr::VCC, VCC_SGPRS)));
    let (sgprs, besides) = if uses_vcc { (VCC_SGPRS, " besides VCC") } else { (0, "") };
    let files = [
        (RegisterFile::Vgpr, Some(budget.vgprs), "VGPRs", ""),
        (RegisterFile::Agpr, Some(budget.agprs), "AGPRs", ""),
        (RegisterFile::Sgpr, budget.sgprs.map(|all| all - sgprs), "SGPRs", besides),
    ];
    let beyond = |(file, count, name, besides): (_, Option<usize>, _, _)| {
        let is_numbered = |range: &RegisterRange| !range.is_scalar() || range.first < sgpr::NUMBERED;
        let of_file = named().filter(|(_, range)| range.file == file && is_numbered(range));
        let (at, range) = of_file.min_by_key(|(_, range)| std::cmp::Reverse(range.first + range.count))?;
        let count = count.filter(|&count| range.first + range.count > count)?;
        let line = &listing.lines[at];
        let last = range.nth(range.count - 1);
        let text =
            format!("{} uses {last}, and the kernel's descriptor gives a wave {count} {name}{besides}", line.label());
        Some(Finding::new(FindingKind::Descriptor, [line.number], text))
    };
    files.into_iter().filter_map(beyond).collect()
}

/// What needs only the descriptor and the metadata. A runtime takes the sizes of a launch from the latter.
pub fn sizes(descriptor: &KernelDescriptor, metadata: Option<&KernelMetadata>, subtarget: &Subtarget) -> Vec<Finding> {
    let mut faults = Vec::new();
    let lds = descriptor.group_segment_fixed_size;
    if lds > subtarget.lds_bytes() {
        let most = subtarget.lds_bytes();
        faults.push(format!("the kernel's descriptor asks for {lds} bytes of LDS, and {} has {most}", subtarget.name));
    }
    if let Some(metadata) = metadata {
        let preloaded = descriptor.properties.map_or(0, |word| {
            4 * (properties::KERNARG_PRELOAD_OFFSET.get(word) + properties::KERNARG_PRELOAD_LENGTH.get(word))
        });
        let arguments = metadata.arguments.iter().map(|each| each.offset.saturating_add(each.size)).max().unwrap_or(0);
        let needs = [
            (".group_segment_fixed_size", metadata.group_segment_fixed_size, lds, "the descriptor has"),
            (
                ".private_segment_fixed_size",
                metadata.private_segment_fixed_size,
                descriptor.private_segment_fixed_size,
                "the descriptor has",
            ),
            (".kernarg_segment_size", metadata.kernarg_segment_size, arguments, "its arguments take"),
            (
                ".kernarg_segment_size",
                metadata.kernarg_segment_size.next_multiple_of(4),
                preloaded,
                "the descriptor preloads",
            ),
        ];
        let short = needs.into_iter().filter(|(_, given, needed, _)| given < needed);
        faults.extend(
            short.map(|(key, given, needed, who)| format!("the metadata's {key} is {given}, and {who} {needed} bytes")),
        );
    }
    faults.into_iter().map(|text| Finding::new(FindingKind::Descriptor, [], text)).collect()
}

/// The first of the kernel's arguments that the metadata puts elsewhere than `expected` does.
pub fn arguments(metadata: &KernelMetadata, expected: &[ArgumentMetadata]) -> Option<Finding> {
    // One of no size has no entry.
    let numbered = expected.iter().enumerate().filter(|(_, argument)| argument.size > 0);
    let given = metadata.arguments.iter().filter(|argument| argument.size > 0).map(Some).chain(std::iter::repeat(None));
    let ((number, expected), given) = numbered.zip(given).find(|((_, expected), given)| *given != Some(expected))?;
    let in_words = |argument: &ArgumentMetadata| format!("{} bytes at offset {}", argument.size, argument.offset);
    let given = given.map_or("no entry for it".into(), in_words);
    let text = format!("argument {number} has {} in the IR, and the metadata has {given}", in_words(expected));
    Some(Finding::new(FindingKind::Descriptor, [], text))
}
