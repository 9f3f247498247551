//! Turns a fault into a small case, and writes that up as a bug report.
//!
//! A report takes four steps. [`blame_fault`] finds the fault, and [`Case::find`] what kind of case it makes.
//! [`reduce::Fault::reduce`] may then shrink the module. [`Case::findings`] finds everything anew on that smaller
//! module, so that the report says only what holds for the files in it. [`Findings::write`] writes those.
//!
//! This module knows nothing of the command line or of signals, and prints nothing.

pub mod reduce;

mod issue;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcndbg_passes::bisect::Finding;
use gcndbg_passes::{Assembly, Source};

pub use self::issue::Findings;
use self::issue::{CodeOrigin, FILES, MODULE};
use self::reduce::Fault;
use crate::blame::{Blame, Cause};
use crate::{
    Catalogue, CatalogueEntry, Checkpoints, Command, Effect, Investigation, Judge, Session, disk, write_launch,
};

/// Blames a compilation that has ended. If the session's toggles hide the fault, they are taken back first.
pub fn blame_fault(investigation: &mut Investigation) -> Result<Arc<Blame>, String> {
    let blame = investigation.await_blame(false)?;
    let setup = investigation.session().setup().clone();
    let is_disturbed = matches!(blame.cause, Cause::Disturbed(_));
    if is_disturbed || !setup.is_toggled() || Fault::of(investigation, &blame).is_some() {
        return Ok(blame);
    }
    investigation.apply(Command::Configure(setup.untoggled().options));
    for id in setup.skips {
        investigation.apply(Command::Unskip(id));
    }
    investigation.settle();
    investigation.await_blame(false)
}

/// Refuses a folder that has a file of an earlier report.
pub fn require_unused(folder: &Path) -> Result<(), String> {
    match FILES.iter().map(|name| folder.join(name)).find(|path| path.exists()) {
        Some(path) => {
            Err(format!("{} exists, and may have been edited: remove it, or give another folder", path.display()))
        }
        None => Ok(()),
    }
}

/// What there is to report.
pub enum Case {
    /// Blame has found a fault of LLVM's. Only such a case can be reduced.
    Blamed(Box<Fault>),
    /// Only the session's own judge sees the fault. Its marks hold for just this module.
    Bisected,
    /// The code is wrong, but was given as assembly. With no compiler, the report holds the code itself.
    GivenCode(Arc<Assembly>),
    /// Blame has found a fault in a log, whose compiler cannot be run again.
    Logged,
}

impl Case {
    /// Fails if there is no fault. `blame` is that of the investigation, whose bisection is finished if it has one.
    pub fn find(original: &mut Investigation, blame: &Blame) -> Result<Self, String> {
        let no_fault = || format!("there is no fault to report. {}", blame.headline());
        if original.session().setup().options.log.is_some() {
            let is_found = blame.culprit().is_some() || matches!(blame.cause, Cause::Range(..));
            return if is_found { Ok(Self::Logged) } else { Err(no_fault()) };
        }
        if let Some(assembly) = original.session().setup().options.asm.clone() {
            return if matches!(blame.cause, Cause::NoSteps) { Ok(Self::GivenCode(assembly)) } else { Err(no_fault()) };
        }
        if let Some(fault) = Fault::of(original, blame) {
            return Ok(Self::Blamed(fault.into()));
        }
        let bisected = if original.bisection().is_some() { original.await_bisection() } else { None };
        match bisected.as_ref().map(|result| &result.finding) {
            Some(Finding::Culprits(_) | Finding::Range { .. } | Finding::NotOptional) => Ok(Self::Bisected),
            _ => Err(no_fault()),
        }
    }

    /// All that the report says. `reduced` is the smaller module, if there is one.
    pub fn findings(
        self,
        original: &Investigation,
        blame: Arc<Blame>,
        reduced: Option<Vec<u8>>,
        catalogue: &Catalogue,
    ) -> Result<Findings, String> {
        let session = original.session();
        let unchanged = || Findings::new(Source::new(MODULE, session.source().bytes.clone()).into(), original);
        match self {
            Self::GivenCode(assembly) => {
                let flags = original.recording().meaningful_flags();
                Ok(Findings { blame: Some(blame), origin: CodeOrigin::Given { assembly, flags }, ..unchanged() })
            }
            Self::Logged => Ok(Findings { blame: Some(blame), origin: CodeOrigin::Logged, ..unchanged() }),
            Self::Bisected => {
                let findings = unchanged();
                let renamed = session.with_module(Arc::clone(&findings.module));
                let bisection =
                    Investigation::new(original.worker().clone(), renamed, Checkpoints::Leave).await_bisection();
                Ok(Findings { bisection, ..findings })
            }
            Self::Blamed(fault) => {
                let text = match reduced {
                    Some(text) => text,
                    None => reduce::as_text(original.worker(), session.source(), &session.setup().options)?,
                };
                examine(original, *fault, Source::new(MODULE, without_local_names(&text)).into(), catalogue)
            }
        }
    }
}

/// Blames, bisects and tries the workarounds on the module that the report will hold.
fn examine(
    original: &Investigation,
    mut fault: Fault,
    module: Arc<Source>,
    catalogue: &Catalogue,
) -> Result<Findings, String> {
    // An input that is generated for the smaller kernel is smaller too, so it is preferred if it shows the fault.
    let criteria = original.session().criteria();
    let failing_launch = std::mem::replace(&mut fault.criteria.launch, criteria.launch.clone());
    if criteria.has_arguments() || !fault.is_in(Source::clone(&module)) {
        fault.criteria.launch = failing_launch;
    }
    let mut session = Session::new(Arc::clone(&module), original.session().llvm.clone());
    session.apply(Command::Configure(fault.setup.options));
    for id in fault.setup.skips {
        session.apply(Command::Skip(id));
    }
    session.apply(Command::Check(fault.criteria));

    let mut investigation = Investigation::new(original.worker().clone(), session, Checkpoints::Leave);
    investigation.settle();
    let blame = investigation.await_blame(false)?;
    let bisection = investigation.await_bisection();
    let workarounds = catalogue.entries.iter().map(CatalogueEntry::workaround).collect();
    let mut trials = investigation.try_workarounds(Judge::Check, workarounds, None).ok_or("there is no code")?;
    while trials.advance(true) {}
    let fixing = trials.attempts.iter().filter(|attempt| attempt.effect == Effect::Fixes);
    let fixes = fixing.filter_map(|attempt| catalogue.entry(&attempt.name)).cloned().collect();
    Ok(Findings { blame: Some(blame), bisection, fixes, ..Findings::new(module, original) })
}

/// Drops the names that LLVM's printer puts at the top, which are paths on the user's machine.
fn without_local_names(module: &[u8]) -> Vec<u8> {
    let is_local = |line: &&[u8]| line.starts_with(b"; ModuleID") || line.starts_with(b"source_filename");
    module.split_inclusive(|&byte| byte == b'\n').filter(|line| !is_local(line)).flatten().copied().collect()
}

/// The files in which a module is reduced for a report. If that is interrupted, they stay as a whole case.
pub struct PartialCase {
    pub module: PathBuf,
}

impl PartialCase {
    /// Chooses a name in the folder, and writes the launch that shows the fault beside it.
    pub fn create(folder: &Path, blame: &Blame) -> Result<Self, String> {
        create_folder(folder)?;
        let module = disk::unused_name(&folder.join("partly-reduced"), "ll");
        if let Some(launch) = &blame.check.worst.launch {
            write_launch(launch, &reduce::launch_beside(&module)).map_err(|error| error.to_string())?;
        }
        Ok(Self { module })
    }

    pub fn remove(self) {
        let launch = reduce::launch_beside(&self.module);
        for path in [&self.module, &launch, &launch.with_extension("npz")] {
            // Not each of them is always there.
            let _ = std::fs::remove_file(path);
        }
    }
}

fn create_folder(folder: &Path) -> Result<(), String> {
    std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))
}
