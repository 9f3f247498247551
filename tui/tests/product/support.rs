//! The inputs, and ways to run gcndbg and LLVM's own tools on them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gcndbg_driver::{Cancel, Worker};
use gcndbg_passes::{Options, Source};
use gcndbg_sessions::{Recording, Setup};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_gcndbg");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn worker() -> Worker {
    Worker { executable: BINARY.into(), time_limit: Duration::from_secs(600) }
}

/// A file, with the flags that llc needs for it.
#[derive(Debug, Clone)]
pub struct Kernel {
    pub path: PathBuf,
    pub flags: Vec<String>,
}

impl Kernel {
    pub fn new(path: impl Into<PathBuf>, flags: &str) -> Self {
        Self { path: path.into(), flags: flags.split_whitespace().map(Into::into).collect() }
    }

    /// One of the files in `tests/data`.
    pub fn data(name: &str, flags: &str) -> Self {
        Self::new(repository().join("tui/tests/data").join(name), flags)
    }

    /// One of the files in `examples/episodes`.
    pub fn episode(name: &str, flags: &str) -> Self {
        Self::new(repository().join("examples/episodes").join(name), flags)
    }

    /// The path of a file beside it.
    pub fn beside(&self, name: &str) -> String {
        self.path.with_file_name(name).display().to_string()
    }

    /// The same, with these flags after its own.
    pub fn with(&self, flags: &str) -> Self {
        Self::new(&self.path, &format!("{} {flags}", self.flags.join(" ")))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        let (own, others): (Vec<_>, Vec<_>) = self.flags.iter().partition(|flag| flag.starts_with("--llc="));
        command.args(arguments).arg(&self.path).args(own).arg("--").args(others);
        command
    }

    pub fn gcndbg(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn llc(&self, arguments: &[&str]) -> Ran {
        Ran::of(Command::new("llc-22").arg(&self.path).args(&self.flags).args(arguments).args(["-o", "-"]))
    }

    pub fn steps(&self, arguments: &[&str]) -> Vec<Value> {
        self.gcndbg(&[&["steps", "--json"], arguments].concat()).json()["steps"].as_array().unwrap().clone()
    }

    pub fn record(&self) -> Recording {
        let (source, options) = self.source_and_options();
        Recording::make(&worker(), &source, Setup { options, ..Setup::default() }, true, &Cancel::default())
    }

    /// For tests that drive a worker themselves.
    pub fn source_and_options(&self) -> (Arc<Source>, Options) {
        let source = Source::new(self.path.display().to_string(), std::fs::read(&self.path).unwrap());
        (Arc::new(source), options_of(&self.flags))
    }
}

/// The options that these flags of llc's stand for.
pub fn options_of(flags: &[String]) -> Options {
    let mut options = Options::default();
    for flag in flags {
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("-mcpu", cpu) => options.cpu = Some(cpu.into()),
            ("-mtriple", triple) => options.triple = Some(triple.into()),
            ("--llc", llc) => options.llc = Some(llc.into()),
            ("-mattr", features) => options.features = features.into(),
            ("-passes", pipeline) => options.passes = Some(pipeline.into()),
            ("-global-isel", "") => options.global_isel = true,
            (level, "") if level.starts_with("-O") => options.opt_level = level[2..].parse().unwrap(),
            _ => options.llvm_flags.push(flag.clone()),
        }
    }
    options
}

/// A kernel that a test has written, in a folder of its own.
pub struct Scratch {
    pub kernel: Kernel,
    _folder: tempfile::TempDir,
}

impl Scratch {
    pub fn new(module: &str, flags: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let kernel = Kernel::new(folder.path().join("kernel.ll"), flags);
        std::fs::write(&kernel.path, module).unwrap();
        Self { kernel, _folder: folder }
    }

    /// A copy of an example's kernel.
    pub fn of(kernel: &Kernel) -> Self {
        Self::new(&std::fs::read_to_string(&kernel.path).unwrap(), &kernel.flags.join(" "))
    }

    /// Runs a line of shell in its folder.
    pub fn shell(&self, line: &str) -> Ran {
        shell(line, self.kernel.beside(""))
    }

    pub fn has(&self, name: &str) -> bool {
        Path::new(&self.kernel.beside(name)).exists()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.kernel.beside(name)).unwrap()
    }

    /// Writes a file beside the kernel, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.kernel.beside(name);
        std::fs::write(&path, contents).unwrap();
        path
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code().unwrap_or(-1), out: text(stdout), err: text(stderr) }
    }

    /// Standard output, of a run that succeeded.
    #[track_caller]
    pub fn done(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Asserts that the input was refused, with a message that has this in it.
    #[track_caller]
    pub fn refused(&self, cause: &str) {
        assert!(self.status == 2 && self.out.is_empty() && self.err.contains(cause), "{self:?}");
    }
}

pub fn gcndbg(arguments: &[&str]) -> Ran {
    Ran::of(Command::new(BINARY).args(arguments))
}

/// Runs a line of shell in a folder, with the built binary first on the PATH.
pub fn shell(line: &str, folder: impl AsRef<Path>) -> Ran {
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    Ran::of(Command::new("bash").args(["-o", "pipefail", "-c", line]).env("PATH", path).current_dir(folder))
}

/// Waits for something that another process is about to bring about.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "never: {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}
