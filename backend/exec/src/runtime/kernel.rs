//! A kernel's signature, and what its attributes promise of any launch.

use gcndbg_isa::{Subtarget, UserSgpr, feature};
use gcndbg_passes::ir::{Detail, Function, Metadata, Type, Unit, Value};
use gcndbg_passes::{Name, ir};

use crate::layout;
use crate::ops::Mode;

pub const LARGEST_WORKGROUP: u32 = 1024;

/// A user SGPR that a kernel gets unless an attribute says that it needs none, and the intrinsic that reads it.
struct OptionalSgpr {
    sgpr: UserSgpr,
    not_needed: &'static str,
    intrinsic: &'static str,
}

const OPTIONAL_USER_SGPRS: [OptionalSgpr; 3] = [
    OptionalSgpr {
        sgpr: UserSgpr::DispatchPtr,
        not_needed: "amdgpu-no-dispatch-ptr",
        intrinsic: "llvm.amdgcn.dispatch.ptr",
    },
    OptionalSgpr { sgpr: UserSgpr::QueuePtr, not_needed: "amdgpu-no-queue-ptr", intrinsic: "llvm.amdgcn.queue.ptr" },
    OptionalSgpr {
        sgpr: UserSgpr::DispatchId,
        not_needed: "amdgpu-no-dispatch-id",
        intrinsic: "llvm.amdgcn.dispatch.id",
    },
];

#[derive(Debug, Clone)]
pub struct Kernel {
    pub name: Name,
    /// Among the module's functions.
    pub index: usize,
    pub subtarget: Subtarget,
    pub abi: Abi,
    pub code_object_version: u32,
    pub parameters: Vec<Parameter>,
    /// Each buffer is aligned to this, at least.
    pub buffer_align: u64,
    pub attributes: Vec<String>,
    /// The least and the most work-items in a workgroup.
    pub workgroup_sizes: (u32, u32),
    pub required_workgroup: Option<[u32; 3]>,
    /// The optional user SGPRs whose intrinsics the module declares.
    used_sgprs: Vec<UserSgpr>,
    /// Whether the middle end runs first, and may infer attributes that the IR does not show.
    is_optimized: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    Hsa,
    Mesa,
    Pal,
    Bare,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    /// For one that is `byref`, the type that it points to.
    pub ty: Type,
    pub by_reference: bool,
    /// In the kernarg segment.
    pub offset: u64,
    /// The alignment that is promised of what it points to.
    pub target_align: u64,
}

impl Parameter {
    pub fn is_local(&self) -> bool {
        self.ty == Type::Pointer { address_space: layout::LOCAL }
    }

    pub fn is_global(&self) -> bool {
        matches!(self.ty, Type::Pointer { address_space: layout::FLAT | layout::GLOBAL | layout::CONSTANT })
    }
}

impl Kernel {
    pub fn new(unit: &Unit, index: usize) -> Result<Self, String> {
        let function = &unit.module.functions[index];
        let subtarget = unit.subtargets.iter().find(|(name, _)| *name == function.name).ok_or("it is no kernel")?;
        let abi = [("amdhsa", Abi::Hsa), ("mesa3d", Abi::Mesa), ("amdpal", Abi::Pal)];
        let abi = abi.into_iter().find(|(os, _)| unit.triple.contains(os)).map_or(Abi::Bare, |(_, abi)| abi);
        let attributes = function.attributes.function.clone();
        let sizes = numbers(&attributes, "amdgpu-flat-work-group-size");
        let required: Option<Vec<u32>> = attached(&function.metadata, "reqd_work_group_size")
            .map(|sizes| sizes.iter().filter_map(constant).map(|size| size as u32).collect());
        let is_declared = |name| unit.module.functions.iter().any(|function| function.name == name);
        Ok(Self {
            name: function.name.clone(),
            index,
            subtarget: read_subtarget(&subtarget.1, text(&attributes, "target-features").unwrap_or_default())?,
            buffer_align: buffer_align(function),
            abi,
            code_object_version: unit.code_object_version,
            parameters: parameters(function, abi),
            workgroup_sizes: match sizes[..] {
                [least, most] if 1 <= least && least <= most && most <= LARGEST_WORKGROUP => (least, most),
                _ => (1, LARGEST_WORKGROUP),
            },
            required_workgroup: required.and_then(|sizes| sizes.try_into().ok()),
            attributes,
            used_sgprs: OPTIONAL_USER_SGPRS
                .iter()
                .filter(|each| is_declared(each.intrinsic))
                .map(|each| each.sgpr)
                .collect(),
            is_optimized: unit.optimized,
        })
    }

    /// An amdhsa kernel whose one argument points to global memory.
    #[cfg(test)]
    pub fn with_one_buffer(name: &str, subtarget: Subtarget) -> Self {
        let ty = Type::Pointer { address_space: layout::GLOBAL };
        Self {
            name: name.into(),
            index: 0,
            subtarget,
            abi: Abi::Hsa,
            code_object_version: 5,
            parameters: vec![Parameter { ty, by_reference: false, offset: 0, target_align: 1 }],
            buffer_align: 256,
            attributes: Vec::new(),
            workgroup_sizes: (1, LARGEST_WORKGROUP),
            required_workgroup: None,
            used_sgprs: Vec::new(),
            is_optimized: false,
        }
    }

    pub fn has(&self, attribute: &str) -> bool {
        text(&self.attributes, attribute).is_some_and(|value| value != "false")
    }

    /// Which user SGPRs a driver sets up for code without an OS, which says only how many there are.
    ///
    /// LLVM's `GCNUserSGPRUsageInfo` picks them by the kernel's attributes, and where the middle end has inferred those,
    /// by use. The first choice that has the right count is taken.
    pub fn user_sgprs_without_os(&self, count: usize) -> Option<Vec<UserSgpr>> {
        let by_attribute: Vec<_> =
            OPTIONAL_USER_SGPRS.iter().filter(|each| !self.has(each.not_needed)).map(|each| each.sgpr).collect();
        let kernarg = UserSgpr::KernargSegmentPtr;
        let kernarg_if_any: &[_] = if self.parameters.is_empty() { &[] } else { &[kernarg] };
        let others = [&[kernarg], kernarg_if_any, &[kernarg, UserSgpr::FlatScratchInit]];
        let mut choices = [&by_attribute, &self.used_sgprs].into_iter().flat_map(|optional| {
            others.map(|other| {
                UserSgpr::ALL
                    .into_iter()
                    .filter(|each| optional.contains(each) || other.contains(each))
                    .collect::<Vec<_>>()
            })
        });
        if self.subtarget.pads_user_sgprs {
            // A padded count confirms nothing.
            let is_certain = !self.is_optimized || by_attribute == self.used_sgprs;
            return if is_certain { choices.next() } else { None };
        }
        // One more SGPR may follow, with the number of the kernel's LDS table.
        choices.find(|choice| choice.iter().map(|each| each.count()).sum::<usize>() == count & !1)
    }

    /// Where the hidden arguments begin in the kernarg segment.
    pub fn implicit_offset(&self) -> u64 {
        let start = explicit_start(self.abi);
        let end = self.parameters.last().map_or(start, |last| last.offset + layout::size(&last.ty));
        start + (end - start).next_multiple_of(if self.abi == Abi::Hsa { 8 } else { 4 })
    }

    /// The MODE that its attributes ask for.
    pub fn mode(&self) -> Mode {
        let field = |name| {
            let (outputs, inputs) = denormal_handling(&self.attributes, name);
            let keeps = |handling, bit| if matches!(handling, "ieee" | "dynamic") { bit } else { 0 };
            keeps(inputs, Mode::KEEPS_INPUT_DENORMALS) | keeps(outputs, Mode::KEEPS_OUTPUT_DENORMALS)
        };
        Mode(0)
            .with(Mode::FP_DENORM_32, field("denormal-fp-math-f32"))
            .with(Mode::FP_DENORM_16_64, field("denormal-fp-math"))
            .with(Mode::DX10_CLAMP, 1)
            .with(Mode::IEEE, 1)
    }
}

/// The processor, with the settings that LLVM has come to for it. `asked` is the function's `target-features`.
fn read_subtarget(chosen: &ir::Subtarget, asked: &str) -> Result<Subtarget, String> {
    let has = |name: &str| chosen.features.split(',').any(|feature| feature == name);
    let plain = Subtarget::named(&chosen.cpu).ok_or_else(|| format!("gcndbg does not model {}", chosen.cpu))?;
    let is_wave32 = has("wavefrontsize32");
    Ok(Subtarget {
        wave_size: if is_wave32 { 32 } else { 64 },
        sramecc: plain.sramecc && !asked.split(',').any(|feature| feature == "-sramecc"),
        flat_scratch: plain.flat_scratch || (has("enable-flat-scratch") && plain.has(feature::SCRATCH_INSTS)),
        architected_sgprs: has("architected-sgprs"),
        pads_user_sgprs: has("user-sgpr-init16-bug") && is_wave32,
        ..plain
    })
}

/// What runtimes give, unless the kernel's own accesses take more for granted.
fn buffer_align(function: &Function) -> u64 {
    let aligns = function
        .instructions()
        .filter_map(|each| if let Detail::Memory { align, .. } = each.detail { Some(align) } else { None });
    aligns.max().unwrap_or(0).max(256).into()
}

/// Without an OS, the sizes of the grid come first.
fn explicit_start(abi: Abi) -> u64 {
    if abi == Abi::Bare { 36 } else { 0 }
}

fn parameters(function: &Function, abi: Abi) -> Vec<Parameter> {
    let mut end = 0_u64;
    let described = function.parameters.iter().zip(&function.pointees).zip(&function.attributes.parameters);
    let parameter = |((ty, pointee), attributes): ((&Type, &Option<Type>), &Vec<String>)| {
        let ty = pointee.as_ref().unwrap_or(ty).clone();
        let stated = argument(attributes, "align").and_then(|align| align.parse().ok());
        let offset = end.next_multiple_of(stated.filter(|_| pointee.is_some()).unwrap_or(layout::align(&ty)));
        end = offset + layout::size(&ty);
        let by_reference = pointee.is_some();
        Parameter { ty, by_reference, offset: explicit_start(abi) + offset, target_align: stated.unwrap_or(1) }
    };
    described.map(parameter).collect()
}

/// For outputs and for inputs. The f32 attribute falls back on the general one.
pub fn denormal_handling<'a>(attributes: &'a [String], name: &str) -> (&'a str, &'a str) {
    let value = text(attributes, name).or(text(attributes, "denormal-fp-math")).unwrap_or("ieee");
    value.split_once(',').unwrap_or((value, value))
}

/// The value of `"name"="value"`, which is empty for a bare `"name"`.
pub fn text<'a>(attributes: &'a [String], name: &str) -> Option<&'a str> {
    let rests = attributes.iter().filter_map(|each| each.strip_prefix('"')?.strip_prefix(name)?.strip_prefix('"'));
    rests.map(|rest| rest.trim_start_matches('=').trim_matches('"')).next()
}

pub fn numbers(attributes: &[String], name: &str) -> Vec<u32> {
    text(attributes, name).unwrap_or_default().split(',').filter_map(|number| number.trim().parse().ok()).collect()
}

/// What follows the name in `align 4` or `range(i32 0, 8)`.
pub fn argument<'a>(attributes: &'a [String], name: &str) -> Option<&'a str> {
    let mut rests = attributes.iter().filter_map(|each| each.strip_prefix(name)?.strip_prefix([' ', '(']));
    rests.next().map(|rest| rest.trim_end_matches(')'))
}

/// The bounds of a `range` attribute.
pub fn range(attributes: &[String]) -> Option<[u64; 2]> {
    let (low, high) = argument(attributes, "range")?.split_once(' ')?.1.split_once(", ")?;
    Some([low.parse::<i128>().ok()? as u64, high.parse::<i128>().ok()? as u64])
}

pub fn attached<'a>(metadata: &'a Metadata, kind: &str) -> Option<&'a [Value]> {
    metadata.iter().find(|(name, _)| name == kind).map(|(_, operands)| operands.as_slice())
}

/// The low word of a scalar constant.
pub fn constant(value: &Value) -> Option<u64> {
    match value {
        Value::Bits(_, words) => words.first().copied(),
        Value::Zero(_) => Some(0),
        _ => None,
    }
}
