//! Bookmarks on steps, and their notes. The session keeps them.

use gcndbg_passes::StepRef;
use gcndbg_sessions::{Command, Investigation, Session};

use crate::debugger::overlays::{Item, Overlay};
use crate::debugger::request::Request;
use crate::describe;

pub fn toggle(step: Option<StepRef>, session: &Session) -> Request {
    let Some(step) = step.map(StepRef::id) else { return Request::Nothing };
    if session.bookmarks().contains_key(&step) {
        Command::Unbookmark(step).into()
    } else {
        Command::Bookmark { step, note: String::new() }.into()
    }
}

pub fn ask_for_note(step: Option<StepRef>, session: &Session) -> Request {
    let Some(step) = step.map(StepRef::id) else { return Request::Nothing };
    let old = session.bookmarks().get(&step).map_or("", String::as_str);
    let keep = move |note: &str| Command::Bookmark { step: step.clone(), note: note.into() }.into();
    Overlay::prompt("Note on this step", old, keep).into()
}

/// Lists them in the order of their steps, after those whose step this compilation lacks.
pub fn list(investigation: &Investigation) -> Request {
    let compilation = &investigation.recording().compilation;
    let mut bookmarks: Vec<_> = investigation.session().bookmarks().iter().collect();
    if bookmarks.is_empty() {
        return Request::say("There are no bookmarks. m marks the selected step, and M adds a note.");
    }
    bookmarks.sort_by_cached_key(|(id, _)| compilation.find(id).map(|step| step.index));
    let item = |(id, note): (&String, &String)| {
        let label = compilation.find(id).map_or_else(|| format!("{id} (not in this compilation)"), describe::label);
        Item::new(&label, note, Request::GoTo(id.clone()))
    };
    Overlay::pick("Bookmarks", bookmarks.into_iter().map(item).collect()).into()
}

/// The note on a step, if it has one.
pub fn banner(step: StepRef, session: &Session) -> Option<String> {
    let note = session.bookmarks().get(&step.id()).filter(|note| !note.is_empty())?;
    Some(format!("★ {note}"))
}
