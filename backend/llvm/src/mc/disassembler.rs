//! LLVM's disassembler, through its C API.

#![allow(unsafe_code, reason = "LLVM's C API")]

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use inkwell::llvm_sys::disassembler::{LLVMCreateDisasmCPUFeatures, LLVMDisasmContextRef, LLVMDisasmInstruction};

/// More than the text of any instruction takes.
const TEXT_CAPACITY: usize = 512;

// llvm-sys does not declare this one.
unsafe extern "C" {
    safe fn LLVMInitializeAMDGPUDisassembler();
}

/// It is never freed, since the worker exits next.
pub struct Disassembler(LLVMDisasmContextRef);

impl Disassembler {
    pub fn new(processor: &str, features: &str) -> Option<Self> {
        LLVMInitializeAMDGPUDisassembler();
        let processor = CString::new(processor).ok()?;
        let features = CString::new(features).ok()?;
        // SAFETY: The three strings end in a null byte and outlive the call. No callbacks are given.
        let context = unsafe {
            LLVMCreateDisasmCPUFeatures(
                c"amdgcn-amd-amdhsa".as_ptr(),
                processor.as_ptr(),
                features.as_ptr(),
                null_mut(),
                0,
                None,
                None,
            )
        };
        (!context.is_null()).then_some(Self(context))
    }

    /// The size and the text of the instruction with which the bytes begin, if they begin with one.
    pub fn decode(&mut self, bytes: &[u8]) -> Option<(usize, String)> {
        let mut text = [0_u8; TEXT_CAPACITY];
        // SAFETY: The context is live. LLVM only reads `bytes`, and keeps within the lengths that it is given.
        let size = unsafe {
            LLVMDisasmInstruction(
                self.0,
                bytes.as_ptr().cast_mut(),
                bytes.len() as u64,
                0,
                text.as_mut_ptr().cast(),
                text.len(),
            )
        };
        let text = CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy();
        (size > 0).then(|| (size, gcndbg_isa::assembly::without_comment(text.trim()).into()))
    }
}
