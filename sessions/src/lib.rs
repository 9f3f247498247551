//! One investigation of one module.
//!
//! Every action of the user is a [`Command`], whether it comes from a key, the command line or a saved file. A
//! [`Session`] is the input and the commands so far, as plain data. An [`Investigation`] does the work that a session
//! calls for, in the background, and writes what came of it back into the session.

pub mod blame;
pub mod disk;
pub mod reduce;
pub mod shell;

mod answer;
mod bisection;
mod catalogue;
mod command;
mod compare;
mod cures;
mod destination;
mod file;
mod follow;
mod guard;
mod input;
mod inspect;
mod investigation;
mod judge;
mod launch;
mod lookahead;
mod observation;
mod probe;
mod recording;
mod referee;
mod replay;
mod scan;
mod script;
mod search;
mod session;
mod setup;
mod stock;
mod summary;
mod task;
mod trust;

pub use bisection::{Bisection, Report, Stage};
pub use catalogue::{Catalogue, CatalogueError, Entry};
pub use command::{Command, Mark, Place};
pub use compare::{Comparison, Parting, Side};
pub use cures::{Attempt, Cures, Effect};
pub use destination::Destination;
pub use file::FileError;
pub use follow::{Anchor, Stop, Trail};
pub use input::{
    Conversion, FolderEntry, Input, InputError, Module, Recipe, RunLine, is_assembly, is_session, read, read_assembly,
    take_assembly,
};
pub use inspect::{Inspection, Inspector, Moments};
pub use investigation::Investigation;
pub use judge::{Judge, JudgeError};
pub use launch::{LaunchFileError, launch_files, read_launch, write_launch};
pub use observation::Digest;
pub use recording::Recording;
pub use referee::Referee;
pub use replay::{Difference, Replay};
pub use scan::Sought;
pub use session::{RESCUED, Session};
pub use setup::{Setup, compiler_path};
pub use stock::Stock;
pub use summary::StepSummary;
pub use task::Task;
pub use trust::{is_safe_flag, is_safe_pipeline, untrusted};
