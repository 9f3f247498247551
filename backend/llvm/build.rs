//! Builds the tap and links it with LLVM's static libraries.

use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCES: [&str; 12] = [
    "assembler",
    "driver",
    "fingerprint",
    "hooks/dag",
    "hooks/machine",
    "hooks/passes",
    "ir",
    "machine",
    "nodes",
    "origins",
    "scope",
    "lowering",
];

fn main() {
    println!("cargo::rerun-if-changed=tap");
    println!("cargo::rerun-if-changed=src/tap.rs");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    // The variable is the one that inkwell's llvm-sys reads, so both find the same LLVM.
    let config = match std::env::var_os("LLVM_SYS_221_PREFIX") {
        Some(prefix) => Path::new(&prefix).join("bin/llvm-config"),
        None => PathBuf::from("llvm-config-22"),
    };
    let ask = |arguments: &[&str]| output_of(Command::new(&config).args(arguments));

    let mut tap = cxx_build::bridge("src/tap.rs");
    tap.files(SOURCES.map(|source| format!("tap/{source}.cpp")));
    for flag in ask(&["--cxxflags"]).split_whitespace() {
        // As system headers, LLVM's own raise no warnings.
        tap.flag(flag.strip_prefix("-I").map_or(flag.to_owned(), |directory| format!("-isystem{directory}")));
    }
    // The tap reads a few private fields. Nothing refers to a wrapper until the linker does, hence the whole archive.
    tap.flag("-fno-access-control").link_lib_modifier("+whole-archive").compile("gcndbg-tap");

    println!("cargo::rustc-link-search=native={}", ask(&["--libdir"]));
    for library in
        ask(&["--link-static", "--libs", "amdgpu", "irreader", "passes", "executionengine"]).split_whitespace()
    {
        println!("cargo::rustc-link-lib=static:-bundle={}", library.trim_start_matches("-l"));
    }
    for library in ["z", "zstd", "stdc++"] {
        println!("cargo::rustc-link-lib={library}");
    }

    // The list of hooks is whatever tap/hooks defines. Cargo does not hand link arguments on to dependents, so the
    // binary's build script reads them from DEP_GCNDBG_TAP_LINK_ARGUMENT.
    let archive = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("libgcndbg-tap.a");
    let nm = Path::new(&ask(&["--bindir"])).join("llvm-nm");
    let symbols =
        output_of(Command::new(nm).args(["--extern-only", "--defined-only", "--format=just-symbols"]).arg(archive));
    let wraps = symbols.lines().filter_map(|symbol| symbol.strip_prefix("__wrap_"));
    let argument = wraps.fold("-Wl".to_owned(), |argument, symbol| argument + ",--wrap=" + symbol);
    println!("cargo::rustc-link-arg={argument}");
    println!("cargo::metadata=link_argument={argument}");
}

fn output_of(command: &mut Command) -> String {
    match command.output() {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        failure => {
            let cause =
                failure.map_or_else(|error| error.to_string(), |output| String::from_utf8_lossy(&output.stderr).into());
            eprintln!("{command:?} failed: {cause}");
            eprintln!(
                "gcndbg needs LLVM 22's static libraries. On Debian, install llvm-22-dev, libzstd-dev and zlib1g-dev."
            );
            eprintln!(
                "For an LLVM 22 elsewhere, set LLVM_SYS_221_PREFIX to the folder that holds its bin/llvm-config."
            );
            std::process::exit(1)
        }
    }
}
