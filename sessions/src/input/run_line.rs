//! The subtarget that one of LLVM's tests is run for.

use gcndbg_passes::{Options, Source};

/// Where neither the options nor the functions name a subtarget, takes the first that a `RUN:` line does, with that
/// line's triple and features. Returns a note if it did.
pub fn take_subtarget_from_run_line(source: &Source, options: &mut Options) -> Option<String> {
    let names_its_own = || String::from_utf8_lossy(&source.bytes).contains("\"target-cpu\"=");
    let is_for_gcn = |line: &&str| {
        value(line, "mcpu").is_some()
            && value(line, "mtriple").or(value(line, "march")).is_none_or(|target| target.starts_with("amdgcn"))
    };
    let line =
        options.cpu.is_none().then(|| source.run_lines().find(is_for_gcn)).flatten().filter(|_| !names_its_own())?;
    options.triple = options.triple.take().or(value(line, "mtriple").or(value(line, "march")).map(String::from));
    if options.features.is_empty() {
        options.features = value(line, "mattr").unwrap_or_default().into();
    }
    options.set_target_id(value(line, "mcpu")?).ok()?;
    Some(format!("the subtarget, the triple and the features are those of the first RUN line for amdgcn:{line}"))
}

fn value<'a>(line: &'a str, option: &str) -> Option<&'a str> {
    let mut words = line.split([' ', '\t', '\r', '=']).filter(|word| !word.is_empty());
    words.find(|word| word.starts_with('-') && word.trim_start_matches('-') == option)?;
    words.next()
}
