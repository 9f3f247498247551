//! Rewrites a command line that was written for llc or clang into one that clap can parse.
//!
//! `gcndbg llc-19 -mcpu=gfx900 -misched=si k.ll -o -` becomes `gcndbg --llc=llc-19 --mcpu=gfx900 k.ll -- -misched=si`.
//! Only LLVM knows which of its flags take a value. So the word after one counts as its value unless it looks like a
//! flag or a file.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::CommandFactory;

use super::arguments::Arguments;

/// The options of gcndbg's that llc writes with one dash.
const LLC_OPTIONS: [&str; 6] = ["mcpu", "mattr", "mtriple", "march", "global-isel", "passes"];

/// The options of clang's that take their value in the same word or the next.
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

/// The options of llc's that only say where and how it writes, and are dropped. Those with `true` take a value.
const OUTPUT_OPTIONS: [(&str, bool); 5] =
    [("asm-verbose", false), ("disable-verify", false), ("filetype", true), ("o", true), ("show-mc-encoding", false)];
/// The commands that have a `-o` of their own.
const WRITING_COMMANDS: [&str; 3] = ["asm", "reduce", "report"];
/// The names of llc that stand for the built-in LLVM. Any other is an outside compiler.
const BUILT_IN_LLCS: [&str; 2] = ["llc", "llc-22"];

/// Makes gcndbg's arguments of a command that was written for llc or clang. llc's options get their second dash, LLVM's
/// flags go behind `--`, and each of clang's becomes a `--clang-flag`.
pub fn respell(arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut arguments = arguments.peekable();
    let mut ours: Vec<OsString> = Vec::new();
    let mut llvm = Vec::new();
    let mut is_past_dashes = false;
    let mut names_llc = false;
    let mut reads_standard_input = false;
    while let Some(argument) = arguments.next() {
        let text = argument.to_str().unwrap_or_default();
        let name = if text.starts_with('-') { gcndbg_passes::flag_name(text) } else { "" };
        let has_value = text.contains('=');
        let command = ours.get(1).and_then(|word| word.to_str()).unwrap_or_default();
        let is_level = text.strip_prefix("-O").is_some_and(|level| level.trim_start_matches('=').len() == 1);
        let is_clangs = CLANG_OPTIONS_WITH_VALUES.iter().chain(&CLANG_FLAGS).any(|start| text.starts_with(start));
        if is_level {
            ours.push(argument);
        } else if LLC_OPTIONS.contains(&name) {
            ours.push(format!("--{}", text.trim_start_matches('-')).into());
            if !has_value && name != "global-isel" {
                ours.extend(arguments.next());
            }
        } else if name == "o" && WRITING_COMMANDS.contains(&command) {
            ours.push(argument.clone());
            if !has_value {
                ours.extend(arguments.next());
            }
        } else if let Some((_, takes_value)) = OUTPUT_OPTIONS.iter().find(|(own, _)| *own == name) {
            let value = if *takes_value && !has_value { arguments.next() } else { None };
            let value =
                value.as_ref().and_then(|value| value.to_str()).or(text.split_once('=').map(|(_, value)| value));
            ensure!((command, value) != ("asm", Some("obj")), "asm gives assembly, and no object: leave -filetype out");
        } else if text == "--" {
            is_past_dashes = true;
        } else if is_past_dashes {
            llvm.push(argument);
        } else if is_clangs {
            let value = if CLANG_OPTIONS_WITH_VALUES.contains(&text) { arguments.next() } else { None };
            ours.extend([argument].into_iter().chain(value).flat_map(|word| ["--clang-flag".into(), word]));
        } else if name.len() > 1
            && (!text.starts_with("--") || gcndbg_sessions::is_safe_flag(text) || (names_llc && !is_our_option(name)))
        {
            llvm.push(argument.clone());
            llvm.extend(arguments.next_if(|next| !has_value && next.to_str().is_some_and(is_a_value)));
        } else if (1..=2).contains(&ours.len()) && !command.starts_with('-') && is_llc(text) {
            names_llc = true;
            reads_standard_input = true;
            ours.extend((!BUILT_IN_LLCS.contains(&text)).then(|| format!("--llc={text}").into()));
        } else {
            let takes_any_value = ["--bad-asm", "--against", "--clang-flag", "--llc", "--run"].contains(&text);
            reads_standard_input &= !name.is_empty();
            ours.push(argument);
            if takes_any_value {
                ours.extend(arguments.next());
            }
        }
    }
    ours.extend(reads_standard_input.then(|| "-".into()));
    if !llvm.is_empty() {
        ours.push("--".into());
    }
    ours.append(&mut llvm);
    Ok(ours)
}

fn is_our_option(name: &str) -> bool {
    let all = Arguments::command();
    let mut options = all.get_subcommands().chain([&all]).flat_map(clap::Command::get_arguments);
    name == "help" || options.any(|option| option.get_long() == Some(name))
}

/// Whether a word after one of LLVM's flags is its value, and neither a flag nor the input.
fn is_a_value(word: &str) -> bool {
    !word.starts_with('-') && !word.contains(['.', '/']) && !Path::new(word).exists()
}

/// As in `llc`, `llc-19` and `build/bin/llc`.
fn is_llc(word: &str) -> bool {
    let release = Path::new(word).file_name().and_then(|name| name.to_str()?.strip_prefix("llc"));
    release.is_some_and(|release| {
        release.is_empty() || release.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok())
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use gcndbg_passes::Options;

    use super::*;

    fn options(line: &str) -> Result<Options> {
        let arguments = Arguments::try_parse_from(respell(line.split(' ').map(OsString::from))?)?;
        arguments.debug.setup.options(&Options::default(), &[])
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
    fn a_pasted_command_of_llcs_is_taken_as_it_is() {
        let pasted = "gcndbg llc-19 -mcpu=gfx900 -amdgpu-sdwa-peephole=0 -amdgpu-snop-padding 2 --verify-machineinstrs k.ll \
                      -filetype=obj -o k.o";
        let flags = ["-amdgpu-sdwa-peephole=0", "-amdgpu-snop-padding", "2", "--verify-machineinstrs"];
        let expected = Options {
            cpu: Some("gfx900".into()),
            llc: Some("llc-19".into()),
            llvm_flags: flags.map(String::from).into(),
            ..Options::default()
        };
        assert_eq!(options(pasted).unwrap(), expected);
        assert_eq!(options("gcndbg llc k.ll -- -o -").unwrap(), Options::default());
    }
}
