//! Reads what attributes and metadata say of a value, an operation or a function.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Function, Instruction, Predicate, Value};

use crate::interpreter::shadow::DenormalModes;
use crate::ops::float::class;
use crate::ops::{Format, Rounding};
use crate::runtime::attributes;
use crate::runtime::kernel::ImplicitInput;

/// The words of `nofpclass`.
const CLASSES: [(&str, u64); 16] = [
    ("all", class::ALL),
    ("nan", class::NAN),
    ("snan", class::SIGNALLING_NAN),
    ("qnan", class::QUIET_NAN),
    ("inf", class::INFINITY),
    ("ninf", class::NEGATIVE_INFINITY),
    ("pinf", class::POSITIVE_INFINITY),
    ("norm", class::NEGATIVE_NORMAL | class::POSITIVE_NORMAL),
    ("nnorm", class::NEGATIVE_NORMAL),
    ("pnorm", class::POSITIVE_NORMAL),
    ("sub", class::NEGATIVE_DENORMAL | class::POSITIVE_DENORMAL),
    ("nsub", class::NEGATIVE_DENORMAL),
    ("psub", class::POSITIVE_DENORMAL),
    ("zero", class::NEGATIVE_ZERO | class::POSITIVE_ZERO),
    ("nzero", class::NEGATIVE_ZERO),
    ("pzero", class::POSITIVE_ZERO),
];

/// The function attributes that give fast-math flags to each of its operations.
const FAST_MATH: [(&str, Flags); 5] = [
    ("no-nans-fp-math", Flags::NNAN),
    ("no-infs-fp-math", Flags::NINF),
    ("no-signed-zeros-fp-math", Flags::NSZ),
    ("approx-func-fp-math", Flags::AFN),
    ("unsafe-fp-math", Flags::NSZ.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN).union(Flags::REASSOC)),
];

/// By axis, the attributes that promise that a kernel never reads an id.
pub const NO_WORKITEM_ID: [&str; 3] = waivers(ImplicitInput::WORKITEM_ID);
pub const NO_WORKGROUP_ID: [&str; 3] = waivers(ImplicitInput::WORKGROUP_ID);

const fn waivers([x, y, z]: [ImplicitInput; 3]) -> [&'static str; 3] {
    [x.waiver, y.waiver, z.waiver]
}

/// What is promised of a value. To break `noundef` is undefined behaviour, and to break any other gives poison.
pub struct Promises {
    /// The value lies in one of these, each given by its first value and its end.
    pub ranges: Vec<[u64; 2]>,
    /// What a message calls the ranges.
    pub range_name: &'static str,
    /// A mask of [classes](class).
    pub excluded_classes: u64,
    pub nonnull: bool,
    pub align: u64,
    pub noundef: bool,
}

impl Promises {
    /// From the attributes of a parameter or a result.
    pub fn of_attributes(attributes: &[String]) -> Self {
        let has = |name: &str| attributes.iter().any(|attribute| attribute == name);
        let classes = CLASSES.iter().filter(|(name, _)| attributes::excludes_fp_class(attributes, name));
        Self {
            ranges: attributes::range(attributes).into_iter().collect(),
            range_name: "its range attribute",
            excluded_classes: classes.fold(0, |mask, (_, more)| mask | more),
            nonnull: has("nonnull"),
            align: attributes::align(attributes).unwrap_or(1),
            noundef: has("noundef"),
        }
    }

    /// From the metadata of a load or a call.
    pub fn of_metadata(instruction: &Instruction) -> Self {
        let attached = |kind| attributes::attached(&instruction.metadata, kind);
        let numbers =
            |kind| attached(kind).unwrap_or_default().iter().filter_map(attributes::constant).collect::<Vec<_>>();
        Self {
            ranges: numbers("range").as_chunks().0.into(),
            range_name: "its !range",
            excluded_classes: 0,
            nonnull: attached("nonnull").is_some(),
            align: numbers("align").first().copied().unwrap_or(1),
            noundef: attached("noundef").is_some(),
        }
    }

    /// Whether any of them can make the value poison.
    pub fn may_poison(&self) -> bool {
        !self.ranges.is_empty() || self.excluded_classes != 0 || self.nonnull || self.align > 1
    }
}

/// What a function's attributes say of its float operations.
#[derive(Clone, Copy)]
pub struct FloatSettings {
    /// The fast-math flags that each operation has besides its own.
    pub flags: Flags,
    pub denormals: DenormalModes,
    /// DX10_CLAMP.
    pub clamps_nan_to_zero: bool,
}

impl FloatSettings {
    pub fn of(function: &Function) -> Self {
        let attributes = &function.attributes.function;
        let granted = FAST_MATH.iter().filter(|(name, _)| attributes::boolean(attributes, name) == Some(true));
        Self {
            flags: granted.map(|(_, flags)| *flags).collect(),
            denormals: DenormalModes {
                of_f32: attributes::denormal_mode(attributes, "denormal-fp-math-f32"),
                of_others: attributes::denormal_mode(attributes, "denormal-fp-math"),
            },
            clamps_nan_to_zero: attributes::boolean(attributes, "amdgpu-dx10-clamp") != Some(false),
        }
    }
}

/// The error that `!fpmath` allows, in ulps and rounded up, or 0.
pub fn fpmath_ulps(instruction: &Instruction) -> u32 {
    let operands = attributes::attached(&instruction.metadata, "fpmath").unwrap_or_default();
    operands.first().and_then(attributes::constant).map_or(0, |bits| Format::Single.decode(bits).ceil() as u32)
}

/// A kernel's row in the tables of LDS addresses.
pub fn lds_kernel_id(kernel: &Function) -> u64 {
    let operands = attributes::attached(&kernel.metadata, "llvm.amdgcn.lds.kernel.id").unwrap_or_default();
    operands.first().and_then(attributes::constant).unwrap_or(0)
}

/// The predicate of a constrained comparison, as in `metadata !"oeq"`.
pub fn stated_predicate(call: &Instruction) -> Option<Predicate> {
    Predicate::named(first_metadata_string(call)?)
}

/// The rounding of `llvm.fptrunc.round` or of a constrained operation, as in `metadata !"round.upward"`.
pub fn stated_rounding(call: &Instruction) -> Option<Rounding> {
    match first_metadata_string(call)? {
        "round.tonearest" => Some(Rounding::Nearest),
        "round.upward" => Some(Rounding::Up),
        "round.downward" => Some(Rounding::Down),
        "round.towardzero" => Some(Rounding::Zero),
        _ => None,
    }
}

/// The lane whose bit of EXEC comes first in the register that `llvm.read_register` names, if that is EXEC or a half of it.
pub fn first_lane_of_exec(call: &Instruction) -> Option<u64> {
    match first_metadata_string(call)? {
        "exec" | "exec_lo" => Some(0),
        "exec_hi" => Some(32),
        _ => None,
    }
}

fn first_metadata_string(call: &Instruction) -> Option<&str> {
    call.operands.iter().find_map(|operand| match operand {
        Value::Other(text) => text.split('"').nth(1),
        _ => None,
    })
}
