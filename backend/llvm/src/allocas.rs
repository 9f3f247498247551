//! What a module's allocas say of its front end.
//!
//! Every `unsafe` here has the same grounds: the module is alive, each accessor is called only on the kind of value that the
//! code has just checked for, and an instruction is erased only once nothing uses it.

#![allow(unsafe_code, reason = "LLVM's C API")]
#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line is a call to it, on the grounds above")]

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::module::Module;

use crate::capi::{FLAT_ADDRESS_SPACE, address_space, calls, functions, instructions, name_of, present, users};

/// Turns each alloca in the flat address space into a private one with a cast, as clang writes them. A front end that sets
/// no data layout, such as tinygrad, leaves them flat, which the verifier rejects. Returns whether there were any.
pub fn move_to_private(module: &Module) -> bool {
    // SAFETY: See the top of the file.
    unsafe {
        let all = functions(module.as_mut_ptr()).flat_map(|function| allocas(function));
        let flat: Vec<_> = all.filter(|&alloca| address_space(alloca) == FLAT_ADDRESS_SPACE).collect();
        for &alloca in &flat {
            replace(alloca);
        }
        !flat.is_empty()
    }
}

unsafe fn allocas(function: LLVMValueRef) -> impl Iterator<Item = LLVMValueRef> {
    instructions(function).filter_map(|instruction| present(LLVMIsAAllocaInst(instruction)))
}

unsafe fn replace(alloca: LLVMValueRef) {
    // A lifetime marker takes only an alloca itself, and without one the memory just lives longer.
    let markers: Vec<_> = users(alloca).filter(|&user| is_lifetime_marker(user)).collect();
    for marker in markers {
        LLVMInstructionEraseFromParent(marker);
    }
    let builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(alloca)));
    LLVMPositionBuilderBefore(builder, alloca);
    // With a name, it leaves the numbers of the other values as they are.
    let private =
        LLVMBuildArrayAlloca(builder, LLVMGetAllocatedType(alloca), LLVMGetOperand(alloca, 0), c"private".as_ptr());
    LLVMSetAlignment(private, LLVMGetAlignment(alloca));
    let cast = LLVMBuildAddrSpaceCast(builder, private, LLVMTypeOf(alloca), c"".as_ptr());
    LLVMDisposeBuilder(builder);
    let name = name_of(alloca);
    LLVMReplaceAllUsesWith(alloca, cast);
    LLVMInstructionEraseFromParent(alloca);
    LLVMSetValueName2(cast, name.as_ptr().cast(), name.len());
}

/// Whether a function that may be optimized keeps a scalar in memory, which any middle end would have put in a register.
pub fn await_promotion(module: &Module) -> bool {
    // SAFETY: See the top of the file.
    unsafe {
        let optnone = LLVMGetEnumAttributeKindForName(c"optnone".as_ptr(), "optnone".len());
        let may_be_optimized = |&function: &LLVMValueRef| {
            LLVMGetEnumAttributeAtIndex(function, inkwell::llvm_sys::LLVMAttributeFunctionIndex, optnone).is_null()
        };
        let mut all = functions(module.as_mut_ptr()).filter(may_be_optimized).flat_map(|function| allocas(function));
        all.any(|alloca| users(alloca).next().is_some() && is_only_accessed(alloca))
    }
}

unsafe fn is_only_accessed(pointer: LLVMValueRef) -> bool {
    users(pointer).all(|user| {
        if !LLVMIsAAddrSpaceCastInst(user).is_null() {
            return is_only_accessed(user);
        }
        let is_stored_to = !LLVMIsAStoreInst(user).is_null() && LLVMGetOperand(user, 0) != pointer;
        let is_access = is_stored_to || !LLVMIsALoadInst(user).is_null();
        (is_access && LLVMGetVolatile(user) == 0) || is_lifetime_marker(user)
    })
}

unsafe fn is_lifetime_marker(instruction: LLVMValueRef) -> bool {
    calls(instruction, "llvm.lifetime.start") || calls(instruction, "llvm.lifetime.end")
}
