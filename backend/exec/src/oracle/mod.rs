//! The built-in judge: decides whether code does what its IR says.
//!
//! [`inputs`] finds launches on which the IR is defined, and the interpreter says what each may leave in memory. The
//! emulator runs the code on the same launch, and [`compare`] holds its memory to that. [`policy`] turns the outcomes of all
//! runs into a verdict. [`timing`] adds what the checks of a run have seen, and [`inspection`] those that need no run.
//!
//! | Checker | Judges | On |
//! |---|---|---|
//! | [`ModuleChecker`] | The final code of a module's kernels, and of the functions that none reaches | Whatever each kernel's checker picks |
//! | [`KernelChecker`](kernel_checker::KernelChecker) | The final code of one kernel | Many inputs |
//! | [`StageChecker`] | One kernel at any stage of its compilation | The one input that a verdict is about |

mod approximation;
mod code;
mod compare;
mod criteria;
mod fault;
mod float_case;
mod flow;
mod function;
mod inputs;
mod inquest;
mod inspection;
mod kernel_checker;
mod large_launch;
mod later_ir;
mod module_checker;
mod outcome;
mod policy;
mod reach;
mod report;
mod reproduction;
mod runs;
mod sample;
mod selection;
mod stage_checker;
mod suspects;
mod timing;

pub use self::code::Code;
pub use self::criteria::{Criteria, FrontEndSizes};
pub use self::float_case::{FloatCase, FloatCases};
pub use self::inquest::WorkgroupChoice;
pub use self::inspection::{BrokenRule, check_alone};
pub use self::module_checker::{Checks, ModuleChecker};
pub use self::report::{GcnLine, Judgement, Mismatch, Report, Unreached, Verdict};
pub use self::reproduction::Reproduction;
pub use self::stage_checker::{StageChecker, Version};
pub use self::suspects::{Budget, Suspect};

/// Says whether the user has cancelled the check. It is asked between inputs.
pub type Interrupted<'a> = &'a (dyn Fn() -> bool + Sync);
