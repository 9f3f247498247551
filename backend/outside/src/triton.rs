//! Runs the code generator of an installed Triton as if it were llc: `gcndbg triton-llc PACKAGE [FLAGS] [FILE]`.
//!
//! Triton 3.9 has a whole LLVM of its own in one library. That exports a function which compiles a module, and takes no
//! flags with values. But its symbol table also lists LLVM's option parser, through which any flag can be set first.
//! The code is then made by Triton's own function, so it is what Triton ships: inlined first, and at -O3 or -O0.

#![allow(unsafe_code, reason = "this calls into a library that is loaded at run time")]

use std::error::Error;
use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use gcndbg_passes::Source;
use object::{Object, ObjectSymbol};

use crate::Conventions;

/// The only level at which Triton's code generator optimizes.
pub(crate) const OPT_LEVEL: u8 = 3;
/// A flag of gcndbg's own that buffers standard error. LLVM otherwise writes each token of a dump with a system call,
/// which takes most of a recording's time.
pub(crate) const BUFFER_LOG: &str = "-buffer-log";
const ABI_VERSION: u32 = 1;
const COMPILE: &str = "triton_amdgpu_compile";
const ASSEMBLE: &str = "triton_amdgpu_assemble";
const PARSE_FLAGS: &str = "LLVMParseCommandLineOptions";
/// `llvm::errs()` and `llvm::raw_ostream::SetBufferSize(size_t)`.
const ERROR_STREAM: &str = "_ZN4llvm4errsEv";
const SET_BUFFER_SIZE: &str = "_ZN4llvm11raw_ostream13SetBufferSizeEm";
const LOG_BUFFER_BYTES: usize = 1 << 16;
/// The flags that Triton's `get_llvm_flags` sets for a subtarget.
const OWN_FLAGS: [(&str, &CStr); 1] = [("gfx1250", c"amdgpu-anti-hints-for-va-vdst")];

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Text = *const c_char;
type Compile =
    unsafe extern "C" fn(*const u8, usize, *const CodegenOptions, *mut *mut u8, *mut usize, *mut Text) -> c_int;
type Assemble = unsafe extern "C" fn(*const u8, usize, Text, Text, Text, *mut *mut u8, *mut usize, *mut Text) -> c_int;
type ParseFlags = unsafe extern "C" fn(c_int, *const Text, Text);
type ErrorStream = unsafe extern "C" fn() -> *mut c_void;
type SetBufferSize = unsafe extern "C" fn(*mut c_void, usize);

/// The options of Triton's compile function. The layout is that of its `amdgpu_codegen.cc`, which refuses another
/// `abi_version`.
#[repr(C)]
struct CodegenOptions {
    abi_version: u32,
    triple: Text,
    processor: Text,
    features: Text,
    abi: Text,
    flags: Text,
    disabled_passes: Text,
    enable_fp_fusion: bool,
    disable_optimization: bool,
    canonicalize_gep: bool,
    dump_ir: bool,
    enable_timing: bool,
}

/// A command line of llc's.
#[derive(Default)]
struct Arguments {
    triple: Option<String>,
    cpu: Option<String>,
    features: Vec<String>,
    is_unoptimized: bool,
    fuses: bool,
    wants_object: bool,
    buffers_log: bool,
    input: Option<PathBuf>,
    output: Option<PathBuf>,
    llvm_flags: Vec<String>,
}

/// Compiles as llc would, and exits. `words` are Triton's package folder and then llc's arguments.
pub fn serve(conventions: &dyn Conventions, words: impl Iterator<Item = OsString>) -> ! {
    let result = run(conventions, words);
    if let Err(error) = &result {
        eprintln!("{}", error.to_string().trim_end());
    }
    // LLVM prints its counters as the process exits.
    std::process::exit(result.is_err().into())
}

fn run(conventions: &dyn Conventions, mut words: impl Iterator<Item = OsString>) -> Result<()> {
    let package = std::path::absolute(words.next().ok_or("give Triton's package folder, and then llc's arguments")?)?;
    let path = gcndbg_driver::triton::library(&package).ok_or("this is not Triton's package folder")??;
    let arguments = Arguments::parse(words.map(|word| word.to_string_lossy().into_owned()))?;
    // SAFETY: The user has named this library as the compiler to run. LLVM is never unloaded.
    let library = Box::leak(Box::new(unsafe { libloading::Library::new(&path) }?));
    if !arguments.llvm_flags.is_empty() {
        configure(library, &path, &arguments)?;
    }
    let code = generate(conventions, library, &arguments)?;
    match &arguments.output {
        Some(path) => std::fs::write(path, code)?,
        None => io::stdout().write_all(code).and_then(|()| io::stdout().flush())?,
    }
    Ok(())
}

impl Arguments {
    fn parse(mut words: impl Iterator<Item = String>) -> Result<Self> {
        let file = |name: String| (name != "-").then(|| PathBuf::from(name));
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-').filter(|flag| !flag.is_empty()) else {
                arguments.input = file(word);
                continue;
            };
            let (name, given) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let mut value = || given.map(String::from).or_else(|| words.next()).ok_or(format!("{word} needs a value"));
            match name.trim_start_matches('-') {
                "mtriple" => arguments.triple = Some(value()?),
                "mcpu" => arguments.cpu = Some(value()?),
                "mattr" => arguments.features.push(value()?),
                "march" => drop(value()?),
                "o" => arguments.output = file(value()?),
                "filetype" => arguments.wants_object = value()? == "obj",
                "fp-contract" => arguments.fuses = value()? == "fast",
                level @ ("O0" | "O1" | "O2" | "O3") => arguments.is_unoptimized = level == "O0",
                _ if word == BUFFER_LOG => arguments.buffers_log = true,
                _ => arguments.llvm_flags.push(word),
            }
        }
        Ok(arguments)
    }

    fn read_input(&self) -> io::Result<Source> {
        let mut bytes = Vec::new();
        match &self.input {
            Some(path) => File::open(path)?.read_to_end(&mut bytes)?,
            None => io::stdin().read_to_end(&mut bytes)?,
        };
        Ok(Source::new("", bytes))
    }
}

/// Sets the flags in the library's LLVM. That exits on a bad flag, and after `--version` or `-help`.
fn configure(library: &libloading::Library, path: &Path, arguments: &Arguments) -> Result<()> {
    // SAFETY: A library that is loaded must not change on disk in any case.
    let bytes = unsafe { memmap2::Mmap::map(&File::open(path)?) }?;
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes)?;
    let offset = |name: &str| {
        let symbol = file.symbol_by_name(name).ok_or(format!("this Triton's library has no symbol for {name}"));
        symbol.map(|symbol| symbol.address() as usize)
    };
    let words = ["llc"].into_iter().chain(arguments.llvm_flags.iter().map(String::as_str));
    // Some options keep pointing into their argument.
    let words: Vec<Text> = words.map(|word| Ok(CString::new(word)?.into_raw().cast_const())).collect::<Result<_>>()?;
    // SAFETY: The symbols lie in one image, so they are as far apart in memory as in the file. Each signature is that
    // of LLVM's C API, or is spelled out in the mangled name.
    unsafe {
        let base = *library.get::<Compile>(COMPILE)? as usize - offset(COMPILE)?;
        let parse_flags = std::mem::transmute::<usize, ParseFlags>(base + offset(PARSE_FLAGS)?);
        parse_flags(words.len() as c_int, words.as_ptr(), c"".as_ptr());
        if arguments.buffers_log
            && let Ok(stream) = offset(ERROR_STREAM)
            && let Ok(set_size) = offset(SET_BUFFER_SIZE)
        {
            let stream = std::mem::transmute::<usize, ErrorStream>(base + stream);
            let set_size = std::mem::transmute::<usize, SetBufferSize>(base + set_size);
            set_size(stream(), LOG_BUFFER_BYTES);
        }
    }
    Ok(())
}

/// Has the library compile the input, to assembly or an object.
fn generate(
    conventions: &dyn Conventions,
    library: &libloading::Library,
    arguments: &Arguments,
) -> Result<&'static [u8]> {
    let mut source = arguments.read_input()?;
    // Triton itself passes bitcode, whose old attributes LLVM upgrades. In text it would ignore them.
    if !source.is_bitcode() {
        source.bytes = conventions.newer_text(source.bytes);
    }
    let cpu = arguments.cpu.as_deref().ok_or("give the subtarget, as in -mcpu=gfx942")?;
    let triple = arguments.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa");
    let triple = CString::new(conventions.newer_triple(triple, cpu))?;
    let processor = CString::new(cpu)?;
    let features = CString::new(arguments.features.join(","))?;
    let options = CodegenOptions {
        abi_version: ABI_VERSION,
        triple: triple.as_ptr(),
        processor: processor.as_ptr(),
        features: features.as_ptr(),
        abi: c"".as_ptr(),
        flags: OWN_FLAGS.iter().find(|(own, _)| *own == cpu).map_or(c"", |(_, flags)| flags).as_ptr(),
        disabled_passes: c"".as_ptr(),
        enable_fp_fusion: arguments.fuses,
        disable_optimization: arguments.is_unoptimized,
        canonicalize_gep: false,
        dump_ir: false,
        enable_timing: false,
    };
    // LLVM's lexer reads up to a null byte past the end.
    let length = source.bytes.len();
    source.bytes.push(0);
    // SAFETY: The signatures are those of Triton's source, and each argument outlives its call.
    unsafe {
        let compile = library.get::<Compile>(COMPILE)?;
        let text = output_of(|code, size, error| compile(source.bytes.as_ptr(), length, &options, code, size, error))?;
        if !arguments.wants_object {
            return Ok(text);
        }
        let assemble = library.get::<Assemble>(ASSEMBLE)?;
        let CodegenOptions { triple, processor, features, .. } = options;
        output_of(|code, size, error| {
            assemble(text.as_ptr(), text.len(), triple, processor, features, code, size, error)
        })
    }
}

/// What one of Triton's functions gives through its last three parameters. It is never freed, since the process ends
/// next.
///
/// # Safety
/// `call` must set either the first two to some bytes, or the third to null or a string, and return 0 in the first
/// case.
unsafe fn output_of(call: impl FnOnce(*mut *mut u8, *mut usize, *mut Text) -> c_int) -> Result<&'static [u8]> {
    let mut code = null_mut();
    let mut size = 0;
    let mut error: Text = std::ptr::null();
    let status = call(&mut code, &mut size, &mut error);
    // SAFETY: The caller vouches for it.
    unsafe {
        match status {
            0 => Ok(std::slice::from_raw_parts(code, size)),
            _ if error.is_null() => Err("Triton's code generator has failed".into()),
            _ => Err(CStr::from_ptr(error).to_string_lossy().into()),
        }
    }
}
