//! The running binary as a source of facts about LLVM: its symbols name the functions on the stack.

#![allow(unsafe_code, reason = "this reads and patches the process's own code")]

mod names;
mod unwind;

use std::ffi::CStr;
use std::fs::File;
use std::sync::LazyLock;

use object::elf::STT_FUNC;
use object::read::elf::{ElfFile64, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSegment};

pub use names::{RuleNames, stack};
pub use unwind::Unwinder;

unsafe extern "C" {
    /// The linker puts these at the start of the binary and at the end of its code.
    static __ehdr_start: u8;
    static etext: u8;
}

static BINARY: LazyLock<Option<Binary>> = LazyLock::new(Binary::open);

struct Binary {
    file: ElfFile64<'static, LittleEndian>,
    /// Each ends with a zero.
    names: &'static [u8],
    /// What the loader added to each address in the file.
    bias: usize,
    /// In the order of their addresses.
    functions: Vec<Function>,
}

/// A binary is far smaller than 4 GB.
#[derive(Clone, Copy)]
struct Function {
    start: u32,
    size: u32,
    name: u32,
}

/// Whether this address is in the binary, and not in a shared library.
pub fn holds(address: usize) -> bool {
    (&raw const __ehdr_start as usize..&raw const etext as usize).contains(&address)
}

impl Binary {
    fn open() -> Option<Self> {
        // SAFETY: The kernel lets no one write to a program that is running.
        let bytes = unsafe { memmap2::Mmap::map(&File::open("/proc/self/exe").ok()?) }.ok()?;
        let bytes: &'static [u8] = Box::leak(Box::new(bytes));
        let file = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
        let symbols = file.elf_symbol_table();
        let names = file.section_by_index(symbols.string_section()).ok()?.data().ok()?;
        let mut functions: Vec<_> = (symbols.iter().filter(|symbol| symbol.st_type() == STT_FUNC))
            .map(|symbol| Function {
                start: symbol.st_value(LittleEndian) as u32,
                size: symbol.st_size(LittleEndian) as u32,
                name: symbol.st_name(LittleEndian),
            })
            .collect();
        functions.sort_unstable_by_key(|function| u64::from(function.start) << 32 | u64::from(function.name));
        let bias = &raw const __ehdr_start as usize - file.segments().next()?.address() as usize;
        Some(Self { file, names, bias, functions })
    }

    fn name(&self, function: Function) -> &'static [u8] {
        CStr::from_bytes_until_nul(&self.names[function.name as usize..]).unwrap_or_default().to_bytes()
    }

    fn named(&self, name: &str) -> Option<Function> {
        // Finding the end of every name would take a fifth of the time of a small compilation.
        let may_fit = |function: &Function| self.names.get(function.name as usize + name.len()) == Some(&0);
        self.functions.iter().copied().filter(may_fit).find(|&function| self.name(function) == name.as_bytes())
    }
}

/// The mangled name of the function that holds this address.
fn symbol_at(address: usize) -> Option<&'static str> {
    let binary = BINARY.as_ref()?;
    let offset = u32::try_from(address.checked_sub(binary.bias)?).ok()?;
    let function = *binary.functions[..binary.functions.partition_point(|function| function.start <= offset)].last()?;
    (offset - function.start < function.size).then(|| str::from_utf8(binary.name(function)).ok())?
}

/// Takes a name as a rule has it, such as `matchPERM` or `DAGCombiner::visit(or)`.
pub fn has_function(name: &str) -> bool {
    let name = name.split('(').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default();
    let mangled = format!("{}{name}", name.len());
    let is_it = |symbol| str::from_utf8(symbol).is_ok_and(|symbol| symbol.contains(&mangled));
    BINARY.iter().any(|binary| binary.functions.iter().any(|&function| is_it(binary.name(function))))
}

/// Makes `caller` call `hook` wherever it calls `callee`. Returns the callee's address, or 0 if it found no such call.
pub fn redirect_calls(caller: &str, callee: &str, hook: usize) -> usize {
    try_redirect_calls(caller, callee, hook).unwrap_or(0)
}

fn try_redirect_calls(caller: &str, callee: &str, hook: usize) -> Option<usize> {
    const CALL: u8 = 0xe8;
    const CALL_BYTES: usize = 5;
    let binary = BINARY.as_ref()?;
    let caller = binary.named(caller)?;
    let callee = binary.bias + binary.named(callee)?.start as usize;
    let start = binary.bias + caller.start as usize;
    let size = caller.size as usize;
    let call_to = |target: usize, site: usize| {
        let [a, b, c, d] = (target.wrapping_sub(site + CALL_BYTES) as i32).to_le_bytes();
        [CALL, a, b, c, d]
    };

    // SAFETY: The symbol table says that these bytes are one function of this process.
    let code = unsafe { std::slice::from_raw_parts(start as *const u8, size) };
    // Five bytes that spell a call to just this callee are taken to be one. Chance does that once in 2^40.
    let sites: Vec<usize> = (start..)
        .zip(code.windows(CALL_BYTES))
        .filter(|(site, bytes)| *bytes == call_to(callee, *site))
        .map(|(site, _)| site)
        .collect();

    let first_page = start & !(rustix::param::page_size() - 1);
    // SAFETY: The pages stay executable throughout, and the only thread is here and not in the caller. The hook has
    // the callee's signature, and lies in the same binary, so a call reaches it.
    unsafe {
        let protect = |extra| {
            libc::mprotect(first_page as *mut _, start + size - first_page, libc::PROT_READ | libc::PROT_EXEC | extra)
        };
        if sites.is_empty() || protect(libc::PROT_WRITE) != 0 {
            return None;
        }
        sites.iter().for_each(|&site| (site as *mut [u8; CALL_BYTES]).write(call_to(hook, site)));
        protect(0);
    }
    Some(callee)
}
