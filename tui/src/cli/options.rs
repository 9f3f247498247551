//! The options that several commands share, and what they mean.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, FromArgMatches};
use gcndbg_exec::{Criteria, FloatCase, LaunchPlan};
use gcndbg_passes::Options;
use gcndbg_sessions::{Catalogue, Command, Destination, Judge, Session};

use super::spelling::respell;

#[derive(Debug, Args)]
pub struct Compile {
    /// LLVM IR as text or bitcode, OpenCL or HIP source, a folder of Triton's or IREE's, a saved session, or - for
    /// standard input
    #[arg(required = true)]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub setup: SetupOptions,
    /// The kernel to judge, or to pick from a folder; a C++ name may be given demangled
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// For one of LLVM's tests: compile as this one of its RUN lines for amdgcn does
    #[arg(long, value_name = "N")]
    pub run_line: Option<NonZeroUsize>,
    /// A flag for clang, where the file is source; may be repeated. -I, -D and the like need no such prefix
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    pub clang_flag: Vec<String>,
    /// Save the session
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub general: General,
    /// The file of `--save`, once a session has been opened.
    #[arg(skip)]
    pub destination: Mutex<Option<Destination>>,
}

// What decides the compilation. clap would take a doc comment here for the help text.
#[derive(Debug, Args)]
pub struct SetupOptions {
    /// The subtarget, as in gfx942 or gfx942:xnack-; without it, the one that the module or its RUN line names
    #[arg(long, alias = "offload-arch", value_name = "CPU", overrides_with = "mcpu")]
    mcpu: Option<String>,
    /// Whether that holds for functions that ask for another [default: true, except in a test with a RUN line]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    retarget: Option<bool>,
    /// Debug this llc, clang or hipcc, or the compiler in Triton's package folder; `built-in` is the LLVM inside
    #[arg(long, value_name = "PATH")]
    pub llc: Option<String>,
    /// Take this assembly as the code, in place of compiling
    #[arg(long, value_name = "FILE", conflicts_with_all = ["skip", "with"])]
    pub asm: Option<PathBuf>,
    /// Take the steps from this output of -print-after-all, in place of compiling
    #[arg(long, value_name = "FILE", conflicts_with_all = ["llc", "skip", "with"])]
    log: Option<PathBuf>,
    /// Subtarget features, as in +wavefrontsize64,-xnack
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The triple; without it, the module's own
    #[arg(long, value_name = "TRIPLE", overrides_with = "mtriple")]
    mtriple: Option<String>,
    #[arg(long, hide = true, value_parser = ["amdgcn"])]
    march: Option<String>,
    /// The optimization level [default: 2, or the front end's own]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=3), overrides_with = "opt_level")]
    pub opt_level: Option<u8>,
    /// Select with GlobalISel and not SelectionDAG
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, overrides_with = "global_isel")]
    global_isel: Option<bool>,
    /// Run the middle end first, spelled as opt does: 'default<O2>'
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    /// Turn a step off; may be repeated
    #[arg(long, value_name = "ID")]
    pub skip: Vec<String>,
    /// Turn a workaround on, or turn off a rule, opcode:NAME, pass:NAME or feature:-NAME; @FUNCTION narrows it
    #[arg(long, value_name = "NAME")]
    with: Vec<String>,
    /// Read more workarounds from this file
    #[arg(long, value_name = "FILE")]
    catalogue: Vec<PathBuf>,
    /// Other flags for LLVM
    #[arg(last = true, value_name = "LLVM_FLAGS")]
    llvm_flags: Vec<String>,
}

#[derive(Debug, Args)]
pub struct General {
    /// Print JSON on standard output
    #[arg(long)]
    pub json: bool,
    /// The time that one compilation, or one run of a judge, may take
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    pub time_limit: Duration,
    /// Run the compiler or the judge that a session names, and accept LLVM flags and inline assembly that may touch
    /// files
    #[arg(long)]
    pub trust: bool,
}

#[derive(Debug, Args)]
#[group(multiple = false)]
pub struct JudgeOptions {
    /// Judge by a command: 0 is good, 125 cannot tell, else bad. {asm}, {obj} and {hsaco} stand for the compiled files
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// Judge as bad the assembly that matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    bad_asm: Option<String>,
    /// Judge as bad a compilation that fails in the same way
    #[arg(long)]
    crash: bool,
    /// Judge each probe yourself
    #[arg(long)]
    ask: bool,
}

// The criteria of the built-in judge.
#[derive(Debug, Args)]
pub struct CheckOptions {
    /// Check on the inputs in this launch file, or folder of kerncap's; without it, inputs are generated
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
    /// The work-items of the launch, as in 256 or 64,2
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    grid: Option<[u32; 3]>,
    /// The work-items of each workgroup, as in 256 or 64,2
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    workgroup: Option<[u32; 3]>,
    /// Run only the workgroup with this id, as in 17 or 3,1; repeat it for more
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = workgroup_id)]
    only: Vec<[u32; 3]>,
    /// Run all workgroups of a large grid, and not a sample
    #[arg(long, conflicts_with = "only")]
    all_workgroups: bool,
    /// For the generated inputs, and the garbage in registers [default: 0]
    #[arg(long, value_name = "NUMBER")]
    seed: Option<u64>,
    /// The operations of a wave that one run of the IR may take [default: 20000000]
    #[arg(long, value_name = "STEPS", value_parser = clap::value_parser!(u64).range(1..1 << 50))]
    step_limit: Option<u64>,
    /// Bisect and blame by the differences even where the program is undefined
    #[arg(long)]
    despite_undefined: bool,
    /// Set faults of these kinds aside: zero-sign, nan, signalling-nan, infinity, denormal, last-place
    #[arg(long, value_name = "KIND,…", value_delimiter = ',')]
    ignore: Vec<FloatCase>,
}

impl CheckOptions {
    /// The options given here, over those that a session has or the defaults.
    pub fn criteria(&self, base: &Criteria) -> Result<Criteria> {
        let base = base.clone();
        let mut launch = self.launch.as_deref().map(gcndbg_sessions::read_launch).transpose()?.or(base.launch);
        if self.grid.is_some() || self.workgroup.is_some() {
            let launch = launch.get_or_insert_default();
            // The file's sample is one of another grid.
            launch.only.clear();
            launch.grid = self.grid.or(launch.grid);
            launch.workgroup = self.workgroup.or(launch.workgroup);
        }
        if !self.only.is_empty() {
            launch.get_or_insert_default().only.clone_from(&self.only);
        } else if let (true, Some(launch)) = (self.all_workgroups, &mut launch) {
            launch.only.clear();
        }
        Ok(Criteria {
            launch,
            all_workgroups: self.all_workgroups || base.all_workgroups,
            front_end: base.front_end,
            kernel: base.kernel,
            seed: self.seed.unwrap_or(base.seed),
            step_limit: self.step_limit.unwrap_or(base.step_limit),
            despite_undefined: self.despite_undefined || base.despite_undefined,
            ignored: if self.ignore.is_empty() { base.ignored } else { self.ignore.iter().copied().collect() },
        })
    }

    /// Sets the criteria in the session. They are refused if the user has also chosen a `judge` that is not the
    /// built-in one.
    pub fn apply(&self, session: &mut Session, judge: Option<&Judge>) -> Result<()> {
        set_criteria(session, self.criteria(session.criteria())?, judge)
    }

    /// As `apply`, for the debugger. A data file may be rewritten while that is open, so none stays mapped.
    pub fn apply_for_long(&self, session: &mut Session) -> Result<()> {
        let criteria = self.criteria(session.criteria())?;
        set_criteria(session, Criteria { launch: criteria.launch.map(LaunchPlan::detached), ..criteria }, None)
    }
}

fn set_criteria(session: &mut Session, criteria: Criteria, judge: Option<&Judge>) -> Result<()> {
    if criteria != **session.criteria() {
        let is_built_in = judge.is_none_or(|judge| *judge == Judge::Check);
        ensure!(is_built_in, "--launch and the like are for the built-in judge, and another is given");
        session.apply(Command::Check(criteria));
    }
    Ok(())
}

fn workgroup_id(text: &str) -> Result<[u32; 3], String> {
    let numbers = text.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<u32>, _>>();
    LaunchPlan::workgroup_id(&numbers.map_err(|error| error.to_string())?).map_err(|why| format!("it {why}"))
}

fn sizes(text: &str) -> Result<[u32; 3]> {
    let sizes = text.split([',', 'x', '×']).map(|size| size.trim().parse()).collect::<Result<Vec<_>, _>>()?;
    LaunchPlan::axes(&sizes).map_err(|why| anyhow!("it {why}"))
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl SetupOptions {
    /// Reads options that were given as the one argument of `--against`.
    pub fn parse(line: &str) -> Result<Self> {
        let words = shlex::split(line).context("--against: a quote is not closed")?;
        let command = Self::augment_args(clap::Command::new("--against").no_binary_name(true));
        Ok(Self::from_arg_matches(&command.get_matches_from(respell(words.into_iter().map(OsString::from))?))?)
    }

    /// Reads the words of a `RUN:` line. They come from a file, so only llc's own options are taken, and no `--llc` or
    /// `--catalogue`.
    pub fn of_llc(words: &[String]) -> Result<Self> {
        let command = Self::augment_args(clap::Command::new("llc").no_binary_name(true));
        let words = ["--"].into_iter().chain(words.iter().map(String::as_str)).map(OsString::from);
        Ok(Self::from_arg_matches(&command.try_get_matches_from(respell(words)?)?)?)
    }

    /// The options given here, over those that a session or a front end has.
    pub fn options(&self, base: &Options, module: &[u8]) -> Result<Options> {
        let mut options = self.without_assembly(base)?;
        match &self.asm {
            Some(path) => self.take_assembly(path, module, &mut options)?,
            None if (self.asks_for_compiler() && self.log.is_none()) || options.cpu != base.cpu => {}
            None => options.asm = base.asm.clone(),
        }
        match &self.log {
            Some(path) => {
                options.log = Some(std::path::absolute(path)?.to_string_lossy().into());
                options.llc = None;
            }
            None if self.asks_for_compiler() || options.cpu != base.cpu => {}
            None => options.log = base.log.clone(),
        }
        Ok(options)
    }

    /// Like `options`, but any assembly or log that would take the place of compiling is left out.
    pub fn without_assembly(&self, base: &Options) -> Result<Options> {
        let base = base.clone();
        let mut options = Options {
            triple: self.mtriple.clone().or(base.triple),
            cpu: base.cpu,
            retarget: self.retarget.or(base.retarget),
            keeps_wave64: base.keeps_wave64,
            llc: self.llc.as_deref().map_or(Ok(base.llc), gcndbg_sessions::compiler_path)?,
            asm: None,
            log: None,
            features: if self.mattr.is_empty() { base.features } else { self.mattr.join(",") },
            opt_level: self.opt_level.unwrap_or(base.opt_level),
            global_isel: self.global_isel.unwrap_or(base.global_isel),
            passes: self.passes.clone().or(base.passes),
            front_end_flags: base.front_end_flags,
            llvm_flags: if self.llvm_flags.is_empty() { base.llvm_flags } else { self.llvm_flags.clone() },
            workarounds: base.workarounds,
        };
        self.mcpu.iter().try_for_each(|id| options.set_target_id(id)).map_err(|why| anyhow!("-mcpu: {why}"))?;
        self.with.iter().try_fold(options, |options, name| {
            Ok(options.with(self.catalogue()?.resolve(name).map_err(|why| anyhow!("--with: {why}"))?))
        })
    }

    /// Whether an option is given that means nothing for code that exists already.
    fn asks_for_compiler(&self) -> bool {
        let settings =
            [self.llc.is_some(), self.opt_level.is_some(), self.global_isel.is_some(), self.passes.is_some()];
        let lists = [&self.mattr, &self.skip, &self.with];
        settings.contains(&true)
            || lists.iter().any(|list| !list.is_empty())
            || !self.llvm_flags.iter().all(|flag| Options::bears_on_meaning(flag))
    }

    /// `module` names the kernels to look for in a fat binary.
    pub fn take_assembly(&self, path: &Path, module: &[u8], options: &mut Options) -> Result<()> {
        let assembly =
            gcndbg_sessions::read_assembly_of(path, options, module).with_context(|| path.display().to_string())?;
        // An old name such as `tahiti` cannot be compared with the assembly's, which says `gfx600`.
        let chosen = options.cpu.clone().filter(|cpu| self.mcpu.is_some() && cpu.starts_with("gfx"));
        gcndbg_sessions::take_assembly(assembly.into(), options);
        if let Some((chosen, own)) = chosen.zip(options.cpu.as_ref()) {
            ensure!(chosen == *own, "{} is for {own}, and not for {chosen}", path.display());
        }
        Ok(())
    }

    pub fn catalogue(&self) -> Result<Catalogue> {
        Ok(Catalogue::load(&self.catalogue)?)
    }
}

impl JudgeOptions {
    pub fn judge(&self) -> Result<Option<Judge>> {
        let judge = match self {
            Self { run: Some(command), .. } => Some(Judge::Run(command.clone())),
            Self { bad_asm: Some(pattern), .. } => Some(Judge::BadAsm(pattern.clone())),
            Self { crash: true, .. } => Some(Judge::Crash),
            Self { ask: true, .. } => Some(Judge::Person),
            _ => None,
        };
        judge.iter().try_for_each(Judge::validate)?;
        Ok(judge)
    }
}
