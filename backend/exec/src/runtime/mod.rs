//! What a GPU runtime does for a kernel, for the interpreter and the emulator alike.
//!
//! [`kernel`] describes what is launched, from the IR's [`attributes`]. A [`launch`] gives the grid and the arguments.
//! [`dispatch`] turns those into addresses, workgroups and the kernarg segment, and [`scheduler`] and [`barriers`] order the waves. A run
//! that cannot finish, as [`repetition`] may prove, ends with a [`stop::Stop`]. A function that is no kernel is launched through a [`call`].
//! An [`ordering`] is what the IR asks of caches and waits, and a [`finding`] is a rule that code has broken.

pub mod attributes;
pub mod barriers;
pub mod call;
pub mod dispatch;
pub mod finding;
pub mod kernel;
pub mod launch;
pub mod ordering;
pub mod pages;
pub mod references;
pub mod repetition;
pub mod scheduler;
pub mod stop;
