//! Who says whether a compilation is good or bad.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use gcndbg_driver::Cancel;
use gcndbg_passes::bisect::Verdict;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

const LINKERS: [&str; 2] = ["ld.lld-22", "ld.lld"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    /// The built-in one, by the session's criteria. Where LLVM fails, it is like `Crash`.
    Check,
    Person,
    /// A shell command, whose exit status counts as it does for `git bisect run`.
    Run(String),
    /// Bad when the assembly matches this regular expression.
    BadAsm(String),
    /// Bad when LLVM fails as it does with nothing turned off.
    Crash,
}

#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error("the pattern is no regular expression: {0}")]
    Pattern(#[from] regex::Error),
    #[error("the judge could not be started: {0}")]
    CannotStart(String),
    #[error("{0}")]
    Criteria(String),
    #[error("{{hsaco}} needs LLD to link the code object: install lld-22, or put ld.lld on the PATH")]
    NoLinker,
    #[error("cannot run the judge: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Compiler(#[from] gcndbg_driver::Error),
}

impl Judge {
    /// Finds what is wrong with a judge before any compiling is done for it.
    pub fn check(&self) -> Result<(), JudgeError> {
        match self {
            Self::BadAsm(text) => Ok(pattern(text).map(drop)?),
            Self::Run(command) if command.trim().is_empty() => {
                Err(JudgeError::CannotStart("the command is empty".into()))
            }
            _ => Ok(()),
        }
    }
}

/// As for grep, `^` and `$` match at each line.
pub(crate) fn pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).multi_line(true).build()
}

/// Runs the user's command on the compiled files, and returns its verdict with what it printed. `object` is called
/// only if the command names a file that needs it.
pub(crate) fn run(
    command: &str,
    assembly: &[u8],
    object: impl FnOnce() -> Result<Option<Vec<u8>>, JudgeError>,
    cancel: &Cancel,
) -> Result<(Verdict, String), JudgeError> {
    let folder = tempfile::Builder::new().prefix("gcndbg-").tempdir()?;
    let [asm, obj, hsaco, log] = ["kernel.s", "kernel.o", "kernel.hsaco", "log"].map(|name| folder.path().join(name));
    fs::write(&asm, assembly)?;
    if command.contains("{obj}") || command.contains("{hsaco}") {
        let Some(object) = object()? else {
            return Ok((Verdict::Unknown, "LLVM could not make an object file".into()));
        };
        fs::write(&obj, object)?;
    }
    if command.contains("{hsaco}")
        && let Some(complaint) = link(&obj, &hsaco)?
    {
        return Ok((Verdict::Unknown, complaint));
    }

    let mut script = command.to_owned();
    for (placeholder, path) in [("{asm}", &asm), ("{obj}", &obj), ("{hsaco}", &hsaco)] {
        let path = path.to_string_lossy();
        script = script.replace(placeholder, &shlex::try_quote(&path).map_err(io::Error::other)?);
    }
    let output = File::create(&log)?;
    let status = wait(
        Command::new("sh").args(["-c", &script]).stdin(Stdio::null()).stderr(output.try_clone()?).stdout(output),
        cancel,
    )?;
    let printed = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
    match status.code() {
        Some(0) => Ok((Verdict::Good, printed)),
        Some(125) => Ok((Verdict::Unknown, printed)),
        // These are the shell's own: the program is not executable, or not there.
        Some(126 | 127) => Err(JudgeError::CannotStart(printed.trim().to_owned())),
        _ => Ok((Verdict::Bad, printed)),
    }
}

/// Returns the linker's complaint, if it has one.
fn link(object: &Path, code_object: &Path) -> Result<Option<String>, JudgeError> {
    let try_linker = |linker| Command::new(linker).arg("-shared").arg(object).arg("-o").arg(code_object).output().ok();
    let output = LINKERS.into_iter().find_map(try_linker).ok_or(JudgeError::NoLinker)?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
}

fn wait(command: &mut Command, cancel: &Cancel) -> Result<ExitStatus, JudgeError> {
    let mut child = command.spawn()?;
    let mut pause = Duration::from_micros(200);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if cancel.is_cancelled() {
            child.kill()?;
            child.wait()?;
            return Err(gcndbg_driver::Error::Cancelled.into());
        }
        std::thread::sleep(pause);
        pause = pause.mul_f32(1.1).min(Duration::from_millis(20));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(command: &str) -> Result<Verdict, JudgeError> {
        run(command, b"v_perm_b32\n", || Ok(Some(b"object".into())), &Cancel::default()).map(|(verdict, _)| verdict)
    }

    #[test]
    fn exit_statuses_count_as_for_git_bisect() {
        assert_eq!(verdict("grep -q v_perm {asm} && grep -q object '{obj}'").unwrap(), Verdict::Good);
        assert_eq!(verdict("grep -q v_add {asm}").unwrap(), Verdict::Bad);
        assert_eq!(verdict("exit 125").unwrap(), Verdict::Unknown);
        assert_eq!(verdict("kill -SEGV $$").unwrap(), Verdict::Bad);
    }

    #[test]
    fn a_judge_that_is_not_there_is_an_error_and_not_bad() {
        let error = verdict("./no-such-judge {asm}").unwrap_err();
        assert!(error.to_string().contains("no-such-judge"), "{error}");
    }
}
