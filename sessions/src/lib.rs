//! One investigation of one module.
//!
//! Every action of the user is a [`Command`], whether it comes from a key, the command line or a saved file. A
//! [`Session`] is the input and the commands so far, as plain data. An [`Investigation`] does the work that a session
//! calls for, in the background, and writes what came of it back into the session.
//!
//! | Module | Job |
//! |---|---|
//! | `input` | Reads what the user names |
//! | `session` | The commands and their results, in memory and on disk |
//! | `record` | Records a compilation, and looks into its steps |
//! | `judge` | Says whether code is good or bad |
//! | `bisect` | Finds the steps whose skipping cures a fault |
//! | [`blame`] | Finds the step that is wrong |
//! | [`run`] | Records a run of the program, to be stepped through |
//! | `workarounds` | Finds the workarounds that cure a fault |
//! | `investigation` | Runs all of those for a session, and replays one |
//! | [`report`] | Reduces a fault, and writes it up |
//! | `system`, [`text`] | Threads, programs, files, and text that is safe to show |
//!
//! An error that a caller tells apart is an enum. One that is only ever shown is a `String`: a whole message for the
//! user, in lower case and with no full stop, before which a caller may put the name of a file or an option.

pub mod blame;
pub mod report;
pub mod run;
pub mod text;

mod bisect;
mod input;
mod investigation;
mod judge;
mod record;
mod session;
mod system;
mod workarounds;

pub use bisect::reproducer::NoCommand;
pub use bisect::result::BisectionResult;
pub use bisect::{Bisection, BisectionState};
pub use input::launch::{LaunchFileError, launch_files, read_array, read_launch, write_launch};
pub use input::trust::{is_safe_flag, is_safe_pipeline, untrusted};
pub use input::{
    Conversion, FolderEntry, Input, InputError, Module, Recipe, RunLine, is_assembly, is_object, is_session, read,
    read_assembly, read_assembly_of, take_assembly,
};
pub use investigation::replay::{Difference, Replay};
pub use investigation::{Checkpoints, Investigation};
pub use judge::alone::judge_alone;
pub use judge::built_in::BuiltInJudge;
pub use judge::{Judge, JudgeError};
pub use record::compare::{Comparison, Parting, Side};
pub use record::follow::{Anchor, Stop, Trail};
pub use record::inspect::{Inspection, Inspector, StepTicks};
pub use record::lineup::{LinedUp, PassResult};
pub use record::pressure::PassPressure;
pub use record::recording::Recording;
pub use record::scan::Sought;
pub use record::summary::StepSummary;
pub use report::reduce;
pub use session::Session;
pub use session::command::{Command, Mark};
pub use session::destination::Destination;
pub use session::file::FileError;
pub use session::observation::Digest;
pub use session::position::{Position, RunPlace, Runner};
pub use session::rescue::RESCUED;
pub use session::setup::{Setup, compiler_path};
pub use system::query::Query;
pub use system::task::Task;
pub use system::{disk, shell};
pub use workarounds::catalogue::{Catalogue, CatalogueEntry, CatalogueError};
pub use workarounds::trials::{Attempt, Effect, WorkaroundTrials};
