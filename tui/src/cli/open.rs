//! From a command's file and options to a session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use gcndbg_driver::Worker;
use gcndbg_exec::Criteria;
use gcndbg_passes::Options;
use gcndbg_sessions::{
    Checkpoints, Command, Conversion, Destination, FolderEntry, Input, Investigation, Recipe, Session,
};

use super::options::{Compile, General};
use super::output::tell;
use super::{run_line, save};

pub struct Opened {
    pub session: Session,
    /// The file that the session came from, if it is a saved one.
    pub file: Option<Destination>,
    /// The file that the module came from, if it is not a session's.
    pub module_path: Option<PathBuf>,
}

/// Whether the file's name is that of assembly, an object or a code object.
pub fn is_code(path: &Path) -> bool {
    gcndbg_sessions::is_assembly(path) || gcndbg_sessions::is_object(path)
}

pub fn worker(general: &General) -> Worker {
    Worker::own_binary(general.time_limit)
}

/// Refuses a session that would reach outside the compilation, unless `--trust` is given. `own_llc` is the compiler
/// that the user has named.
pub fn require_trust(session: &Session, path: &Path, own_llc: Option<&str>, general: &General) -> Result<()> {
    let untrusted =
        if general.trust { Vec::new() } else { gcndbg_sessions::untrusted(session, own_llc, &worker(general)) };
    ensure!(
        untrusted.is_empty(),
        "{} asks for what is not known to be safe, and may run a program, touch files or never end: {}\n\
         Pass --trust to allow that.",
        path.display(),
        untrusted.join(" ")
    );
    Ok(())
}

/// The session for the file and the options. A folder of several kernels is refused with their list, unless the options
/// pick one.
pub fn session(compile: &Compile) -> Result<Opened> {
    session_picking(compile, |entries| bail!("{}", choices(entries)))
}

/// Like `session`, but `pick` chooses among the entries of a folder.
pub fn session_picking(compile: &Compile, pick: impl FnOnce(&[FolderEntry]) -> Result<usize>) -> Result<Opened> {
    let path = compile.file.as_deref().context("no file is given")?;
    let file = path.is_file().then(|| path.to_owned());
    // The file is noted before it is read, so that a change in between is not overwritten.
    let own = file.clone().map(Destination::own);
    let conversion = conversion(compile)?;
    let mut sizes = None;
    let mut base;
    let mut opened = match input(compile, &conversion, pick)? {
        Input::Module(module) => {
            module.notes.iter().for_each(|note| tell(&format!("note: {note}")));
            sizes = Some(module.sizes);
            base = module.options;
            let session = Session::new(Arc::new(module.source), gcndbg_llvm::llvm_version());
            Opened { session, file: None, module_path: file }
        }
        Input::Session(session) => {
            require_trust(&session, path, conversion.options.llc.as_deref(), &compile.general)?;
            base = session.setup().options.clone();
            Opened { session: *session, file: own, module_path: None }
        }
    };
    let session = &mut opened.session;
    if let Some(path) = &compile.save {
        *save::destination(compile) = Some(Destination::choose(path, session, opened.file.as_ref())?);
    }
    if !opened.file.as_ref().is_some_and(Destination::is_rescued) {
        rescue_note(session).iter().for_each(|note| tell(&format!("note: {note}")));
    }
    let is_session = sizes.is_none();
    if !is_session || compile.run_line.is_some() {
        base = run_line::apply(compile, session.source(), base)?;
    }
    let options = compile.setup.options(&base, &session.source().bytes)?;
    if options != session.setup().options || session.commands().next().is_none() {
        session.apply(Command::Configure(options));
    }
    let mut criteria = Criteria::clone(session.criteria());
    criteria.front_end = sizes.unwrap_or(criteria.front_end);
    criteria.kernel = compile.kernel.clone().or(criteria.kernel);
    if criteria != **session.criteria() {
        session.apply(Command::Check(criteria));
    }
    compile.setup.skip.iter().for_each(|id| session.apply(Command::Skip(id.clone())));
    Ok(opened)
}

pub fn conversion(compile: &Compile) -> Result<Conversion> {
    Ok(Conversion {
        options: compile.setup.without_assembly(&Options::default())?,
        opt_level: compile.setup.opt_level,
        clang_flags: compile.clang_flag.clone(),
    })
}

pub fn input(
    compile: &Compile,
    conversion: &Conversion,
    pick: impl FnOnce(&[FolderEntry]) -> Result<usize>,
) -> Result<Input> {
    let path = compile.file.as_deref().context("no file is given")?;
    read(compile, path, conversion, pick).with_context(|| path.display().to_string())
}

/// How to read the module's file again. A session and standard input have none.
pub fn recipe(compile: &Compile, opened: &Opened) -> Result<Option<Recipe>> {
    let conversion = conversion(compile)?;
    Ok(opened.module_path.clone().map(|path| Recipe { path, conversion }))
}

fn read(
    compile: &Compile,
    path: &Path,
    conversion: &Conversion,
    pick: impl FnOnce(&[FolderEntry]) -> Result<usize>,
) -> Result<Input> {
    ensure!(
        !gcndbg_sessions::is_assembly(path),
        "this is assembly: give the IR that it was made from, and it as --asm. Only `check` takes it alone"
    );
    if !path.is_dir() {
        return Ok(gcndbg_sessions::read(path, conversion)?);
    }
    let all = FolderEntry::all_in(path)?;
    let entries = FolderEntry::narrow(all, compile.kernel.as_deref(), conversion.options.cpu.as_deref())?;
    let chosen = if entries.len() == 1 { 0 } else { pick(&entries)? };
    Ok(Input::Module(entries[chosen].read()?.into()))
}

/// The message that lists the entries of a folder.
pub fn choices(entries: &[FolderEntry]) -> String {
    let listed: String = entries.iter().map(|entry| format!("\n  {entry}")).collect();
    format!(
        "it holds {} modules. Pick one with --kernel NAME and -mcpu, or give its own folder:{listed}",
        entries.len()
    )
}

pub fn investigation(compile: &Compile, session: Session, checkpoints: Checkpoints) -> Investigation {
    Investigation::new(worker(&compile.general), session, checkpoints)
}

/// A note that names the files with unsaved work on an input of this name, if there are any.
pub fn rescue_note(session: &Session) -> Option<String> {
    let paths: Vec<_> = session.rescued().iter().map(|path| path.display().to_string()).collect();
    (!paths.is_empty()).then(|| format!("unsaved work is kept in {}: open that to go on with it", paths.join(" and ")))
}
