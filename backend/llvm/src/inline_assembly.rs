//! The assembly that a module holds as text.

#![allow(unsafe_code, reason = "LLVM's C API")]

use inkwell::llvm_sys::core::*;
use inkwell::module::Module;

use crate::capi::{functions, instructions, operands, present};

/// That of the module and then that of each call, on lines of their own.
pub fn all_in(module: &Module) -> Vec<u8> {
    let mut text = Vec::new();
    // SAFETY: The module is alive, and each accessor returns a pointer to as many bytes as it says.
    unsafe {
        let mut add = |start: *const std::ffi::c_char, length: usize| {
            text.extend_from_slice(std::slice::from_raw_parts(start.cast::<u8>(), length));
            text.push(b'\n');
        };
        let mut length = 0;
        let start = LLVMGetModuleInlineAsm(module.as_mut_ptr(), &mut length);
        add(start, length);
        let all = functions(module.as_mut_ptr()).flat_map(|function| instructions(function));
        for operand in all.flat_map(|instruction| operands(instruction)) {
            if let Some(assembly) = present(LLVMIsAInlineAsm(operand)) {
                let start = LLVMGetInlineAsmAsmString(assembly, &mut length);
                add(start, length);
            }
        }
    }
    text
}
