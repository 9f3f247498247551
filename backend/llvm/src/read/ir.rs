//! IR, through LLVM's C API.
//!
//! Every `unsafe` here has the same grounds: the module is alive and unchanged while it is read, and each accessor is
//! called only on the kind of value that the code has just checked for.

#![allow(unsafe_code, reason = "LLVM's C API")]
#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line is a call to it, on the grounds above")]

use std::ffi::{CStr, c_char};

use gcndbg_driver::protocol::Conclusion;
use gcndbg_passes::ir::{
    AtomicOrdering, Attributes, Block, Detail, Function, Global, Instruction, KERNEL_CONVENTIONS, Linkage, Metadata,
    Module, Opcode, Predicate, RmwOp, Type, Value,
};
use gcndbg_passes::{Failure, FailureKind, Flags, Name};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::*;
use rustc_hash::FxHashMap;

use super::{optional, words};
use crate::capi::{self, list, name_of, operands, present};
use crate::releases::new_intrinsic;
use crate::{process, tap};

/// The time to lay a type out grows with the square of its depth.
const MOST_NESTING: usize = 256;

/// With a kernel's name, the other kernels are left out.
pub fn module(module: LLVMModuleRef, kernel: Option<&str>) -> Module {
    // SAFETY: See the top of the file.
    unsafe {
        let reader = Reader::default();
        let global = |variable| Global {
            name: global_name(variable),
            address_space: capi::address_space(variable),
            value_type: type_of(LLVMGlobalGetValueType(variable)),
            align: LLVMGetAlignment(variable),
            constant: LLVMIsGlobalConstant(variable) != 0,
            internal: linkage(variable) == Linkage::Local,
            externally_initialized: LLVMIsExternallyInitialized(variable) != 0,
            initializer: initializer(variable).map(|value| reader.value(value)),
        };
        Module {
            data_layout: CStr::from_ptr(LLVMGetDataLayoutStr(module)).to_string_lossy().into_owned(),
            globals: list(LLVMGetFirstGlobal(module), LLVMGetNextGlobal).map(global).collect(),
            functions: capi::functions(module)
                .filter(|&each| kernel.is_none_or(|name| !is_other_kernel(each, name)))
                .map(|each| function(each))
                .collect(),
        }
    }
}

unsafe fn linkage(global: LLVMValueRef) -> Linkage {
    use LLVMLinkage::*;
    match LLVMGetLinkage(global) {
        LLVMInternalLinkage | LLVMPrivateLinkage => Linkage::Local,
        LLVMLinkOnceAnyLinkage | LLVMLinkOnceODRLinkage | LLVMAvailableExternallyLinkage => Linkage::Discardable,
        _ => Linkage::Kept,
    }
}

/// An `available_externally` variable that can change is defined elsewhere, so its initializer tells nothing of it.
unsafe fn initializer(variable: LLVMValueRef) -> Option<LLVMValueRef> {
    let is_elsewhere = LLVMGetLinkage(variable) == LLVMLinkage::LLVMAvailableExternallyLinkage;
    present(LLVMGetInitializer(variable)).filter(|_| !is_elsewhere || LLVMIsGlobalConstant(variable) != 0)
}

unsafe fn is_other_kernel(function: LLVMValueRef, name: &str) -> bool {
    KERNEL_CONVENTIONS.contains(&LLVMGetFunctionCallConv(function)) && global_name(function) != name
}

unsafe fn function(function: LLVMValueRef) -> Function {
    let blocks = || list(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock);
    let instructions = |block| list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction);
    let parameters: Vec<_> = list(LLVMGetFirstParam(function), LLVMGetNextParam).collect();
    let mut reader = Reader::default();
    reader.locals.extend(parameters.iter().copied().zip((0..).map(Value::Argument)));
    reader.locals.extend(blocks().map(|block| LLVMBasicBlockAsValue(block)).zip((0..).map(Value::Block)));
    reader.locals.extend(capi::instructions(function).zip((0..).map(Value::Instruction)));
    let block = |block| Block {
        name: name_of(LLVMBasicBlockAsValue(block)),
        instructions: instructions(block).map(|instruction| reader.instruction(instruction)).collect(),
    };
    let pointee = |index| {
        let kinds =
            ["byref", "byval", "sret"].map(|name| LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        let attribute = kinds.into_iter().find_map(|kind| present(LLVMGetEnumAttributeAtIndex(function, index, kind)));
        attribute.map(|attribute| type_of(LLVMGetTypeAttributeValue(attribute)))
    };
    Function {
        name: global_name(function),
        intrinsic: optional(tap::intrinsic_name(function.cast()))
            .or_else(|| new_intrinsic(&name_of(function)).map(Name::from)),
        pointees: (1..=parameters.len() as u32).map(pointee).collect(),
        metadata: reader.metadata(function, LLVMGlobalCopyAllMetadata),
        calling_convention: LLVMGetFunctionCallConv(function),
        linkage: linkage(function),
        attributes: attributes(function, parameters.len() as u32),
        result: type_of(LLVMGetReturnType(LLVMGlobalGetValueType(function))),
        parameters: parameters.iter().map(|&parameter| type_of(LLVMTypeOf(parameter))).collect(),
        is_variadic: LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)) != 0,
        blocks: blocks().map(block).collect(),
    }
}

#[derive(Default)]
struct Reader {
    locals: FxHashMap<LLVMValueRef, Value>,
}

impl Reader {
    unsafe fn instruction(&self, value: LLVMValueRef) -> Instruction {
        Instruction {
            metadata: self.metadata(value, LLVMInstructionGetAllMetadataOtherThanDebugLoc),
            origin: optional(tap::origin_of(value.cast())),
            ..self.operation(value, LLVMGetInstructionOpcode(value))
        }
    }

    unsafe fn metadata(
        &self,
        value: LLVMValueRef,
        copy_all: unsafe extern "C" fn(LLVMValueRef, *mut usize) -> *mut prelude::LLVMValueMetadataEntry,
    ) -> Metadata {
        let mut count = 0;
        let entries = copy_all(value, &mut count);
        let context = LLVMGetTypeContext(LLVMTypeOf(value));
        let attachment = |index| {
            let node = LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, index));
            let constants = operands(node).filter(|&operand| !operand.is_null() && LLVMIsConstant(operand) != 0);
            let kind = tap::metadata_kind(value.cast(), LLVMValueMetadataEntriesGetKind(entries, index));
            (kind.into(), constants.map(|constant| self.value(constant)).collect())
        };
        let metadata = (0..count as u32).map(attachment).collect();
        LLVMDisposeValueMetadataEntries(entries);
        metadata
    }

    /// What an instruction and a constant expression have in common.
    unsafe fn operation(&self, value: LLVMValueRef, opcode: LLVMOpcode) -> Instruction {
        let words = tap::operation_words(value.cast());
        Instruction {
            opcode: Opcode::named(&words.opcode).unwrap_or(Opcode::Unknown),
            result: type_of(LLVMTypeOf(value)),
            operands: operands(value).map(|operand| self.value(operand)).collect(),
            flags: words.flags.split_whitespace().flat_map(flag).collect(),
            detail: self.detail(value, opcode, &words),
            metadata: Vec::new(),
            origin: None,
        }
    }

    unsafe fn detail(&self, value: LLVMValueRef, opcode: LLVMOpcode, words: &tap::OperationWords) -> Detail {
        use LLVMOpcode::*;
        let memory = |align, volatile| Detail::Memory {
            align,
            volatile,
            ordering: AtomicOrdering::named(&words.ordering),
            scope: words.scope.as_str().into(),
            synchronizes: words.synchronizes.iter().map(Into::into).collect(),
            operation: RmwOp::named(&words.variant),
        };
        match opcode {
            LLVMICmp | LLVMFCmp => Predicate::named(&words.variant).map_or(Detail::None, Detail::Predicate),
            LLVMAlloca => {
                Detail::Alloca { allocated: type_of(LLVMGetAllocatedType(value)), align: LLVMGetAlignment(value) }
            }
            LLVMFence => memory(0, false),
            LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg => {
                memory(LLVMGetAlignment(value), LLVMGetVolatile(value) != 0)
            }
            LLVMGetElementPtr => Detail::ElementPointer { source: type_of(LLVMGetGEPSourceElementType(value)) },
            LLVMPHI => {
                let from = (0..LLVMCountIncoming(value))
                    .map(|index| LLVMBasicBlockAsValue(LLVMGetIncomingBlock(value, index)));
                Detail::Incoming(from.map(|block| self.value(block)).collect())
            }
            LLVMSwitch => Detail::Cases(
                (1..LLVMGetNumSuccessors(value))
                    .map(|index| self.value(LLVMGetSwitchCaseValue(value, index)))
                    .collect(),
            ),
            LLVMShuffleVector if LLVMIsConstant(value) == 0 => {
                Detail::Mask((0..LLVMGetNumMaskElements(value)).map(|index| LLVMGetMaskValue(value, index)).collect())
            }
            LLVMExtractValue | LLVMInsertValue => Detail::Indices(
                std::slice::from_raw_parts(LLVMGetIndices(value), LLVMGetNumIndices(value) as usize).to_vec(),
            ),
            LLVMCall => Detail::Call(Box::new(attributes(value, LLVMGetNumArgOperands(value)))),
            _ => Detail::None,
        }
    }

    unsafe fn value(&self, value: LLVMValueRef) -> Value {
        use LLVMValueKind::*;
        if let Some(local) = self.locals.get(&value) {
            return local.clone();
        }
        let own_type = type_of(LLVMTypeOf(value));
        match (LLVMGetValueKind(value), &own_type) {
            (LLVMFunctionValueKind | LLVMGlobalVariableValueKind, _) => Value::Global(global_name(value)),
            (LLVMGlobalAliasValueKind, _) => self.value(LLVMAliasGetAliasee(value)),
            (LLVMUndefValueValueKind, _) => Value::Undef(own_type),
            (LLVMPoisonValueKind, _) => Value::Poison(own_type),
            (LLVMConstantAggregateZeroValueKind | LLVMConstantPointerNullValueKind, _) => Value::Zero(own_type),
            (LLVMConstantExprValueKind, _) => {
                Value::Expression(Box::new(self.operation(value, LLVMGetConstOpcode(value))))
            }
            (_, Type::Vector(..) | Type::Array(..) | Type::Struct { .. }) if LLVMIsConstant(value) != 0 => {
                let elements = (0..).map_while(|index| present(LLVMGetAggregateElement(value, index)));
                Value::Aggregate(own_type, elements.map(|element| self.value(element)).collect())
            }
            (LLVMConstantIntValueKind | LLVMConstantFPValueKind, _) => {
                Value::Bits(own_type, words(tap::constant_bits(value.cast())))
            }
            _ => Value::Other(message(LLVMPrintValueToString(value))),
        }
    }
}

fn flag(word: &str) -> Option<Flags> {
    match word {
        "fast" => {
            Some(Flags::NNAN | Flags::NINF | Flags::NSZ | Flags::ARCP | Flags::CONTRACT | Flags::AFN | Flags::REASSOC)
        }
        word => Flags::from_name(&word.to_ascii_uppercase()),
    }
}

unsafe fn attributes(function_or_call: LLVMValueRef, parameters: u32) -> Attributes {
    let at = |index| tap::attributes_of(function_or_call.cast(), index);
    Attributes {
        function: at(LLVMAttributeFunctionIndex),
        result: at(LLVMAttributeReturnIndex),
        parameters: (1..=parameters).map(at).collect(),
    }
}

unsafe fn type_of(raw: LLVMTypeRef) -> Type {
    nested_type(raw, 0)
}

unsafe fn nested_type(raw: LLVMTypeRef, depth: usize) -> Type {
    use LLVMTypeKind::*;
    if depth > MOST_NESTING {
        let why = format!("a type is nested more than {MOST_NESTING} deep, which is past the judge's limit");
        process::conclude(Conclusion::Failed(Failure::new(FailureKind::Tap, why)))
    }
    let type_of = |inner| nested_type(inner, depth + 1);
    match LLVMGetTypeKind(raw) {
        LLVMVoidTypeKind => Type::Void,
        LLVMIntegerTypeKind => Type::Integer(LLVMGetIntTypeWidth(raw)),
        LLVMHalfTypeKind => Type::Half,
        LLVMBFloatTypeKind => Type::Bfloat,
        LLVMFloatTypeKind => Type::Float,
        LLVMDoubleTypeKind => Type::Double,
        LLVMPointerTypeKind => Type::Pointer { address_space: LLVMGetPointerAddressSpace(raw) },
        LLVMVectorTypeKind => Type::Vector(LLVMGetVectorSize(raw), Box::new(type_of(LLVMGetElementType(raw)))),
        LLVMArrayTypeKind => Type::Array(LLVMGetArrayLength2(raw), Box::new(type_of(LLVMGetElementType(raw)))),
        LLVMStructTypeKind => Type::Struct {
            packed: LLVMIsPackedStruct(raw) != 0,
            fields: (0..LLVMCountStructElementTypes(raw))
                .map(|index| type_of(LLVMStructGetTypeAtIndex(raw, index)))
                .collect(),
        },
        _ => Type::Other(message(LLVMPrintTypeToString(raw))),
    }
}

/// One without a name gets its number, as in LLVM's listings.
unsafe fn global_name(value: LLVMValueRef) -> Name {
    Some(name_of(value)).filter(|name| !name.is_empty()).unwrap_or_else(|| tap::global_number(value.cast()).into())
}

unsafe fn message(owned: *mut c_char) -> String {
    let text = CStr::from_ptr(owned).to_string_lossy().into_owned();
    LLVMDisposeMessage(owned);
    text
}
