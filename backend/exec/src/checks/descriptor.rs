//! Holds a kernel to its contract with the runtime: the code fits the descriptor, and the metadata is true. It needs no run.

use gcndbg_isa::{
    ArgumentMetadata, KernelDescriptor, KernelMetadata, Operand, RegisterFile, RegisterRange, Subtarget, properties,
    sgpr,
};

use super::listing::Listing;
use crate::runtime::finding::{Finding, FindingKind};

const VCC_SGPRS: usize = 2;

/// For each file, the line that goes furthest past the registers which a wave gets.
pub fn registers(listing: &Listing, descriptor: &KernelDescriptor) -> Vec<Finding> {
    let budget = descriptor.registers(&listing.subtarget);
    let named = named_registers(listing);
    let uses_vcc = named.iter().any(|(_, range)| range.meets(RegisterRange::sgprs(sgpr::VCC, VCC_SGPRS)));
    let beyond = |file, count, what| beyond_budget(listing, &named, file, count, what);
    let sgprs = match budget.sgprs {
        Some(count) if uses_vcc => beyond(RegisterFile::Sgpr, count - VCC_SGPRS, "SGPRs besides VCC"),
        Some(count) => beyond(RegisterFile::Sgpr, count, "SGPRs"),
        None => None,
    };
    let vgprs = beyond(RegisterFile::Vgpr, budget.vgprs, "VGPRs");
    let agprs = beyond(RegisterFile::Agpr, budget.agprs, "AGPRs");
    [vgprs, agprs, sgprs].into_iter().flatten().collect()
}

/// The registers of each operand, with the position of its line.
fn named_registers(listing: &Listing) -> Vec<(usize, RegisterRange)> {
    let mut named = Vec::new();
    for (at, inst) in listing.instructions() {
        let operands = inst.halves().flat_map(|half| &half.operands);
        named.extend(operands.filter_map(Operand::registers).map(|range| (at, range)));
    }
    named
}

/// The first line that names the highest register of a file, if a wave that gets `count` of them lacks it.
fn beyond_budget(
    listing: &Listing,
    named: &[(usize, RegisterRange)],
    file: RegisterFile,
    count: usize,
    what: &str,
) -> Option<Finding> {
    let is_numbered = |range: &RegisterRange| !range.is_scalar() || range.first < sgpr::NUMBERED;
    let of_file = named.iter().filter(|(_, range)| range.file == file && is_numbered(range));
    let lasts = of_file.map(|&(at, range)| (at, range.nth(range.count - 1)));
    let (at, highest) = lasts.min_by_key(|(_, last)| std::cmp::Reverse(last.first))?;
    if highest.first < count {
        return None;
    }
    let line = &listing.lines[at];
    let text = format!("{} uses {highest}, and the kernel's descriptor gives a wave {count} {what}", line.label());
    Some(Finding::new(FindingKind::Descriptor, [line.number], text))
}

/// The sizes that are too large for the processor, or too small in the metadata, from which a runtime sets up a launch.
pub fn sizes(descriptor: &KernelDescriptor, metadata: Option<&KernelMetadata>, subtarget: &Subtarget) -> Vec<Finding> {
    let mut faults = Vec::new();
    let lds = descriptor.group_segment_fixed_size;
    let most = subtarget.lds_bytes();
    if lds > most {
        faults.push(format!("the kernel's descriptor asks for {lds} bytes of LDS, and {} has {most}", subtarget.name));
    }
    if let Some(metadata) = metadata {
        faults.extend(understated_sizes(descriptor, metadata));
    }
    faults.into_iter().map(|text| Finding::new(FindingKind::Descriptor, [], text)).collect()
}

/// A sentence for each size in the metadata that is less than the kernel needs.
fn understated_sizes(descriptor: &KernelDescriptor, metadata: &KernelMetadata) -> Vec<String> {
    let mut faults = Vec::new();
    let mut check = |key: &str, given: u64, needed: u64, who: &str| {
        if given < needed {
            faults.push(format!("the metadata's {key} is {given}, and {who} {needed} bytes"));
        }
    };
    let lds = descriptor.group_segment_fixed_size;
    check(".group_segment_fixed_size", metadata.group_segment_fixed_size, lds, "the descriptor has");
    let scratch = descriptor.private_segment_fixed_size;
    check(".private_segment_fixed_size", metadata.private_segment_fixed_size, scratch, "the descriptor has");

    let arguments = metadata.arguments.iter().map(|each| each.offset.saturating_add(each.size)).max().unwrap_or(0);
    check(".kernarg_segment_size", metadata.kernarg_segment_size, arguments, "its arguments take");
    let word = descriptor.properties.unwrap_or(0);
    let preloaded = 4 * (properties::KERNARG_PRELOAD_OFFSET.get(word) + properties::KERNARG_PRELOAD_LENGTH.get(word));
    let in_whole_dwords = metadata.kernarg_segment_size.checked_next_multiple_of(4).unwrap_or(u64::MAX);
    check(".kernarg_segment_size", in_whole_dwords, preloaded, "the descriptor preloads");
    faults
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
