//! Fits a kernel descriptor to the registers that another compiler's kernel starts with.
//!
//! The linked LLVM's descriptor follows from the kernel's attributes. Releases differ on whether such a kernel gets the queue
//! pointer and the flat scratch setup, and that moves all later SGPRs. So each choice is laid out in the order of
//! AMDGPUUsage, and kept if the kernel's live-in registers fit it. Where the choices that are left disagree on what a
//! live-in is, the numbers of the virtual registers decide, since LLVM makes one for each input in turn.

use std::collections::HashMap;

use gcndbg_isa::{RegisterRange, UserSgpr};

use crate::machine::{LiveIn, PrintedFunction};

/// The scratch memory for each lane. A log does not say how deep the stack gets.
const SCRATCH_BYTES: u64 = 1 << 16;
/// Nor does it say how many registers a wave gets, so it gets all.
const VGPRS: u64 = 256;
const SGPRS: u64 = 102;
/// The most padding before a variable in LDS.
const LDS_PADDING: u64 = 256;
const QUEUE_PTR: &str = "user_sgpr_queue_ptr";
const KERNARG: &str = "user_sgpr_kernarg_segment_ptr";
const FLAT_SCRATCH_INIT: &str = "user_sgpr_flat_scratch_init";
const USER_SGPRS: [(UserSgpr, &str); 7] = [
    (UserSgpr::PrivateSegmentBuffer, "user_sgpr_private_segment_buffer"),
    (UserSgpr::DispatchPtr, "user_sgpr_dispatch_ptr"),
    (UserSgpr::QueuePtr, QUEUE_PTR),
    (UserSgpr::KernargSegmentPtr, KERNARG),
    (UserSgpr::DispatchId, "user_sgpr_dispatch_id"),
    (UserSgpr::FlatScratchInit, FLAT_SCRATCH_INIT),
    (UserSgpr::PrivateSegmentSize, "user_sgpr_private_segment_size"),
];
const WAVE_OFFSET: &str = "system_sgpr_private_segment_wavefront_offset";
const SYSTEM_SGPRS: [&str; 5] = [
    "system_sgpr_workgroup_id_x",
    "system_sgpr_workgroup_id_y",
    "system_sgpr_workgroup_id_z",
    "system_sgpr_workgroup_info",
    WAVE_OFFSET,
];
/// The inputs on which releases differ.
const IN_DOUBT: [&str; 3] = [QUEUE_PTR, KERNARG, FLAT_SCRATCH_INIT];
const PADDING: &str = "padding";

/// What a log tells of a kernel.
pub struct Needs {
    /// Its first machine IR.
    pub first: PrintedFunction,
    /// Whether SelectionDAG has made that. It drops the inputs that are not used, and gives only the kernarg pointer a type.
    pub is_by_dag: bool,
    /// Those of its last machine IR, to which the prologue has added.
    pub last_live_ins: Vec<LiveIn>,
    /// The bytes of each variable in LDS that no attribute has counted.
    pub unplaced_lds: Vec<u64>,
    pub preloads_arguments: bool,
}

/// The values of a descriptor's directives, by their names without `.amdhsa_`.
type Settings<'a> = HashMap<&'a str, u64>;

/// One choice of inputs.
struct Layout<'a> {
    settings: Settings<'a>,
    inputs: Vec<(&'static str, RegisterRange)>,
}

/// The `directives` of a kernel that only returns, for the kernel of the log. An error says why there are none.
pub fn fit(directives: &[&str], needs: &Needs) -> Result<String, &'static str> {
    if needs.preloads_arguments {
        return Err("it has preloaded arguments");
    }
    let own: Settings = directives.iter().filter_map(|line| setting(line)).collect();
    let mut layouts: Vec<_> = choices(&own).into_iter().map(|choice| Layout::new(choice, &own)).collect();
    layouts.retain(|layout| layout.meanings(needs).is_some());
    let agree = |layouts: &[Layout]| layouts.windows(2).all(|pair| pair[0].meanings(needs) == pair[1].meanings(needs));
    if !agree(&layouts) {
        layouts.retain(|layout| layout.fits_numbers(needs));
    }
    let is_certain = agree(&layouts);
    let mut settings =
        layouts.pop().filter(|_| is_certain).ok_or("it does not tell which SGPRs the kernel starts with")?.settings;
    settings.insert("private_segment_fixed_size", SCRATCH_BYTES);
    settings.insert("enable_private_segment", 1);
    let shares_file_with_agprs = settings.insert("accum_offset", VGPRS).is_some();
    settings.insert("next_free_vgpr", if shares_file_with_agprs { 2 * VGPRS } else { VGPRS });
    settings.insert("next_free_sgpr", SGPRS);
    *settings.entry("group_segment_fixed_size").or_default() +=
        needs.unplaced_lds.iter().map(|bytes| bytes + LDS_PADDING).sum::<u64>();

    let line = |line: &&str| match setting(line) {
        Some((name, old)) if settings[name] != old => format!("\t\t.amdhsa_{name} {}\n", settings[name]),
        _ => format!("{line}\n"),
    };
    Ok(directives.iter().map(line).collect())
}

/// A directive's name and its value. An expression counts as 0.
fn setting(line: &str) -> Option<(&str, u64)> {
    let (name, value) = line.trim().strip_prefix(".amdhsa_")?.split_once(' ')?;
    Some((name, value.parse().unwrap_or(0)))
}

/// The settings with each choice of the inputs in doubt. Only a directive that the subtarget has can be set.
fn choices<'a>(own: &Settings<'a>) -> Vec<Settings<'a>> {
    let mut all = vec![own.clone()];
    all[0].entry(WAVE_OFFSET).and_modify(|is_on| *is_on = 1);
    for name in IN_DOUBT {
        let Some(&is_on) = own.get(name) else { continue };
        // The queue pointer is in doubt only where the linked LLVM has it.
        if name == QUEUE_PTR && is_on != 1 {
            continue;
        }
        let mut flipped = all.clone();
        for settings in &mut flipped {
            settings.insert(name, 1 - is_on);
        }
        all.extend(flipped);
    }
    all
}

fn user_inputs(settings: &Settings) -> impl Iterator<Item = (&'static str, usize)> {
    USER_SGPRS.into_iter().filter(|(_, name)| settings.get(name) == Some(&1)).map(|(sgpr, name)| (name, sgpr.count()))
}

impl<'a> Layout<'a> {
    /// If the linked LLVM has padded its `own` user SGPRs, as it does for a bug of gfx11, these are padded as far.
    fn new(mut settings: Settings<'a>, own: &Settings) -> Self {
        let count_of = |settings: &Settings| user_inputs(settings).map(|(_, count)| count as u64).sum::<u64>();
        let padded = own.get("user_sgpr_count").copied().filter(|&count| count > count_of(own)).unwrap_or(0);
        let count = count_of(&settings);
        let padding = (count..padded).map(|_| (PADDING, 1));
        let system = SYSTEM_SGPRS.into_iter().filter(|name| settings.get(name) == Some(&1)).map(|name| (name, 1));
        let mut next = 0;
        let place = |(name, count)| {
            next += count;
            (name, RegisterRange::sgprs(next - count, count))
        };
        let inputs = user_inputs(&settings).chain(padding).chain(system).map(place).collect();
        settings.insert("user_sgpr_count", count.max(padded));
        Self { settings, inputs }
    }

    /// The position among the inputs of a live-in, if it is one of them.
    fn position_of(&self, live_in: &LiveIn) -> Option<usize> {
        let registers = RegisterRange::of_machine_ir(live_in.physical.strip_prefix('$')?)?;
        self.inputs.iter().position(|(_, own)| *own == registers)
    }

    /// What each live-in SGPR is. Nothing if they do not fit.
    fn meanings(&self, needs: &Needs) -> Option<Vec<&'static str>> {
        let mut meanings = Vec::new();
        for live_in in sgprs(&needs.first.live_ins) {
            let (meaning, _) = self.inputs[self.position_of(live_in)?];
            let class = live_in.vreg_number().and_then(|number| needs.first.classes.get(&number));
            if needs.is_by_dag && class.is_some_and(|class| class.ends_with("(p4)") != (meaning == KERNARG)) {
                return None;
            }
            meanings.push(meaning);
        }
        for live_in in sgprs(&needs.last_live_ins) {
            let (meaning, _) = self.inputs[self.position_of(live_in)?];
            meanings.push(meaning);
        }
        (needs.is_by_dag || user_inputs(&self.settings).all(|(name, _)| meanings.contains(&name))).then_some(meanings)
    }

    /// Whether the live-ins' virtual registers are numbered as the inputs are, from any start.
    fn fits_numbers(&self, needs: &Needs) -> bool {
        let distance = |live_in: &LiveIn| Some(live_in.vreg_number()?.wrapping_sub(self.position_of(live_in)?));
        let distances: Vec<_> = sgprs(&needs.first.live_ins).filter_map(distance).collect();
        distances.windows(2).all(|pair| pair[0] == pair[1])
    }
}

/// The live-ins that are numbered SGPRs.
fn sgprs(live_ins: &[LiveIn]) -> impl Iterator<Item = &LiveIn> {
    live_ins.iter().filter(|live_in| live_in.physical.starts_with("$sgpr"))
}
