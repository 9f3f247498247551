//! clang in the place of an llc.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gcndbg_passes::{Options, flag_name};

/// The options of `clang -cc1` that steer its backend, with llc's for each.
pub const BACKEND_OPTIONS: [(&str, &str); 4] = [
    ("-ffp-contract=fast", Options::CONTRACT),
    ("-menable-no-infs", "-enable-no-infs-fp-math"),
    ("-menable-no-nans", "-enable-no-nans-fp-math"),
    ("-emit-obj", "-filetype=obj"),
];

/// The clang that this program runs, if it is a clang or a wrapper such as hipcc.
pub fn behind(program: &Path) -> Option<PathBuf> {
    let plan = Command::new(program).args(["-###", "-c", "-x", "c", "/dev/null"]).stdin(Stdio::null()).output().ok()?;
    let command = compiler_command(&String::from_utf8_lossy(&plan.stderr))?;
    command.into_iter().next().map(PathBuf::from)
}

/// The words of the first `-cc1` command in what `clang -###` prints.
pub fn compiler_command(plan: &str) -> Option<Vec<String>> {
    plan.lines().filter_map(shlex::split).find(|words| words.get(1).is_some_and(|word| word == "-cc1"))
}

/// The arguments with which clang does what llc does with these. It runs no middle end.
pub fn backend_arguments(llc_arguments: &[impl AsRef<str>]) -> Vec<String> {
    let mut arguments: Vec<String> = ["-cc1", "-S", "-disable-llvm-passes", "-x", "ir"].map(String::from).into();
    let mut add = |words: &[&str]| arguments.extend(words.iter().map(|&word| word.into()));
    for argument in llc_arguments.iter().map(AsRef::as_ref) {
        let value = argument.split_once('=').map_or("", |(_, value)| value);
        match flag_name(argument) {
            _ if argument == "-" || !argument.starts_with('-') => add(&[argument]),
            "mtriple" => add(&["-triple", value]),
            "mcpu" => add(&["-target-cpu", value]),
            "mattr" => {
                for feature in value.split(',') {
                    let sign = if feature.starts_with(['+', '-']) { "" } else { "+" };
                    add(&["-target-feature", &format!("{sign}{feature}")]);
                }
            }
            "o" if !value.is_empty() => add(&["-o", value]),
            "o" | "O0" | "O1" | "O2" | "O3" => add(&[argument]),
            _ => match BACKEND_OPTIONS.iter().find(|(_, of_llc)| *of_llc == argument) {
                Some((own, _)) => add(&[own]),
                None => add(&["-mllvm", argument]),
            },
        }
    }
    // It takes only one kind of output.
    if arguments.iter().any(|argument| argument == "-emit-obj") {
        arguments.retain(|argument| argument != "-S");
    }
    arguments
}
