//! The forms that one kernel takes on its way through the compiler, ready to be run.
//!
//! No whole program exists after a step: a callee is finished before its caller is selected, and one block is a DAG at a
//! time. So each form is completed. Functions that come later are as selection first builds them, and so are the later
//! blocks of a function. Whatever comes earlier is as it ends up. So after a combine in the second of three blocks, the
//! first block is machine IR, the second is that DAG, and the third is the DAG that was first built for it.
//!
//! The first DAGs of all blocks can only be run together, so they make one moment.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gcndbg_driver::Cancel;
use gcndbg_driver::protocol::Event;
use gcndbg_exec::{StageChecker, StagedFunction, Version};
use gcndbg_passes::dag::Dag;
use gcndbg_passes::runnable::{InstructionForm, Runnable};
use gcndbg_passes::{Name, Phase, StepIndex, StepKind, StepRef, Tick};

use crate::Recording;

/// A point in the compilation at which the program can be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Before(StepIndex),
    After(StepIndex),
    /// Every function is as selection first builds it.
    Built,
    /// The function with this position has its final code.
    Emitted(usize),
}

/// One of the two ends of a step.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Before,
    After,
}

/// Gives the program at each moment of one recording.
pub struct Stages<'a> {
    pub recording: &'a Recording,
    pub checker: StageChecker<'a>,
    /// The functions that the run enters, in the order in which they are compiled.
    functions: Vec<Function<'a>>,
    pub(super) cancel: &'a Cancel,
}

/// The way of one function through the backend.
struct Function<'a> {
    /// Its machine passes.
    passes: Vec<StepRef<'a>>,
    /// The pass that makes its first machine instructions.
    selection: StepRef<'a>,
    /// The step that builds each DAG, with that DAG once it is needed.
    builds: Vec<(StepRef<'a>, OnceLock<Arc<Dag>>)>,
    /// The machine function as `selection` leaves it, once that is needed.
    selected: Mutex<Option<Arc<Runnable>>>,
}

impl<'a> Stages<'a> {
    pub fn new(recording: &'a Recording, checker: StageChecker<'a>, cancel: &'a Cancel) -> Self {
        let mut passes: HashMap<&str, Vec<StepRef>> = HashMap::new();
        for pass in recording.compilation.steps().filter(|step| step.kind() == StepKind::MachinePass) {
            if let Some(name) = pass.function().filter(|name| checker.has_entered(name)) {
                passes.entry(name).or_default().push(pass);
            }
        }
        let mut functions: Vec<_> = passes.into_values().filter_map(Function::new).collect();
        functions.sort_by_key(|function| function.selection.index);
        Self { recording, checker, functions, cancel }
    }

    /// Each moment at which the program has changed, from the first pass to the final code.
    pub fn moments(&self) -> Vec<Moment> {
        let after = |steps: &mut dyn Iterator<Item = StepRef<'a>>| {
            let mut changed: Vec<_> = steps.filter(|step| step.ending().changed).collect();
            changed.sort_by_key(|step| step.finishing_order());
            changed.into_iter().map(|step| Moment::After(step.index))
        };
        let is_ours = |step: &StepRef| step.function().is_none_or(|name| !self.checker.is_another_kernel(name));
        let mut ir = self.recording.compilation.steps().filter(|step| step.kind() == StepKind::IrPass).filter(is_ours);
        let mut moments: Vec<_> = after(&mut ir).chain([Moment::Built]).collect();
        for (position, function) in self.functions.iter().enumerate() {
            let first = function.first_steps().map(|step| step.index).collect::<HashSet<_>>();
            let passes = function.passes.iter().filter(|pass| pass.index >= function.selection.index);
            let steps = passes.flat_map(|&pass| pass.descendants().chain([pass]));
            moments.extend(
                after(&mut steps.filter(|step| !first.contains(&step.index))).chain([Moment::Emitted(position)]),
            );
        }
        moments
    }

    /// The steps that lead to a moment from the one before it.
    pub fn steps_to(&self, moment: Moment) -> Vec<StepRef<'a>> {
        let compilation = &self.recording.compilation;
        match moment {
            Moment::Before(step) | Moment::After(step) => compilation.get(step).into_iter().collect(),
            Moment::Built => self.functions.iter().flat_map(Function::first_steps).collect(),
            Moment::Emitted(_) => compilation.steps().next_back().into_iter().collect(),
        }
    }

    /// The pass that makes a function's first machine instructions.
    pub fn selection_of(&self, function: &str) -> Option<StepRef<'a>> {
        self.functions.iter().map(|own| own.selection).find(|selection| selection.function() == Some(function))
    }

    /// The ends of the phases and the passes within which a moment lies.
    pub fn ends_around(&self, moment: Moment) -> Vec<Moment> {
        let last = self.steps_to(moment).pop();
        let around = std::iter::successors(last, |step| step.parent());
        around.map(|step| Moment::After(step.index)).collect()
    }

    /// The steps that build the DAGs of the functions that run.
    pub fn builds(&self) -> impl Iterator<Item = StepRef<'a>> {
        self.functions.iter().flat_map(|function| &function.builds).map(|(build, _)| *build)
    }

    /// The whole program at a moment. An error says why there is none.
    pub fn version(&self, moment: Moment) -> Result<Version, String> {
        match moment {
            Moment::Built => self.completed(None, 0),
            Moment::Emitted(position) => self.completed(None, position + 1),
            Moment::Before(index) => self.version_at(index, Side::Before),
            Moment::After(index) => self.version_at(index, Side::After),
        }
    }

    fn version_at(&self, index: StepIndex, side: Side) -> Result<Version, String> {
        let step = self.recording.compilation.get(index).ok_or("there is no such step")?;
        match step.kind() {
            StepKind::Emit => return Ok(Version::Code(Vec::new())),
            StepKind::IrPass => return self.ir_at(tick_of(step, side)?),
            _ => {}
        }
        let position = self.functions.iter().position(|own| own.selection.function() == step.function());
        let position = position.ok_or("this input does not run the function")?;
        let function = &self.functions[position];
        function.require_known_pipeline()?;
        let staged = if let Some(history) = step.dag() {
            let dag = if side == Side::After { history.after() } else { history.before() };
            self.in_selection(function, step, dag, side)?
        } else {
            let machine = match (step.index.cmp(&function.selection.index), side) {
                (Ordering::Less, _) | (Ordering::Equal, Side::Before) => return self.ir_at(function.passes[0].tick()),
                (Ordering::Equal, Side::After) => self.selected(function, &[])?,
                (Ordering::Greater, _) => self.machine(tick_of(step, side)?, Vec::new())?,
            };
            StagedFunction { machine, dags: BTreeMap::new(), passes: function.passes_until(step, side) }
        };
        self.completed(Some(staged), position + 1)
    }

    /// A whole program: the function under way, and those from position `first_later` on as selection first builds them.
    fn completed(&self, under_way: Option<StagedFunction>, first_later: usize) -> Result<Version, String> {
        let mut staged = Vec::from_iter(under_way);
        for function in &self.functions[first_later..] {
            staged.push(self.with_dags(function, function.built_after(None).collect())?);
        }
        Ok(Version::Code(staged))
    }

    /// A function with one of its blocks as `dag`, which is that block on this side of `step`.
    fn in_selection(&self, function: &Function, step: StepRef, dag: Dag, side: Side) -> Result<StagedFunction, String> {
        let build = step.build().map(|build| build.index);
        let is_emitted = side == Side::After && step.phase().is_some_and(|(_, phase)| phase == Phase::Schedule);
        if dag.is_empty() {
            return Err("the block has no DAG yet".into());
        }
        let mut dags: Vec<_> = function.built_after(build).collect();
        if !is_emitted {
            // Asking for the selected DAG's lowered instructions now spares asking again at each later step.
            if let Some(last) = step.phases_of_dag().last().and_then(StepRef::dag)
                && !self.is_lowered(function, &dag)
            {
                self.selected(function, &[Arc::new(dag.clone()), Arc::new(last.after())])?;
            }
            dags.push(dag.into());
        }
        self.with_dags(function, dags)
    }

    fn is_lowered(&self, function: &Function, dag: &Dag) -> bool {
        let selected = function.selected.lock().unwrap_or_else(PoisonError::into_inner);
        selected.as_ref().is_some_and(|machine| forms_of(dag).all(|form| machine.lowered.contains_key(&form)))
    }

    /// A function with these blocks as DAGs, and the others as selection leaves them.
    fn with_dags(&self, function: &Function, dags: Vec<Arc<Dag>>) -> Result<StagedFunction, String> {
        Ok(StagedFunction {
            machine: self.selected(function, &dags)?,
            dags: dags.into_iter().map(|dag| (dag.block(), dag)).collect(),
            passes: function.passes_until(function.selection, Side::After),
        })
    }

    /// The selected function, with the lowered instructions of the machine nodes in `dags`.
    fn selected(&self, function: &Function, dags: &[Arc<Dag>]) -> Result<Arc<Runnable>, String> {
        let mut selected = function.selected.lock().unwrap_or_else(PoisonError::into_inner);
        let mut forms: HashSet<_> = dags.iter().flat_map(|dag| forms_of(dag)).collect();
        if let Some(known) = &*selected {
            if forms.iter().all(|form| known.lowered.contains_key(form)) {
                return Ok(Arc::clone(known));
            }
            forms.extend(known.lowered.keys().cloned());
        }
        let machine = self.machine(tick_of(function.selection, Side::After)?, forms.into_iter().collect())?;
        Ok(Arc::clone(selected.insert(machine)))
    }

    fn machine(&self, tick: Tick, forms: Vec<InstructionForm>) -> Result<Arc<Runnable>, String> {
        self.recording.inspector().machine_at(tick, self.checker.kernel(), forms, self.cancel)
    }

    fn ir_at(&self, tick: Tick) -> Result<Version, String> {
        match self.recording.inspector().examine(tick, self.checker.kernel(), Vec::new(), self.cancel)? {
            Event::Module(module) => Ok(Version::Ir(module.into())),
            _ => Err("the function is no longer IR there".into()),
        }
    }
}

impl<'a> Function<'a> {
    fn new(passes: Vec<StepRef<'a>>) -> Option<Self> {
        let builds_of = |pass: StepRef<'a>| pass.descendants().filter(|step| step.builds_dag());
        // SelectionDAG starts over where GlobalISel has given up.
        let by_dag = passes.iter().find(|&&pass| builds_of(pass).next().is_some());
        let selection = *by_dag.or(passes.iter().find(|pass| pass.ending().changed))?;
        let builds = builds_of(selection).map(|build| (build, OnceLock::new())).collect();
        Some(Self { passes, selection, builds, selected: Mutex::default() })
    }

    /// How machine IR is run depends on which passes have run, and another compiler may have other names for those.
    fn require_known_pipeline(&self) -> Result<(), String> {
        let names: Vec<_> = self.passes.iter().filter_map(|pass| Some(pass.pass()?.name.clone())).collect();
        let has_failed = self.passes.iter().any(|pass| pass.ending().failed);
        if has_failed || StagedFunction::knows_pipeline(&names) {
            return Ok(());
        }
        Err("gcndbg does not know which of these passes lay out the frame and insert the waits".into())
    }

    /// The steps that make its earliest form.
    fn first_steps(&self) -> impl Iterator<Item = StepRef<'a>> {
        self.builds.iter().map(|(build, _)| *build).chain(self.builds.is_empty().then_some(self.selection))
    }

    /// The first DAGs of the blocks that are built after the step `earlier`, or of all blocks.
    fn built_after(&self, earlier: Option<StepIndex>) -> impl Iterator<Item = Arc<Dag>> {
        let built = |build: StepRef| Arc::new(build.dag().map(|history| history.after()).unwrap_or_default());
        let later = self.builds.iter().filter(move |(build, _)| Some(build.index) > earlier);
        later.map(move |(build, dag)| Arc::clone(dag.get_or_init(|| built(*build))))
    }

    /// The names of its passes from selection up to this side of `step`.
    fn passes_until(&self, step: StepRef, side: Side) -> Vec<Name> {
        let end = StepIndex(step.index.0 + u32::from(side == Side::After));
        let passes = self.passes.iter().filter(|pass| (self.selection.index..end).contains(&pass.index));
        passes.filter_map(|pass| Some(pass.pass()?.name.clone())).collect()
    }
}

fn tick_of(step: StepRef, side: Side) -> Result<Tick, String> {
    match side {
        Side::Before => Ok(step.tick()),
        Side::After => step.ending().tick.ok_or("the step has no result".into()),
    }
}

fn forms_of(dag: &Dag) -> impl Iterator<Item = InstructionForm> {
    dag.nodes().filter(|(_, node)| node.machine).map(|(_, node)| InstructionForm::of_node(node, dag))
}
