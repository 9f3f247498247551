//! Backtraces that are cheap enough to take for every node that a combine makes. libc's take microseconds for each
//! frame, where framehop remembers how it left each address.

use std::arch::asm;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, Module, Unwinder as _};
use object::{Object, ObjectSection};

use super::BINARY;

/// Enough to reach the combiner from the deepest of LLVM's recursive simplifications.
const MOST_FRAMES: usize = 48;

pub struct Unwinder {
    unwinder: UnwinderX86_64<&'static [u8]>,
    cache: CacheX86_64,
}

impl Unwinder {
    pub fn new() -> Option<Self> {
        let binary = BINARY.as_ref()?;
        let section = |name| {
            let section = binary.file.section_by_name(name)?;
            Some((section.address()..section.address() + section.size(), section.data().ok()?))
        };
        let (text, _) = section(".text")?;
        let (frames_range, frames) = section(".eh_frame")?;
        let (index_range, index) = section(".eh_frame_hdr")?;
        let sections = ExplicitModuleSectionInfo {
            text_svma: Some(text.clone()),
            eh_frame_svma: Some(frames_range),
            eh_frame: Some(frames),
            eh_frame_hdr_svma: Some(index_range),
            eh_frame_hdr: Some(index),
            ..Default::default()
        };
        let bias = binary.bias as u64;
        let mut unwinder = UnwinderX86_64::new();
        unwinder.add_module(Module::new(String::new(), bias + text.start..bias + text.end, bias, sections));
        Some(Self { unwinder, cache: CacheX86_64::new() })
    }

    /// Appends the return addresses on the stack, innermost first, for as long as `goes_on` accepts them.
    #[inline(never)]
    pub fn trace(&mut self, frames: &mut Vec<usize>, mut goes_on: impl FnMut(usize) -> bool) {
        let (ip, sp, bp): (u64, u64, u64);
        // SAFETY: This only copies three registers. The outputs are named so that none of them is rbp.
        unsafe { asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", out("rax") ip, out("rcx") sp, out("rdx") bp) };
        // SAFETY: The unwind tables lead only to slots of frames that are live, since the walk stays in this binary.
        let mut read = |address: u64| Ok(unsafe { (address as *const u64).read() });
        let mut walk = self.unwinder.iter_frames(ip, UnwindRegsX86_64::new(ip, sp, bp), &mut self.cache, &mut read);
        let addresses = std::iter::from_fn(|| Some(walk.next().ok()??.address() as usize));
        frames.extend(addresses.take_while(|&address| super::holds(address) && goes_on(address)).take(MOST_FRAMES));
    }
}
