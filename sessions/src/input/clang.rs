//! Makes IR of OpenCL and HIP source.
//!
//! clang does the front end and the middle end, and the debugger the backend. Some of clang's settings reach its
//! backend past the IR, so they are read off its `-cc1` command and become llc's. The code is then that of `clang -S`.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gcndbg_driver::clang::{self, BACKEND_OPTIONS};
use gcndbg_passes::{Options, Workaround, flag_name};

use super::{Conversion, Module, rocm};

const CLANGS: [&str; 3] = ["clang-22", "clang", "amdclang"];
/// Debian's libclc, which stands in for ROCm's device libraries.
const LIBCLC: &str = "/usr/lib/clc/amdgcn-amd-amdhsa.bc";
/// The flags that make clang print IR. They keep the order of each value's uses, which bears on the code. A `-g` of the
/// user's comes later, and so wins.
const OUTPUT_FLAGS: [&str; 7] = ["-S", "-emit-llvm", "-Xclang", "-emit-llvm-uselists", "-gline-tables-only", "-o", "-"];
/// Flags that clang's driver passes to LLVM itself, and that have done their work once the IR is made.
const SPENT_FLAGS: [&str; 2] = ["amdgpu-internalize-symbols", "amdhsa-code-object-version"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    OpenCl,
    Hip,
}

impl Language {
    /// The language that a file's name implies. The extensions of C++ and CUDA mean HIP, as they do for hipcc.
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "gz" => Self::of(&path.with_extension("")),
            "cl" => Some(Self::OpenCl),
            "hip" | "cu" | "cuh" | "cpp" | "cc" | "cxx" | "C" => Some(Self::Hip),
            _ => None,
        }
    }
}

/// A clang with its flags for one source file.
struct Clang<'a> {
    program: PathBuf,
    flags: Vec<String>,
    path: &'a Path,
}

/// Replaces the module's source with the IR that clang makes of it. It does nothing unless the file's name says that it
/// is OpenCL or HIP.
pub fn compile(path: &Path, module: &mut Module, conversion: &Conversion) -> Result<(), String> {
    let Some(language) = Language::of(path) else {
        return match conversion.clang_flags.first() {
            Some(flag) => {
                Err(format!("{flag} is for clang, and this is no OpenCL or HIP source. Flags for LLVM go after --"))
            }
            None => Ok(()),
        };
    };
    let mut clang = Clang { program: find_clang(&conversion.options)?, flags: flags(language, conversion)?, path };
    let mut missing = Vec::new();
    let plan = clang.plan()?;
    if plan.contains("cannot find ROCm device library") {
        missing.extend(clang.stand_in_for_libraries(language));
    }
    let mut prelude = String::new();
    if language == Language::Hip {
        let has_headers = !plan.contains("cannot find HIP runtime") || clang.find_headers();
        missing.extend((!has_headers).then_some(rocm::NO_HEADERS));
        prelude = rocm::prelude(has_headers, clang.flags.iter().any(|flag| flag == "-mwavefrontsize64"));
    }
    let output = clang.run(&[], &prelude, &module.source.bytes)?;
    if !output.status.success() {
        let hint = if missing.contains(&rocm::NO_HEADERS) { rocm::NO_HEADERS } else { "" };
        return Err(format!(
            "{} fails on it:\n{}{hint}",
            clang.program.display(),
            String::from_utf8_lossy(&output.stderr)
        ));
    }
    let calls_library = |line: &[u8]| line.starts_with(b"declare") && memchr::memmem::find(line, b"@__oc").is_some();
    if missing.contains(&rocm::NO_LIBRARIES) && output.stdout.split(|&byte| byte == b'\n').any(calls_library) {
        module.notes.push(rocm::NO_LIBRARIES.into());
    }
    if clang.flags.iter().any(|flag| flag == "-fgpu-rdc") {
        module.notes.push("with -fgpu-rdc, the code that ships is made by the linker, and differs from this".into());
    }
    take_backend_options(&clang.plan()?, &mut module.options);
    // A workaround can be turned off again, so its flags must not pass for the front end's.
    let of_workarounds: Vec<_> = conversion.options.workarounds.iter().flat_map(Workaround::flags).collect();
    module.options.front_end_flags.retain(|flag| !of_workarounds.contains(&flag));
    // LLVM prints an order for the uses of inline assembly, which has no bearing on the code, and cannot parse it.
    let lines = output.stdout.split_inclusive(|&byte| byte == b'\n');
    module.convert(Some(lines.filter(|line| !line.starts_with(b"uselistorder ptr asm ")).flatten().copied().collect()));
    Ok(())
}

/// That which `--llc` names, if it names one.
fn find_clang(options: &Options) -> Result<PathBuf, String> {
    if let Some(own) = options.llc.as_ref().and_then(|llc| clang::behind(llc.as_ref())) {
        return Ok(own);
    }
    let rocms = rocm::root_of_hipcc().map(|root| root.join("llvm/bin/clang"));
    let mut candidates = CLANGS.map(PathBuf::from).into_iter().chain(rocms);
    let found = candidates.find(|clang| Command::new(clang).arg("--version").output().is_ok());
    found.ok_or("source needs clang: install clang-22, or give the IR that your own compiler emits".into())
}

pub fn is_source(path: &Path) -> bool {
    Language::of(path).is_some()
}

fn flags(language: Language, conversion: &Conversion) -> Result<Vec<String>, String> {
    let Conversion { options, opt_level, .. } = conversion;
    let clang_flags = &conversion.all_clang_flags();
    let cpu = options.cpu.as_ref().ok_or("source needs a subtarget for clang: choose one, as in -mcpu=gfx1030")?;
    let target_id = options.target_id().unwrap_or_default();
    let mut flags: Vec<String> = OUTPUT_FLAGS.map(String::from).into();
    flags.extend(options.has_feature("+wavefrontsize64").then(|| "-mwavefrontsize64".into()));
    match language {
        Language::OpenCl => {
            let triple = options.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa");
            flags.extend(["-xcl".into(), format!("--target={triple}"), format!("-mcpu={target_id}")]);
            flags.push(format!("-O{}", opt_level.unwrap_or(2)));
            flags.extend(clang_flags.iter().cloned());
        }
        Language::Hip => {
            let level = format!("-O{}", opt_level.unwrap_or(3));
            let optimizes = clang_flags.iter().rfind(|flag| flag.starts_with("-O")).unwrap_or(&level) != "-O0";
            flags.extend(["-xhip".into(), "--cuda-device-only".into(), format!("--offload-arch={target_id}"), level]);
            flags.extend(rocm::hipcc_flags(clang_flags, cpu, optimizes));
        }
    }
    Ok(flags)
}

impl Clang<'_> {
    /// What `clang -###` prints: the driver's complaints, and then the commands that it would run.
    fn plan(&self) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&self.run(&["-###"], "", b"")?.stderr).into_owned())
    }

    /// Runs clang on `prelude` and `text`. The text may have been decoded, so it goes to standard input, under the
    /// file's name.
    fn run(&self, more: &[&str], prelude: &str, text: &[u8]) -> Result<Output, String> {
        let run = || {
            let mut input = tempfile::tempfile()?;
            writeln!(input, "{prelude}#line 1 {:?}", self.path.to_string_lossy())?;
            input.write_all(text)?;
            input.rewind()?;
            let folder = std::path::absolute(self.path)?.with_file_name("");
            Command::new(&self.program)
                .args(&self.flags)
                .args(more)
                .arg("-iquote")
                .arg(folder)
                .arg("-")
                .stdin(input)
                .output()
        };
        run().map_err(|error: io::Error| format!("{}: {error}", self.program.display()))
    }

    /// Adds flags for the device libraries that clang has not found, or for doing without. Returns a note if they are
    /// missing.
    fn stand_in_for_libraries(&mut self, language: Language) -> Option<&'static str> {
        if let Some(flag) = rocm::library_flag() {
            self.flags.push(flag);
            return None;
        }
        self.flags.push("-nogpulib".into());
        if language == Language::OpenCl && Path::new(LIBCLC).exists() {
            self.flags.extend(["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC].map(String::from));
        }
        Some(rocm::NO_LIBRARIES)
    }

    /// Adds flags for the HIP headers that clang has not found, or for doing without. Returns whether there are
    /// headers.
    fn find_headers(&mut self) -> bool {
        let found = rocm::header_flags(&self.flags);
        let has_headers = found.is_some();
        self.flags.extend(found.unwrap_or(vec!["-nogpuinc".into()]));
        has_headers
    }
}

/// Sets the options that the `-cc1` command in clang's plan would give its own backend.
fn take_backend_options(plan: &str, options: &mut Options) {
    let mut words = clang::compiler_command(plan).unwrap_or_default().into_iter();
    options.opt_level = 0;
    while let Some(word) = words.next() {
        match word.as_str() {
            "-mllvm" => {
                options.front_end_flags.extend(words.next().filter(|flag| !SPENT_FLAGS.contains(&flag_name(flag))))
            }
            "-O0" => options.opt_level = 0,
            "-O1" | "-Og" => options.opt_level = 1,
            "-O2" | "-Os" | "-Oz" => options.opt_level = 2,
            "-O3" | "-Ofast" => options.opt_level = 3,
            _ => {
                let row = BACKEND_OPTIONS.iter().find(|(own, _)| *own == word);
                options.front_end_flags.extend(row.map(|(_, flag)| flag.to_string()));
            }
        }
    }
}
