//! Command lines as people write them for llc and clang.

use std::ffi::OsString;

use anyhow::{Result, bail};

/// llc writes these with one dash.
const LLC_OPTIONS: [&str; 6] = ["mcpu", "mattr", "mtriple", "march", "global-isel", "passes"];

/// These of clang's take their value in the same word or the next.
const CLANG_OPTIONS_WITH_VALUES: [&str; 6] = ["-D", "-I", "-U", "-include", "-isystem", "-mllvm"];
/// The starts of clang's other flags that are taken as they are typed. No flag of llc's begins so.
const CLANG_FLAGS: [&str; 12] = [
    "--hipcc-",
    "--rocm-path=",
    "-fapprox-func",
    "-ffast-math",
    "-ffinite-math-only",
    "-ffp-contract=",
    "-fgpu-",
    "-fno-",
    "-mcumode",
    "-munsafe-fp-atomics",
    "-mwavefrontsize64",
    "-std=",
];

/// Gives llc's options their second dash, and moves them in front of `--`, since they are not LLVM's own to read. Makes
/// each of clang's a `--clang-flag`.
pub fn respell(mut arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut ours = Vec::new();
    let mut llvm = Vec::new();
    while let Some(argument) = arguments.next() {
        let text = argument.to_str().unwrap_or_default();
        let name = gcndbg_passes::flag_name(text);
        let is_level = text.strip_prefix("-O").is_some_and(|level| level.trim_start_matches('=').len() == 1);
        let is_clangs = CLANG_OPTIONS_WITH_VALUES.iter().chain(&CLANG_FLAGS).any(|start| text.starts_with(start));
        if is_level {
            ours.push(argument);
        } else if text.starts_with('-') && LLC_OPTIONS.contains(&name) {
            ours.push(format!("--{}", text.trim_start_matches('-')).into());
            if !text.contains('=') && name != "global-isel" {
                ours.extend(arguments.next());
            }
        } else if text == "--" || !llvm.is_empty() {
            llvm.push(argument);
        } else if is_clangs {
            let value = CLANG_OPTIONS_WITH_VALUES.contains(&text).then(|| arguments.next()).flatten();
            ours.extend([argument].into_iter().chain(value).flat_map(|word| ["--clang-flag".into(), word]));
        } else if text.starts_with('-') && !text.starts_with("--") && name.len() > 1 {
            bail!("{text} is no option of gcndbg's. Flags for LLVM go after --, as in: gcndbg kernel.ll -- {text}");
        } else {
            let takes_any_value = ["--bad-asm", "--against", "--clang-flag"].contains(&text);
            ours.push(argument);
            ours.extend(takes_any_value.then(|| arguments.next()).flatten());
        }
    }
    ours.append(&mut llvm);
    Ok(ours)
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use gcndbg_passes::Options;

    use super::*;
    use crate::cli::arguments::Arguments;

    fn options(line: &str) -> Result<Options> {
        let arguments = Arguments::try_parse_from(respell(line.split(' ').map(OsString::from))?)?;
        arguments.debug.setup.options(&Options::default())
    }

    #[test]
    fn llc_spellings_work_on_either_side_of_the_dashes() {
        let expected = Options {
            cpu: Some("gfx900".into()),
            features: "-xnack,+cumode".into(),
            opt_level: 0,
            global_isel: true,
            llvm_flags: vec!["-global-isel-abort=2".into()],
            ..Options::default()
        };
        for line in [
            "gcndbg -mcpu=gfx900 -mattr=-xnack,+cumode -O0 -global-isel k.ll -- -global-isel-abort=2",
            "gcndbg k.ll --mcpu tahiti -march=amdgcn -- -mcpu gfx900 -mattr -xnack -global-isel-abort=2 -mattr=+cumode -O0 -global-isel=1",
        ] {
            assert_eq!(options(line).unwrap(), expected, "{line}");
        }
    }

    #[test]
    fn a_flag_for_llvm_is_shown_its_place() {
        let error = options("gcndbg k.ll -amdgpu-sdwa-peephole=0").unwrap_err();
        assert!(error.to_string().ends_with("-- -amdgpu-sdwa-peephole=0"), "{error}");
    }
}
