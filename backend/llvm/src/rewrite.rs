//! The workarounds that edit the IR, for faults that LLVM has no switch against.
//!
//! Every `unsafe` here has the same grounds: the function is alive, each accessor is called only on the kind of value
//! that the code has just checked for, and no instruction is deleted.

#![allow(unsafe_code, reason = "LLVM's C API")]
#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line is a call to it, on the grounds above")]

use gcndbg_passes::IrRewrite;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBuilderRef, LLVMContextRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMInlineAsmDialect, LLVMOpcode, LLVMTypeKind};

use crate::capi::{LDS_ADDRESS_SPACE, address_space, calls, instructions, present};
use crate::tap;

const NO_NAME: *const std::ffi::c_char = c"".as_ptr();
const SET_ROUNDING: &str = "llvm.set.rounding";
/// As `llvm.set.rounding` takes it.
const TO_NEAREST: u64 = 1;
const FAST_MATH_ATTRIBUTES: [&str; 4] =
    ["no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math", "unsafe-fp-math"];

/// Returns whether there was anything to rewrite.
///
/// # Safety
/// `function` must be a live function.
pub unsafe fn apply(rewrite: IrRewrite, function: LLVMValueRef) -> bool {
    let all: Vec<_> = instructions(function).collect();
    // A function that sets the mode itself need not be in the default one.
    if rewrite == IrRewrite::RestoreRounding && all.iter().any(|&each| calls(each, SET_ROUNDING)) {
        return false;
    }
    let context = LLVMGetTypeContext(LLVMTypeOf(function));
    let editor = Editor { context, builder: LLVMCreateBuilderInContext(context) };
    let mut changed = edit_attributes(rewrite, function);
    for instruction in all {
        changed |= editor.edit(rewrite, instruction);
    }
    LLVMDisposeBuilder(editor.builder);
    changed
}

/// Rewrites what the function itself promises. Returns whether that was anything.
unsafe fn edit_attributes(rewrite: IrRewrite, function: LLVMValueRef) -> bool {
    match rewrite {
        // An intrinsic's own range is a fact about the hardware, and no promise of the program's.
        IrRewrite::StripRangeAttributes => LLVMGetIntrinsicID(function) == 0 && strip_attribute(function, "range"),
        IrRewrite::StripNoundef => strip_attribute(function, "noundef"),
        IrRewrite::StripFastMath => {
            let mut changed = strip_attribute(function, "nofpclass");
            for key in FAST_MATH_ATTRIBUTES {
                changed |= strip_string_attribute(function, key);
            }
            changed
        }
        _ => false,
    }
}

struct Editor {
    context: LLVMContextRef,
    builder: LLVMBuilderRef,
}

impl Editor {
    /// Returns whether the instruction had anything to rewrite.
    unsafe fn edit(&self, rewrite: IrRewrite, instruction: LLVMValueRef) -> bool {
        let is_float = LLVMCanValueUseFastMathFlags(instruction) != 0;
        match rewrite {
            IrRewrite::StripRange => {
                !LLVMIsALoadInst(instruction).is_null() && self.strip_metadata(instruction, "range")
            }
            IrRewrite::StripRangeAttributes => {
                !LLVMIsACallInst(instruction).is_null() && self.strip_promise(instruction, "range")
            }
            IrRewrite::StripNoundef => self.strip_promise(instruction, "noundef"),
            IrRewrite::StripWrapFlags => !is_float && drop_flags(instruction),
            IrRewrite::StripFastMath => {
                let had_flags = is_float && drop_flags(instruction);
                let had_attribute = strip_attribute(instruction, "nofpclass");
                had_flags || had_attribute
            }
            IrRewrite::MaskHalfBits => self.mask_half_bits(instruction).is_some(),
            IrRewrite::VolatileLds => make_lds_access_volatile(instruction).is_some(),
            IrRewrite::HideLdsAddresses => self.hide_lds_address(instruction).is_some(),
            IrRewrite::RestoreRounding => self.restore_rounding(instruction).is_some(),
            IrRewrite::SplitCompareExtensions => self.split_compare_extension(instruction).is_some(),
        }
    }

    /// Strips both the metadata and the attributes of this name.
    unsafe fn strip_promise(&self, instruction: LLVMValueRef, name: &str) -> bool {
        let had_metadata = self.strip_metadata(instruction, name);
        let had_attribute = strip_attribute(instruction, name);
        had_metadata || had_attribute
    }

    unsafe fn strip_metadata(&self, instruction: LLVMValueRef, name: &str) -> bool {
        let kind = LLVMGetMDKindIDInContext(self.context, name.as_ptr().cast(), name.len() as u32);
        if LLVMGetMetadata(instruction, kind).is_null() {
            return false;
        }
        LLVMSetMetadata(instruction, kind, std::ptr::null_mut());
        true
    }

    /// Masks the `zext` of a half's bits. LLVM would fold a plain mask away, since it believes that the high bits are
    /// zero already.
    unsafe fn mask_half_bits(&self, value: LLVMValueRef) -> Option<()> {
        let bits = LLVMGetOperand(present(LLVMIsAZExtInst(value))?, 0);
        let source = LLVMTypeOf(LLVMGetOperand(present(LLVMIsABitCastInst(bits))?, 0));
        if LLVMGetTypeKind(source) != LLVMTypeKind::LLVMHalfTypeKind
            || LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMTypeKind::LLVMIntegerTypeKind
        {
            return None;
        }
        LLVMPositionBuilderBefore(self.builder, value);
        let word = LLVMInt32TypeInContext(self.context);
        let hidden = self.hide(LLVMBuildZExt(self.builder, bits, word, NO_NAME), false);
        let masked = LLVMBuildAnd(self.builder, hidden, LLVMConstInt(word, 0xffff, 0), NO_NAME);
        LLVMReplaceAllUsesWith(value, LLVMBuildIntCast2(self.builder, masked, LLVMTypeOf(value), 0, NO_NAME));
        Some(())
    }

    unsafe fn hide_lds_address(&self, access: LLVMValueRef) -> Option<()> {
        let operand = lds_address(access)?;
        LLVMPositionBuilderBefore(self.builder, access);
        LLVMSetOperand(access, operand, self.hide(LLVMGetOperand(access, operand), false));
        Some(())
    }

    /// Sets the default rounding mode again after an `llvm.fptrunc.round`.
    unsafe fn restore_rounding(&self, call: LLVMValueRef) -> Option<()> {
        if !calls(call, "llvm.fptrunc.round") {
            return None;
        }
        let word = LLVMInt32TypeInContext(self.context);
        LLVMPositionBuilderBefore(self.builder, LLVMGetNextInstruction(call));
        // The conversion has no side effect, so only a use that has one keeps it in front of the new call.
        let ty = LLVMTypeOf(call);
        if LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMVectorTypeKind {
            for index in 0..LLVMGetVectorSize(ty) {
                let index = LLVMConstInt(word, index.into(), 0);
                self.hide(LLVMBuildExtractElement(self.builder, call, index, NO_NAME), true);
            }
        } else {
            self.hide(call, true);
        }
        let module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
        let id = LLVMLookupIntrinsicID(SET_ROUNDING.as_ptr().cast(), SET_ROUNDING.len());
        let setter = LLVMGetIntrinsicDeclaration(module, id, std::ptr::null_mut(), 0);
        let mut mode = LLVMConstInt(word, TO_NEAREST, 0);
        LLVMBuildCall2(self.builder, LLVMGlobalGetValueType(setter), setter, &mut mode, 1, NO_NAME);
        Some(())
    }

    /// Negates each element's 0 or 1, which leaves no extension of a vector compare to combine.
    unsafe fn split_compare_extension(&self, value: LLVMValueRef) -> Option<()> {
        let compare = present(LLVMIsACmpInst(LLVMGetOperand(present(LLVMIsASExtInst(value))?, 0)))?;
        let ty = LLVMTypeOf(value);
        if LLVMGetTypeKind(ty) != LLVMTypeKind::LLVMVectorTypeKind {
            return None;
        }
        LLVMPositionBuilderBefore(self.builder, value);
        let word = LLVMInt32TypeInContext(self.context);
        let mut built = LLVMGetPoison(ty);
        for index in 0..LLVMGetVectorSize(ty) {
            let index = LLVMConstInt(word, index.into(), 0);
            let result = LLVMBuildExtractElement(self.builder, compare, index, NO_NAME);
            let bit = LLVMBuildZExt(self.builder, result, word, NO_NAME);
            let mask = LLVMBuildNeg(self.builder, self.hide(bit, false), NO_NAME);
            let element = LLVMBuildIntCast2(self.builder, mask, LLVMGetElementType(ty), 1, NO_NAME);
            built = LLVMBuildInsertElement(self.builder, built, element, index, NO_NAME);
        }
        LLVMReplaceAllUsesWith(value, built);
        Some(())
    }

    /// Passes a value through empty inline assembly, behind which LLVM knows nothing of it.
    unsafe fn hide(&self, mut value: LLVMValueRef, has_side_effect: bool) -> LLVMValueRef {
        let mut ty = LLVMTypeOf(value);
        let constraints = "=v,0";
        let signature = LLVMFunctionType(ty, &mut ty, 1, 0);
        let text = constraints.as_ptr().cast();
        let length = constraints.len();
        let dialect = LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        let assembly = LLVMGetInlineAsm(signature, NO_NAME, 0, text, length, has_side_effect.into(), 0, dialect, 0);
        LLVMBuildCall2(self.builder, signature, assembly, &mut value, 1, NO_NAME)
    }
}

unsafe fn drop_flags(instruction: LLVMValueRef) -> bool {
    let had_flags = !tap::operation_words(instruction.cast()).flags.is_empty();
    tap::drop_flags(instruction.cast());
    had_flags
}

/// From the result and the parameters of a function or a call.
unsafe fn strip_attribute(value: LLVMValueRef, name: &str) -> bool {
    let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
    let (count, get, remove): (_, unsafe extern "C" fn(_, _, _) -> _, unsafe extern "C" fn(_, _, _)) = match value {
        _ if !LLVMIsAFunction(value).is_null() => {
            (LLVMCountParams(value), LLVMGetEnumAttributeAtIndex, LLVMRemoveEnumAttributeAtIndex)
        }
        _ if !LLVMIsACallInst(value).is_null() => {
            (LLVMGetNumArgOperands(value), LLVMGetCallSiteEnumAttribute, LLVMRemoveCallSiteEnumAttribute)
        }
        _ => return false,
    };
    let mut changed = false;
    // Index 0 is the result's.
    for index in 0..=count {
        if !get(value, index, kind).is_null() {
            remove(value, index, kind);
            changed = true;
        }
    }
    changed
}

unsafe fn strip_string_attribute(function: LLVMValueRef, key: &str) -> bool {
    let name = key.as_ptr().cast();
    let length = key.len() as u32;
    let had = !LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, length).is_null();
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, length);
    had
}

unsafe fn make_lds_access_volatile(access: LLVMValueRef) -> Option<()> {
    lds_address(access)?;
    LLVMSetVolatile(access, 1);
    Some(())
}

/// The position of the address among the operands of an access to LDS.
unsafe fn lds_address(instruction: LLVMValueRef) -> Option<u32> {
    let operand = match LLVMGetInstructionOpcode(instruction) {
        LLVMOpcode::LLVMLoad | LLVMOpcode::LLVMAtomicRMW | LLVMOpcode::LLVMAtomicCmpXchg => 0,
        LLVMOpcode::LLVMStore => 1,
        _ => return None,
    };
    (address_space(LLVMGetOperand(instruction, operand)) == LDS_ADDRESS_SPACE).then_some(operand)
}
