//! Answers a worker's job from a `-print-after-all` log, with no compiler at hand.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use gcndbg_driver::Outcome;
use gcndbg_driver::protocol::{Event, Goal, Job, Output, Target};
use gcndbg_passes::{Assembly, Failure, FailureKind, Name};
use regex::Regex;

use crate::host::Linked;
use crate::log::archive::Archive;
use crate::log::dump::Extent;
use crate::log::{Log, PassRun, Writer};
use crate::programs::{Programs, cannot};
use crate::runner::without_stack_dump;
use crate::steps::{StepList, Steps};
use crate::{Abort, assembly, ir};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const UTF16_MARKS: [[u8; 2]; 2] = [[0xff, 0xfe], [0xfe, 0xff]];
const BYTE_ORDER_MARK: char = '\u{feff}';
/// A longer line is taken as several.
const LONGEST_LINE: u64 = 1 << 28;

/// A line of the stack dump that LLVM prints when it crashes.
static RUNNING_PASS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Running pass '(.*?)' on (?:function '@(.*)'|module|loop)").expect("it is tested"));
static TRIPLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?m)^target triple = "(\w+)"#).expect("it is tested"));
static SUBTARGET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""target-cpu"="(gfx\w+)""#).expect("it is tested"));

/// A log that has been indexed.
pub struct LoggedJobs<'a> {
    linked: Linked<'a>,
    steps: Steps,
    outcome: Outcome,
}

impl<'a> LoggedJobs<'a> {
    /// `code` is the assembly that the logged compiler has made, if that is at hand.
    pub fn read(
        linked: Linked<'a>,
        path: &str,
        code: Option<&Assembly>,
        target: &Target,
        job: &Job,
    ) -> Result<Self, Abort> {
        let refuse = |why: &dyn std::fmt::Display| Abort::bad_input(format!("--log {path}: {why}"));
        let (steps, failure) = index(linked, path.as_ref(), &target.functions).map_err(|error| refuse(&error))?;
        require_own(&steps, target, failure.is_some()).map_err(|why| refuse(&why))?;
        let outcome = match (failure, code) {
            (Some(failure), _) => Err(failure),
            (None, Some(code)) => Ok(Output { code: code.text.as_bytes().into(), ..Output::default() }),
            (None, None) => {
                let programs = Programs { linked, steps: &steps, compiler: None };
                let output = assembly::of_log(linked, &steps, || programs.input(), target, job);
                Ok(output.map_err(|why| refuse(&format!("{why}\nGive the compiler's code with --asm FILE.")))?)
            }
        };
        Ok(Self { linked, steps, outcome })
    }

    pub fn answer(&self, job: &Job) -> Result<Outcome, Abort> {
        let programs = Programs { linked: self.linked, steps: &self.steps, compiler: None };
        match &job.goal {
            Goal::Assembly | Goal::Preview(_) => Ok(self.outcome.clone()),
            Goal::Verify => match &self.outcome {
                Err(failure) => Ok(Err(programs.first_invalid(failure)?.unwrap_or_else(|| failure.clone()))),
                compiled => Ok(compiled.clone()),
            },
            Goal::Record { .. } => {
                let send = |record| self.linked.host.send(&Event::Record(record));
                self.steps.send(&BTreeSet::new(), self.outcome.is_ok(), send);
                Ok(self.outcome.clone())
            }
            Goal::Inspect { ticks, .. } => programs.inspect(ticks),
            Goal::Examine { tick, kernel, forms } => programs.examine(*tick, kernel, forms),
            _ => Ok(cannot("that needs a compiler, and there is only its log")),
        }
    }
}

/// Reads the log once. Returns its steps, and the failure with which it ends, if any.
fn index(linked: Linked, path: &Path, functions: &[Name]) -> io::Result<(Steps, Option<Failure>)> {
    let file = as_plain_text(path)?;
    let mut reader = BufReader::with_capacity(1 << 20, file.try_clone()?);
    let no_skips = BTreeSet::new();
    let no_visits = BTreeSet::new();
    let mut list = StepList::new(linked, Archive::of_log(file), &no_skips, &no_visits);
    let mut log = Log::new(Writer::Unknown, functions);
    let mut finished = Vec::new();
    let mut is_for_device = true;
    let mut add = |finished: &mut Vec<PassRun>| {
        for run in finished.drain(..) {
            // hipcc prints the host's compilation into the same log.
            is_for_device = architecture(&run).map_or(is_for_device, |name| name.starts_with("amdg"));
            if is_for_device {
                list.add(run)?;
            }
        }
        io::Result::Ok(())
    };
    let mut bytes = Vec::new();
    let mut start = 0;
    while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)? > 0 {
        let end = start + bytes.len() as u64;
        let line = String::from_utf8_lossy(&bytes);
        let unmarked = line.trim_start_matches(BYTE_ORDER_MARK);
        start += (line.len() - unmarked.len()) as u64;
        log.read(unmarked.trim_end_matches(['\r', '\n']), start..end, &mut finished);
        add(&mut finished)?;
        start = end;
        bytes.clear();
    }
    log.finish(&mut finished);
    add(&mut finished)?;
    let failure = failure(&mut log, &mut list);
    Ok((list.steps, failure))
}

/// The file, or a copy of it that is unpacked or in UTF-8.
fn as_plain_text(path: &Path) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("this is no file, and a log is read more than once: save it first"));
    }
    let file = File::open(path)?;
    let mut magic = [0; 2];
    file.read_at(&mut magic, 0)?;
    let packed: Box<dyn Read> = match magic {
        GZIP_MAGIC => Box::new(MultiGzDecoder::new(file)),
        _ if UTF16_MARKS.contains(&magic) => Box::new(file),
        _ => return Ok(file),
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut DecodeReaderBytesBuilder::new().build(packed), &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

fn architecture(run: &PassRun) -> Option<&str> {
    let dump = run.dump.as_ref().filter(|dump| dump.extent() == Some(Extent::Module))?;
    Some(TRIPLE.captures(&dump.text)?.get(1)?.as_str())
}

/// The crash or the fatal error among the log's messages. Its pass becomes the last step.
fn failure(log: &mut Log, list: &mut StepList) -> Option<Failure> {
    let messages = std::mem::take(&mut log.other.messages);
    let complaint = without_stack_dump(&messages);
    let failure = match complaint.find("LLVM ERROR") {
        Some(_) => Failure::new(FailureKind::Error, complaint),
        None if messages.contains("Stack dump:") => {
            Failure::new(FailureKind::Signal, format!("LLVM crashed\n{complaint}").trim())
        }
        None => return None,
    };
    let Some(running) = RUNNING_PASS.captures_iter(&messages).last() else { return Some(failure) };
    let run = log.unfinished_pass(&running[1], running.get(2).map(|name| name.as_str().trim_matches('"').into()));
    Some(list.add_failed(&run, failure))
}

/// Refuses a log that is not of one compilation of this module, for this subtarget.
fn require_own(steps: &Steps, target: &Target, has_failed: bool) -> Result<(), String> {
    if steps.passes.is_empty() {
        return Err("it has no dump. Save the standard error of a compiler that is given -print-after-all".into());
    }
    let functions: HashSet<_> = target.functions.iter().collect();
    let own =
        || steps.passes.iter().filter(|step| step.pass.function.as_ref().is_some_and(|name| functions.contains(name)));
    if !has_failed && !own().any(|step| step.pass.machine) {
        return Err("it has the machine IR of no function of this module".into());
    }
    let mut selected = HashSet::new();
    if let Some(again) = own().find(|step| step.pass.is_selection() && !selected.insert(&step.pass.function)) {
        let name = again.pass.function.as_deref().unwrap_or_default();
        return Err(format!("it has several compilations of @{name}, as for several subtargets. Make a log of one"));
    }
    let first =
        own().find(|step| step.pass.machine).and_then(|first| steps.passes.iter().position(|step| step.id == first.id));
    let module = ir::last_module(steps, first.unwrap_or(steps.passes.len()))?.map(|(_, text)| text).unwrap_or_default();
    let named: BTreeSet<_> =
        SUBTARGET.captures_iter(&module).filter_map(|found| Some(found.get(1)?.as_str())).collect();
    match named.first() {
        // An old name such as `tahiti` cannot be compared.
        Some(own) if target.cpu.starts_with("gfx") && !named.contains(target.cpu.as_str()) => {
            Err(format!("it is for {own}, and not for {}", target.cpu))
        }
        _ => Ok(()),
    }
}
