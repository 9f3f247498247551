//! A module to be judged, with all that it takes to compile and to run it.

use std::fmt::{self, Display};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use gcndbg_driver::protocol::Goal;
use gcndbg_driver::{Cancel, Compiler, Outcome};
use gcndbg_exec::{Argument, Buffer, Criteria, FrontEndSizes, Launch, ModuleChecker};
use gcndbg_generator::random::RandomKernel;
use gcndbg_passes::{Options, Source, Toggles};
use gcndbg_sessions::{BuiltInJudge, Conversion, Input};

use crate::optional::ShippedKernel;
use crate::support::{Kernel, options_of, worker};

pub struct Subject {
    pub source: Arc<Source>,
    pub options: Options,
    /// Without one, the judge generates its inputs.
    pub launch: Option<Launch>,
    pub front_end: FrontEndSizes,
    /// The file that the options name as their log.
    pub log: Option<tempfile::NamedTempFile>,
}

/// An optimization level with a selector.
#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    pub opt_level: u8,
    pub global_isel: bool,
}

pub const MODES: [Mode; 4] = [
    Mode { opt_level: 0, global_isel: false },
    Mode { opt_level: 2, global_isel: false },
    Mode { opt_level: 0, global_isel: true },
    Mode { opt_level: 2, global_isel: true },
];

impl Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "-O{}{}", self.opt_level, if self.global_isel { " -global-isel" } else { "" })
    }
}

impl Subject {
    /// A file, with its own flags.
    pub fn of(file: &Kernel) -> Self {
        let (source, options) = file.source_and_options();
        Self { source, options, launch: None, front_end: FrontEndSizes::default(), log: None }
    }

    /// A front end's IR, with what that says of how to launch it.
    pub fn shipped(row: &ShippedKernel) -> Self {
        let Ok(Input::Module(module)) = gcndbg_sessions::read(&row.ir, &Conversion::default()) else {
            panic!("{} is no module", row.ir.display());
        };
        let options = Options { cpu: Some(row.cpu.clone()), ..module.options };
        Self { source: module.source.into(), options, launch: None, front_end: module.sizes, log: None }
    }

    /// The same with what the front end's settings allow its own code, such as Triton's contraction.
    pub fn as_shipped(row: &ShippedKernel) -> Self {
        let mut subject = Self::shipped(row);
        subject.options.asm = subject.source.shipped.clone();
        subject
    }

    /// A file for another subtarget, with that subtarget's own wave size.
    pub fn retargeted(file: &Kernel, cpu: &str, mode: Mode) -> Self {
        let mut subject = Self::of(file);
        subject.options.choose_subtarget(cpu.into());
        if subject.options.features.contains("wavefrontsize") {
            subject.options.features.clear();
        }
        subject.options.opt_level = mode.opt_level;
        subject.options.global_isel = mode.global_isel;
        subject
    }

    /// The random kernel of this seed, with its own input.
    pub fn random(seed: u64) -> Self {
        let kernel = RandomKernel::new(seed);
        let flags: Vec<_> = kernel.target.flags().split(' ').map(String::from).collect();
        let size = [kernel.work_items as u32, 1, 1];
        let output = || Argument::Buffer(Buffer { end: kernel.output_bytes() as i64, ..Buffer::default() });
        let arguments = vec![Argument::Buffer(Buffer::of(kernel.input.clone())), output(), output()];
        Self {
            source: Arc::new(Source::new(format!("{seed}.ll"), kernel.for_gpu())),
            options: options_of(&flags),
            front_end: FrontEndSizes::default(),
            log: None,
            launch: Some(Launch {
                kernel: None,
                grid: size,
                workgroup: size,
                only: Vec::new(),
                lds: None,
                arguments,
                exec: None,
                heap: None,
                variables: Default::default(),
            }),
        }
    }

    /// The same for another compiler.
    pub fn by(mut self, llc: &str) -> Self {
        self.options.llc = Some(llc.into());
        self
    }

    /// The same as llc-22 logs it.
    pub fn logged(mut self) -> Self {
        let mut module = tempfile::NamedTempFile::new().unwrap();
        module.write_all(&self.source.bytes).unwrap();
        let log = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut llc = Command::new("llc-22");
        llc.arg(module.path()).args(self.flags().split(' ')).args(["-print-after-all", "-filetype=null"]);
        llc.args(self.options.triple.iter().map(|triple| format!("-mtriple={triple}")));
        llc.stderr(log.reopen().unwrap()).status().unwrap();
        self.options.log = Some(log.path().display().to_string());
        self.log = Some(log);
        self
    }

    pub fn compile(&self) -> Outcome {
        self.try_to_compile().unwrap()
    }

    /// Whether its compiler knows its subtarget and can read it.
    pub fn is_accepted(&self) -> bool {
        self.try_to_compile().is_ok()
    }

    pub fn try_to_compile(&self) -> Result<Outcome, gcndbg_driver::Error> {
        let compiler = Compiler::new(worker(), Arc::clone(&self.source), self.options.clone());
        compiler.run(compiler.job(Goal::Assembly, Toggles::default()), &Cancel::default(), |_| {})
    }

    pub fn checker(&self) -> Arc<ModuleChecker> {
        let launch = self.launch.clone().map(Into::into);
        let criteria = Criteria { launch, front_end: self.front_end, ..Criteria::default() };
        BuiltInJudge::new(worker(), Arc::clone(&self.source), self.options.clone(), criteria.into())
            .checker(&Cancel::default())
            .unwrap()
    }

    /// Writes the module and a file that goes with it, and returns them as arguments for `gcndbg check`.
    pub fn keep(&self, option: &str, name: &str, contents: &str) -> String {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let module = folder.join(Path::new(&self.source.name).file_name().unwrap());
        let other = folder.join(name);
        std::fs::write(&module, &self.source.bytes).unwrap();
        std::fs::write(&other, contents).unwrap();
        format!("{} {option} {} {}", module.display(), other.display(), self.flags())
    }

    /// Its options, as llc takes them.
    pub fn flags(&self) -> String {
        let Options { cpu, features, opt_level, global_isel, passes, llc, .. } = &self.options;
        let features = if features.is_empty() { String::new() } else { format!(" -mattr={features}") };
        let passes = passes.as_ref().map_or(String::new(), |passes| format!(" -passes='{passes}'"));
        let mode = Mode { opt_level: *opt_level, global_isel: *global_isel };
        let llc = llc.as_ref().map_or(String::new(), |llc| format!(" --llc={llc}"));
        format!("-mcpu={}{features}{passes}{llc} {mode}", cpu.as_deref().unwrap())
    }
}
