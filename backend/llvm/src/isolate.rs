//! Takes all kernels but some out of a module, where that leaves their code as it is.
//!
//! The backend compiles each function by itself, and nothing calls a kernel. The exception is LDS that a function uses,
//! which is laid out for all kernels together.

#![allow(unsafe_code, reason = "LLVM's C API")]

use gcndbg_passes::ir::KERNEL_CONVENTIONS;
use gcndbg_passes::names;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::module::Module;
use inkwell::values::AsValueRef;

use crate::capi::{LDS_ADDRESS_SPACE, address_space, list, name_of, present, users};
use crate::functions::{definitions, is_kernel};

/// Keeps the kernels that `wanted` names. Returns whether any other has been removed.
pub fn kernels(module: &Module, wanted: &str) -> bool {
    let all: Vec<_> = definitions(module).filter(is_kernel).collect();
    // SAFETY: Each function is the module's.
    let all_names: Vec<_> = all.iter().map(|kernel| unsafe { name_of(kernel.as_value_ref()) }).collect();
    let Ok(kept) = names::select(&all_names.iter().map(|name| name.as_str()).collect::<Vec<_>>(), wanted) else {
        return false;
    };
    // SAFETY: Each variable is the module's. Only functions that nothing uses are deleted, each once.
    unsafe {
        let variables = list(LLVMGetFirstGlobal(module.as_mut_ptr()), LLVMGetNextGlobal);
        let mut in_lds = variables.filter(|&variable| address_space(variable) == LDS_ADDRESS_SPACE);
        if in_lds.any(|variable| is_used_outside_kernels(variable)) {
            return false;
        }
        let others = all.iter().enumerate().filter(|(position, _)| !kept.contains(position));
        let unused =
            others.map(|(_, kernel)| kernel.as_value_ref()).filter(|&kernel| LLVMGetFirstUse(kernel).is_null());
        let unused: Vec<_> = unused.collect();
        unused.iter().for_each(|&kernel| LLVMDeleteFunction(kernel));
        !unused.is_empty()
    }
}

/// Whether a function that is no kernel, or a variable's initializer, has this constant in it.
unsafe fn is_used_outside_kernels(constant: LLVMValueRef) -> bool {
    // SAFETY: The constant is alive, and so is each of its users.
    unsafe {
        users(constant).any(|user| match present(LLVMIsAInstruction(user)) {
            Some(instruction) => {
                let function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
                !KERNEL_CONVENTIONS.contains(&LLVMGetFunctionCallConv(function))
            }
            None => !LLVMIsAGlobalValue(user).is_null() || is_used_outside_kernels(user),
        })
    }
}
