//! What the debugger can do besides showing steps, one file for each.
//!
//! A feature that remembers something is a type that `App` holds, and one that does not is a few functions. Either
//! takes only what it needs, and returns a `Request` for anything else.

pub mod bisect;
pub mod blame;
pub mod bookmarks;
pub mod check;
pub mod compilers;
pub mod export;
pub mod finder;
pub mod findings;
pub mod follow;
pub mod reload;
pub mod replay;
pub mod saving;
pub mod search;
pub mod toggles;
pub mod values;
pub mod workarounds;
