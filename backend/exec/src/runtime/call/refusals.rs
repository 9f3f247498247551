//! The functions that cannot be called on their own without the risk of a false verdict. Each error is a clause for the user.

use gcndbg_passes::ir::{Function, Type, Unit};

use super::convention::Convention;
use crate::layout::{self, LOCAL, PRIVATE};
use crate::runtime::attributes;
use crate::runtime::kernel::ImplicitInput;
use crate::runtime::references::Reach;

/// The release of LLVM that the conventions have been held to in full.
pub(super) const CHECKED_RELEASE: u32 = 22;
/// Before this one, `bfloat` and `inreg` were passed in other ways, and earlier still the implicit arguments.
const OLDEST_RELEASE: u32 = 18;
/// The most bytes of one argument or of the result, and the largest alignment of one.
const MOST_BYTES: u64 = 1 << 14;

/// What a caller passes on from its kernel.
const IMPLICIT_ARGUMENTS: [ImplicitInput; 10] = [
    ImplicitInput::WORKITEM_ID[0],
    ImplicitInput::WORKITEM_ID[1],
    ImplicitInput::WORKITEM_ID[2],
    ImplicitInput::WORKGROUP_ID[0],
    ImplicitInput::WORKGROUP_ID[1],
    ImplicitInput::WORKGROUP_ID[2],
    ImplicitInput::DISPATCH_PTR,
    ImplicitInput::QUEUE_PTR,
    ImplicitInput::IMPLICITARG_PTR,
    ImplicitInput::DISPATCH_ID,
];
/// The intrinsics that tell of how a kernel has laid out LDS.
const LDS_LAYOUT_READS: [&str; 2] = ["llvm.amdgcn.groupstaticsize", ImplicitInput::LDS_KERNEL_ID.intrinsic];
const UNMODELLED_FUNCTION_ATTRIBUTES: [&str; 2] = ["naked", "noreturn"];
const UNMODELLED_PARAMETER_ATTRIBUTES: [&str; 5] =
    ["inalloca", "preallocated", "swiftself", "swifterror", "swiftasync"];

/// `has_known_callers` says that nothing can call it but the direct calls in its module.
pub(super) fn check(
    unit: &Unit,
    function: &Function,
    convention: Convention,
    reach: &Reach,
    has_known_callers: bool,
) -> Result<(), String> {
    if unit.release < OLDEST_RELEASE {
        return Err(format!("gcndbg does not model the calling conventions of LLVM {}", unit.release));
    }
    if has_known_callers && unit.optimized {
        return Err("it is internal, so the middle end may have fitted it to its callers".into());
    }
    let has = |keyword: &&str| attributes::has_keyword(&function.attributes.function, keyword);
    if let Some(keyword) = UNMODELLED_FUNCTION_ATTRIBUTES.into_iter().find(has) {
        return Err(format!("gcndbg does not call a {keyword} function"));
    }
    if attributes::has_keyword(&function.attributes.result, "inreg") {
        return Err("gcndbg does not model an inreg result".into());
    }
    if layout::size(&function.result) > MOST_BYTES {
        return Err(format!("its result is past the limit of {MOST_BYTES} bytes"));
    }
    for position in 0..function.parameters.len() {
        check_parameter(unit, function, convention, position).map_err(|why| format!("argument {position}: {why}"))?;
    }
    check_uses(function, convention, reach)
}

fn check_parameter(unit: &Unit, function: &Function, convention: Convention, position: usize) -> Result<(), String> {
    let own_attributes = &function.attributes.parameters[position];
    let has = |keyword| attributes::has_keyword(own_attributes, keyword);
    let ty = &function.parameters[position];
    let is_on_stack = *ty == Type::Pointer { address_space: PRIVATE };
    if let Some(keyword) = UNMODELLED_PARAMETER_ATTRIBUTES.into_iter().find(|keyword| has(keyword)) {
        return Err(format!("gcndbg does not model {keyword}"));
    }
    if let Some(keyword) = ["byval", "dead_on_return"].into_iter().find(|keyword| has(keyword) && !is_on_stack) {
        return Err(format!("gcndbg does not model {keyword} outside address space {PRIVATE}"));
    }
    if has("byval") && convention == Convention::Gfx {
        return Err("gcndbg does not model byval under amdgpu_gfx".into());
    }
    if has("inreg") && convention == Convention::C {
        if unit.release != CHECKED_RELEASE {
            return Err(format!("gcndbg does not model which SGPRs inreg gets in LLVM {}", unit.release));
        }
        if unit.optimized {
            return Err("which SGPRs inreg gets depends on the attributes that the middle end infers".into());
        }
    }
    let mut sizes = vec![layout::size(ty), attributes::align(own_attributes).unwrap_or(0)];
    if is_on_stack {
        sizes.extend(function.pointees[position].as_ref().map(layout::size));
        sizes.extend(attributes::dereferenceable(own_attributes));
    }
    if sizes.into_iter().any(|size| size > MOST_BYTES) {
        return Err(format!("its size or its alignment is past the limit of {MOST_BYTES} bytes"));
    }
    Ok(())
}

/// Fails if the function needs something that only a real kernel gives, or that it has promised not to need.
fn check_uses(function: &Function, convention: Convention, reach: &Reach) -> Result<(), String> {
    if let Some(variable) = reach.variables.iter().find(|variable| variable.address_space == LOCAL) {
        return Err(format!("it uses @{}, and only a kernel gives a variable its place in LDS", variable.name));
    }
    if let Some(intrinsic) = LDS_LAYOUT_READS.into_iter().find(|intrinsic| reach.has_intrinsic(intrinsic)) {
        return Err(format!("it uses {intrinsic}, and only a kernel lays out LDS"));
    }
    let read = IMPLICIT_ARGUMENTS.into_iter().filter(|input| reach.has_intrinsic(input.intrinsic));
    for ImplicitInput { intrinsic, waiver } in read {
        if convention == Convention::Gfx {
            return Err(format!("it uses {intrinsic}, and amdgpu_gfx passes no implicit arguments"));
        }
        if attributes::is_set(&function.attributes.function, waiver) {
            return Err(format!("it uses {intrinsic}, though it has the attribute {waiver}"));
        }
    }
    Ok(())
}
