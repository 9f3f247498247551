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

use crate::capi::{instructions, present};
use crate::tap;

const LDS: u32 = 3;
/// As `llvm.set.rounding` takes it.
const TO_NEAREST: u64 = 1;
const FAST_MATH_ATTRIBUTES: [&str; 4] =
    ["no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math", "unsafe-fp-math"];

/// Returns whether there was anything to rewrite.
///
/// # Safety
/// `function` must be a live function.
pub unsafe fn apply(rewrite: IrRewrite, function: LLVMValueRef) -> bool {
    let context = LLVMGetTypeContext(LLVMTypeOf(function));
    let editor = Editor { context, builder: LLVMCreateBuilderInContext(context) };
    let all: Vec<_> = instructions(function).collect();
    // A function that sets the mode itself need not be in the default one.
    if rewrite == IrRewrite::RestoreRounding && all.iter().any(|&each| calls(each, "llvm.set.rounding")) {
        return false;
    }
    let edits = [function].into_iter().chain(all).filter(|&value| editor.edit(rewrite, value)).count();
    LLVMDisposeBuilder(editor.builder);
    edits > 0
}

struct Editor {
    context: LLVMContextRef,
    builder: LLVMBuilderRef,
}

impl Editor {
    /// `value` is the function or one of its instructions.
    unsafe fn edit(&self, rewrite: IrRewrite, value: LLVMValueRef) -> bool {
        let is_instruction = !LLVMIsAInstruction(value).is_null();
        let is_float = is_instruction && LLVMCanValueUseFastMathFlags(value) != 0;
        match rewrite {
            IrRewrite::StripRange => !LLVMIsALoadInst(value).is_null() && self.strip_metadata(value, "range"),
            IrRewrite::StripRangeAttributes if is_instruction => {
                !LLVMIsACallInst(value).is_null()
                    && self.strip_metadata(value, "range") | strip_attribute(value, "range")
            }
            // An intrinsic's own range is a fact about the hardware, and no promise of the program's.
            IrRewrite::StripRangeAttributes => LLVMGetIntrinsicID(value) == 0 && strip_attribute(value, "range"),
            IrRewrite::StripNoundef => {
                (is_instruction && self.strip_metadata(value, "noundef")) | strip_attribute(value, "noundef")
            }
            IrRewrite::StripWrapFlags => is_instruction && !is_float && drop_flags(value),
            IrRewrite::StripFastMath if is_instruction => {
                (is_float && drop_flags(value)) | strip_attribute(value, "nofpclass")
            }
            IrRewrite::StripFastMath => {
                let strip = |key: &&&str| {
                    let name = key.as_ptr().cast();
                    let length = key.len() as u32;
                    let had = !LLVMGetStringAttributeAtIndex(value, LLVMAttributeFunctionIndex, name, length).is_null();
                    LLVMRemoveStringAttributeAtIndex(value, LLVMAttributeFunctionIndex, name, length);
                    had
                };
                (FAST_MATH_ATTRIBUTES.iter().filter(strip).count() > 0) | strip_attribute(value, "nofpclass")
            }
            IrRewrite::MaskHalfBits => self.mask_half_bits(value).is_some(),
            IrRewrite::VolatileLds => lds_address(value).inspect(|_| LLVMSetVolatile(value, 1)).is_some(),
            IrRewrite::HideLdsAddresses => lds_address(value)
                .inspect(|&operand| {
                    LLVMPositionBuilderBefore(self.builder, value);
                    LLVMSetOperand(value, operand, self.hide(LLVMGetOperand(value, operand), false));
                })
                .is_some(),
            IrRewrite::RestoreRounding => calls(value, "llvm.fptrunc.round") && self.restore_rounding(value),
            IrRewrite::SplitCompareExtensions => self.split_compare_extension(value).is_some(),
        }
    }

    unsafe fn strip_metadata(&self, instruction: LLVMValueRef, name: &str) -> bool {
        let kind = LLVMGetMDKindIDInContext(self.context, name.as_ptr().cast(), name.len() as u32);
        present(LLVMGetMetadata(instruction, kind))
            .inspect(|_| LLVMSetMetadata(instruction, kind, std::ptr::null_mut()))
            .is_some()
    }

    /// LLVM would fold a plain mask away, since it believes that the bits are zero already.
    unsafe fn mask_half_bits(&self, value: LLVMValueRef) -> Option<()> {
        let bits = LLVMGetOperand(present(LLVMIsAZExtInst(value))?, 0);
        let source = LLVMTypeOf(LLVMGetOperand(present(LLVMIsABitCastInst(bits))?, 0));
        (LLVMGetTypeKind(source) == LLVMTypeKind::LLVMHalfTypeKind
            && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMTypeKind::LLVMIntegerTypeKind)
            .then(|| {
                LLVMPositionBuilderBefore(self.builder, value);
                let word = LLVMInt32TypeInContext(self.context);
                let hidden = self.hide(LLVMBuildZExt(self.builder, bits, word, NO_NAME), false);
                let masked = LLVMBuildAnd(self.builder, hidden, LLVMConstInt(word, 0xffff, 0), NO_NAME);
                LLVMReplaceAllUsesWith(value, LLVMBuildIntCast2(self.builder, masked, LLVMTypeOf(value), 0, NO_NAME));
            })
    }

    unsafe fn restore_rounding(&self, call: LLVMValueRef) -> bool {
        let word = LLVMInt32TypeInContext(self.context);
        LLVMPositionBuilderBefore(self.builder, LLVMGetNextInstruction(call));
        // The conversion has no side effect, so only a use that has one keeps it in front of the new call.
        let ty = LLVMTypeOf(call);
        let is_vector = LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMVectorTypeKind;
        for lane in 0..if is_vector { LLVMGetVectorSize(ty) } else { 1 } {
            let lane = LLVMConstInt(word, lane.into(), 0);
            self.hide(if is_vector { LLVMBuildExtractElement(self.builder, call, lane, NO_NAME) } else { call }, true);
        }
        let name = "llvm.set.rounding";
        let module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
        let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
        let setter = LLVMGetIntrinsicDeclaration(module, id, std::ptr::null_mut(), 0);
        LLVMBuildCall2(
            self.builder,
            LLVMGlobalGetValueType(setter),
            setter,
            &mut LLVMConstInt(word, TO_NEAREST, 0),
            1,
            NO_NAME,
        );
        true
    }

    /// Negates each lane's 0 or 1, which leaves no extension of a vector compare to combine.
    unsafe fn split_compare_extension(&self, value: LLVMValueRef) -> Option<()> {
        let compare = present(LLVMIsACmpInst(LLVMGetOperand(present(LLVMIsASExtInst(value))?, 0)))?;
        let ty = LLVMTypeOf(value);
        let word = LLVMInt32TypeInContext(self.context);
        (LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMVectorTypeKind).then(|| {
            LLVMPositionBuilderBefore(self.builder, value);
            let lanes = (0..LLVMGetVectorSize(ty)).map(|lane| LLVMConstInt(word, lane.into(), 0));
            let built = lanes.fold(LLVMGetPoison(ty), |built, lane| {
                let bit = LLVMBuildZExt(
                    self.builder,
                    LLVMBuildExtractElement(self.builder, compare, lane, NO_NAME),
                    word,
                    NO_NAME,
                );
                let mask = LLVMBuildNeg(self.builder, self.hide(bit, false), NO_NAME);
                let element = LLVMBuildIntCast2(self.builder, mask, LLVMGetElementType(ty), 1, NO_NAME);
                LLVMBuildInsertElement(self.builder, built, element, lane, NO_NAME)
            });
            LLVMReplaceAllUsesWith(value, built);
        })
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

const NO_NAME: *const std::ffi::c_char = c"".as_ptr();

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
    (0..=count).filter(|&index| !get(value, index, kind).is_null()).map(|index| remove(value, index, kind)).count() > 0
}

/// The position of the address among the operands of an access to LDS.
unsafe fn lds_address(value: LLVMValueRef) -> Option<u32> {
    let operand = match LLVMGetInstructionOpcode(present(LLVMIsAInstruction(value))?) {
        LLVMOpcode::LLVMLoad | LLVMOpcode::LLVMAtomicRMW | LLVMOpcode::LLVMAtomicCmpXchg => 0,
        LLVMOpcode::LLVMStore => 1,
        _ => return None,
    };
    (LLVMGetPointerAddressSpace(LLVMTypeOf(LLVMGetOperand(value, operand))) == LDS).then_some(operand)
}

unsafe fn calls(value: LLVMValueRef, intrinsic: &str) -> bool {
    let callee = present(LLVMIsACallInst(value)).and_then(|call| present(LLVMIsAFunction(LLVMGetCalledValue(call))));
    callee.is_some_and(|callee| tap::intrinsic_name(callee.cast()) == intrinsic)
}
