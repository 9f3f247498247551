//! Walks over what LLVM's C API hands out. inkwell's own value types panic on kinds that they do not know, so reading and
//! rewriting IR use the layer beneath them.
//!
//! Each function needs a live object of the kind that its parameter names.

#![allow(unsafe_code, reason = "LLVM's C API")]
#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line is a call to it, on the grounds above")]

use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use crate::tap;

pub const FLAT_ADDRESS_SPACE: u32 = 0;
pub const LDS_ADDRESS_SPACE: u32 = 3;

pub unsafe fn functions(module: LLVMModuleRef) -> impl Iterator<Item = LLVMValueRef> {
    list(LLVMGetFirstFunction(module), LLVMGetNextFunction)
}

pub unsafe fn instructions(function: LLVMValueRef) -> impl Iterator<Item = LLVMValueRef> {
    list(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock)
        .flat_map(|block| list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction))
}

pub unsafe fn operands(user: LLVMValueRef) -> impl Iterator<Item = LLVMValueRef> {
    (0..LLVMGetNumOperands(user) as u32).map(move |index| LLVMGetOperand(user, index))
}

pub unsafe fn users(value: LLVMValueRef) -> impl Iterator<Item = LLVMValueRef> {
    list(LLVMGetFirstUse(value), LLVMGetNextUse).map(|each| LLVMGetUser(each))
}

pub unsafe fn address_space(pointer: LLVMValueRef) -> u32 {
    LLVMGetPointerAddressSpace(LLVMTypeOf(pointer))
}

/// Whether a value is a call of this intrinsic, whose name is given without the types that it is overloaded on.
pub unsafe fn calls(value: LLVMValueRef, intrinsic: &str) -> bool {
    let callee = present(LLVMIsACallInst(value)).and_then(|call| present(LLVMIsAFunction(LLVMGetCalledValue(call))));
    callee.is_some_and(|callee| tap::intrinsic_name(callee.cast()) == intrinsic)
}

pub unsafe fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    successors(present(first), move |&each| present(next(each)))
}

pub fn present<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

pub unsafe fn name_of(value: LLVMValueRef) -> gcndbg_passes::Name {
    let mut length = 0;
    let start = LLVMGetValueName2(value, &mut length);
    gcndbg_passes::Name::from_utf8_lossy(if length == 0 {
        &[]
    } else {
        std::slice::from_raw_parts(start.cast(), length)
    })
}
