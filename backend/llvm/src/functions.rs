//! A module's functions and their string attributes.

use gcndbg_passes::ir::KERNEL_CONVENTIONS;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::FunctionValue;

pub fn definitions<'context>(module: &Module<'context>) -> impl Iterator<Item = FunctionValue<'context>> {
    module.get_functions().filter(|function| function.get_first_basic_block().is_some())
}

pub fn is_kernel(function: &FunctionValue) -> bool {
    KERNEL_CONVENTIONS.contains(&function.get_call_conventions())
}

/// The value of a string attribute. Nothing if it is absent or empty.
pub fn attribute(function: FunctionValue, key: &str) -> Option<String> {
    let attribute = function.get_string_attribute(AttributeLoc::Function, key)?;
    Some(attribute.get_string_value().to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

pub fn set_attribute(module: &Module, function: FunctionValue, key: &str, value: &str) {
    function.add_attribute(AttributeLoc::Function, module.get_context().create_string_attribute(key, value));
}

/// Appends to the function's `target-features`, in which the last word on a feature holds.
pub fn add_feature(module: &Module, function: FunctionValue, feature: &str) {
    let all = attribute(function, "target-features").map_or(feature.into(), |own| format!("{own},{feature}"));
    set_attribute(module, function, "target-features", &all);
}
