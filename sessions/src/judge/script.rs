//! The user's own judge: a shell command.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use gcndbg_driver::Cancel;
use gcndbg_passes::bisect::Verdict;

use crate::system::subprocess;
use crate::{JudgeError, shell};

/// How often a command is run on one probe before a status that may be an accident counts.
const MOST_RUNS: usize = 3;
/// The exit status by which a command says that it cannot tell, as for `git bisect run`.
const CANNOT_TELL: i32 = 125;
/// The shell's own statuses for a program that it cannot start.
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;
const LINKERS: [&str; 2] = ["ld.lld-22", "ld.lld"];
/// What a command may write for each compiled file, with the environment variable that holds its path.
const PLACEHOLDERS: [(&str, &str); 3] = [("{asm}", "GCNDBG_ASM"), ("{obj}", "GCNDBG_OBJ"), ("{hsaco}", "GCNDBG_HSACO")];

/// Runs the user's command on the compiled files, and returns its verdict with what it printed. `object` is called
/// only if the command names a file that needs it.
pub(crate) fn run(
    command: &str,
    assembly: &[u8],
    object: impl FnOnce() -> Result<Option<Vec<u8>>, JudgeError>,
    time_limit: Duration,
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

    let mut shell = Command::new("sh");
    shell.args(["-c", &shell::substitute(command, &PLACEHOLDERS)]);
    shell.envs(PLACEHOLDERS.map(|(_, variable)| variable).into_iter().zip([asm, obj, hsaco]));
    let output = File::create(&log)?;
    shell.stderr(output.try_clone()?).stdout(output);
    let mut status = None;
    for _ in 0..MOST_RUNS {
        let start = Instant::now();
        status = subprocess::run(&mut shell, folder.path(), || cancel.is_cancelled() || start.elapsed() > time_limit)?;
        if cancel.is_cancelled() {
            return Err(gcndbg_driver::Error::Cancelled.into());
        }
        if !status.is_some_and(may_be_an_accident) {
            break;
        }
    }
    let printed = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
    let Some(status) = status else {
        return Ok((Verdict::Unknown, format!("{printed}\nThe judge was stopped after {time_limit:.0?}.")));
    };
    match status.code() {
        Some(0) => Ok((Verdict::Good, printed)),
        Some(CANNOT_TELL) => Ok((Verdict::Unknown, printed)),
        Some(NOT_EXECUTABLE | NOT_FOUND) => Err(JudgeError::CannotStart(printed.trim().to_owned())),
        _ => Ok((Verdict::Bad, printed)),
    }
}

/// Links an object file into a code object. Returns the linker's complaint, if it has one.
fn link(object: &Path, code_object: &Path) -> Result<Option<String>, JudgeError> {
    let try_linker = |linker| Command::new(linker).arg("-shared").arg(object).arg("-o").arg(code_object).output().ok();
    let output = LINKERS.into_iter().find_map(try_linker).ok_or(JudgeError::NoLinker)?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
}

/// Whether the status may come from the machine and not from the test. ssh exits with 255 when its connection drops,
/// and a shell with 128 plus the number of a signal.
fn may_be_an_accident(status: ExitStatus) -> bool {
    status.code().is_none_or(|code| code > 128)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(command: &str) -> Result<Verdict, JudgeError> {
        run(command, b"v_perm_b32\n", || Ok(Some(b"object".into())), Duration::from_secs(60), &Cancel::default())
            .map(|(verdict, _)| verdict)
    }

    #[test]
    fn exit_statuses_count_as_for_git_bisect() {
        assert_eq!(verdict("grep -q v_perm {asm} && grep -q object '{obj}'").unwrap(), Verdict::Good);
        assert_eq!(verdict("grep -q v_add {asm}").unwrap(), Verdict::Bad);
        assert_eq!(verdict("exit 125").unwrap(), Verdict::Unknown);
        assert_eq!(verdict("kill -SEGV $$").unwrap(), Verdict::Bad);
    }

    #[test]
    fn a_judge_that_hangs_cannot_tell() {
        let (verdict, printed) =
            run("sleep 1000; exit 1", b"", || Ok(None), Duration::ZERO, &Cancel::default()).unwrap();
        assert!(verdict == Verdict::Unknown && printed.contains("stopped"), "{printed}");
    }

    #[test]
    fn a_judge_that_is_not_there_is_an_error_and_not_bad() {
        let error = verdict("./no-such-judge {asm}").unwrap_err();
        assert!(error.to_string().contains("no-such-judge"), "{error}");
    }
}
