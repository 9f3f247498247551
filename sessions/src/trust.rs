//! Sessions get passed around, and some of LLVM's options read files, write them or start programs.

use crate::{Command, Session};

/// The families of flags that only steer code generation.
const FLAG_FAMILIES: [&str; 16] = [
    "amdgpu-",
    "combiner-",
    "debug-counter=",
    "denormal-fp-math",
    "disable-",
    "enable-",
    "fp-contract",
    "global-isel",
    "misched",
    "opt-bisect",
    "opt-disable",
    "sgpr-regalloc",
    "structurizecfg-",
    "verify-",
    "vgpr-regalloc",
    "wwm-regalloc",
];

/// A flag in those families, or a pass, is not trusted when it has one of these words.
const OUTSIDE_WORDS: [&str; 18] = [
    "dot",
    "dump",
    "file",
    "gcov",
    "dir",
    "import",
    "instr",
    "interactive",
    "internalize",
    "memprof",
    "output",
    "path",
    "pgo",
    "plugin",
    "profile",
    "prof",
    "summary",
    "view",
];

/// The compilers, LLVM flags and pipelines in a session that may reach outside the compilation. `own_llc` is the user's.
pub fn untrusted_options<'a>(session: &'a Session, own_llc: Option<&str>) -> Vec<&'a str> {
    let mut untrusted = Vec::new();
    for options in session.commands().filter_map(Command::options) {
        let in_family = |flag: &str| {
            flag.starts_with('-') && FLAG_FAMILIES.iter().any(|family| flag.trim_start_matches('-').starts_with(family))
        };
        untrusted.extend(options.llc.as_deref().filter(|&llc| Some(llc) != own_llc));
        let flags = options.all_flags().map(String::as_str);
        untrusted.extend(flags.filter(|flag| !in_family(flag) || reaches_outside(flag)));
        untrusted.extend(options.passes.as_deref().filter(|pipeline| reaches_outside(pipeline)));
    }
    untrusted.sort_unstable();
    untrusted.dedup();
    untrusted
}

fn reaches_outside(text: &str) -> bool {
    let mut words = text.split(|character: char| !character.is_ascii_alphanumeric());
    text.contains('/')
        || words.any(|word| OUTSIDE_WORDS.contains(&word) || word.contains("profil") || word.ends_with("filename"))
}

#[cfg(test)]
mod tests {
    use gcndbg_passes::Options;

    use super::*;
    use crate::session::tests::session;

    fn is_trusted(flag: Option<&str>, passes: Option<&str>) -> bool {
        let options = Options {
            llvm_flags: flag.map(Into::into).into_iter().collect(),
            passes: passes.map(Into::into),
            ..Options::default()
        };
        untrusted_options(&session(b"", [Command::Configure(options), Command::Configure(Options::default())]), None)
            .is_empty()
    }

    #[test]
    fn only_options_that_stay_inside_the_compilation_are_trusted() {
        for flag in ["-amdgpu-sdwa-peephole=0", "--misched=si", "-debug-counter=dagcombine=0-6", "-disable-lsr"] {
            assert!(is_trusted(Some(flag), None), "{flag}");
        }
        for flag in
            ["-load=x.so", "@flags", "-info-output-file=x", "-amdgpu-module-splitting-dump-dot=x", "-dot-machine-cfg"]
        {
            assert!(!is_trusted(Some(flag), None), "{flag}");
        }
        assert!(is_trusted(None, Some("default<O2>,function(instcombine,sroa)")));
        assert!(!is_trusted(None, Some("function(dot-cfg)")));
        assert!(!is_trusted(None, Some("insert-gcov-profiling")));
    }
}
