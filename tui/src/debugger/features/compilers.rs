//! Choosing the compiler and its options: for the code that is shown, or for the other side of a comparison.

use std::sync::Arc;

use gcndbg_driver::Error;
use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::Options;
use gcndbg_sessions::{Command, Investigation, Recording, Session, Setup};

use crate::debugger::overlays::{Choice, Item, Overlay, typed_path};
use crate::debugger::request::Request;

/// -O0 to -O3.
const LEVELS: u8 = 4;

/// The session's setup, with what a changed copy of it is wanted for.
#[derive(Clone)]
struct Variation {
    base: Setup,
    purpose: fn(Setup) -> Request,
}

impl Variation {
    /// The changed setup becomes the session's own.
    fn for_compiling(session: &Session) -> Self {
        Self { base: session.setup().clone(), purpose: |setup| Command::Configure(setup.options).into() }
    }

    /// The changed setup becomes the other side of a comparison.
    fn for_comparing(session: &Session) -> Self {
        Self { base: session.setup().clone(), purpose: compare_with }
    }

    /// A change of the options asks for a compilation, so any code or log that was given makes way.
    fn with(&self, change: impl FnOnce(&mut Options)) -> Request {
        let mut setup = self.base.clone();
        setup.options.asm = None;
        setup.options.log = None;
        change(&mut setup.options);
        (self.purpose)(setup)
    }

    fn other_llc(&self) -> Choice<Request> {
        let variation = self.clone();
        let take = move |typed: &str| match gcndbg_sessions::compiler_path(&typed_path(typed.trim()).to_string_lossy())
        {
            Ok(llc) => variation.with(|options| options.llc = llc),
            Err(error) => Request::complain(error),
        };
        let prompt = Overlay::prompt("An llc or Triton's package folder, or nothing for the built-in LLVM", "", take);
        Choice::new('l', "Another llc, or Triton's compiler", prompt.into())
    }

    fn shipped_code(&self, session: &Session) -> Choice<Request> {
        let request = match session.source().shipped.clone() {
            Some(shipped) => self.with(|options| gcndbg_sessions::take_assembly(shipped, options)),
            None => Request::say("No front end has left its code beside this input."),
        };
        Choice::new('h', "The shipped code", request)
    }

    fn assembly_file(&self) -> Choice<Request> {
        let variation = self.clone();
        let take = move |name: &str| match gcndbg_sessions::read_assembly(&typed_path(name.trim())) {
            Ok(assembly) => variation.with(|options| gcndbg_sessions::take_assembly(Arc::new(assembly), options)),
            Err(error) => Request::complain(format!("{name}: {error}")),
        };
        Choice::new('a', "An assembly file", Overlay::prompt("The assembly file", "", take).into())
    }

    fn pick_subtarget(&self, title: &str, recording: &Recording) -> Request {
        let subtargets = match (&recording.target, &recording.result) {
            (Some(target), _) => &target.subtargets,
            (None, Some(Err(Error::Rejected(Rejection::NoSubtarget { subtargets })))) => subtargets,
            (None, _) => return Request::say("LLVM has not listed its subtargets yet."),
        };
        let is_current = |cpu: &String| recording.target.as_ref().is_some_and(|target| target.cpu == *cpu);
        let item = |cpu: &String| {
            let request = self.with(|options| options.choose_subtarget(cpu.clone()));
            Item::new(cpu, if is_current(cpu) { "current" } else { "" }, request)
        };
        let start = subtargets.iter().position(is_current).unwrap_or(0);
        Overlay::pick_from(title, subtargets.iter().map(item).collect(), start).into()
    }
}

/// Compiles again with changed options.
pub fn configure(session: &Session, change: impl FnOnce(&mut Options)) -> Request {
    Variation::for_compiling(session).with(change)
}

pub fn switch_selector(session: &Session) -> Request {
    configure(session, other_selector)
}

pub fn next_level(session: &Session) -> Request {
    configure(session, |options| options.opt_level = (options.opt_level + 1) % LEVELS)
}

pub fn pick_subtarget(investigation: &Investigation) -> Request {
    let mut variation = Variation::for_compiling(investigation.session());
    if investigation.recording().target.is_none() {
        // A module without a subtarget cannot even be opened without this choice, so it is no work to be saved.
        variation.purpose = |setup| Request::ApplyUncounted(Box::new(Command::Configure(setup.options)));
    }
    variation.pick_subtarget("Subtarget", investigation.recording())
}

pub fn pick_compiler(session: &Session) -> Request {
    let variation = Variation::for_compiling(session);
    let choices = vec![
        variation.shipped_code(session),
        Choice::new('b', "The built-in LLVM", variation.with(|options| options.llc = None)),
        variation.other_llc(),
        variation.assembly_file(),
    ];
    Overlay::menu("Take the code from", choices).into()
}

pub fn pick_comparison(investigation: &Investigation) -> Request {
    let session = investigation.session();
    let variation = Variation::for_comparing(session);
    let choices = vec![
        Choice::new('t', "Another subtarget", variation.pick_subtarget("Compare with", investigation.recording())),
        Choice::new('s', "The other selector", variation.with(other_selector)),
        Choice::new('n', "Nothing turned off", compare_with(session.setup().untoggled())),
        Choice::new('0', "-O0", variation.with(|options| options.opt_level = 0)),
        variation.other_llc(),
        variation.shipped_code(session),
        variation.assembly_file(),
    ];
    Overlay::menu("Compare with", choices).into()
}

fn compare_with(setup: Setup) -> Request {
    Request::CompareWith(Some(Box::new(setup)))
}

fn other_selector(options: &mut Options) {
    options.global_isel = !options.global_isel;
}
