//! Taking things out of the debugger: the clipboard and DOT files.

use std::path::Path;

use gcndbg_passes::StepRef;
use gcndbg_sessions::{Investigation, Session};

use crate::debugger::overlays::{Overlay, typed_path};
use crate::debugger::panes::{Aside, Panes};
use crate::debugger::request::Request;

/// Copies the cursor's line or the whole listing.
pub fn copy(whole: bool, panes: &Panes, investigation: &Investigation) -> Request {
    let text = if whole { Some(panes.listing(investigation)) } else { panes.line(investigation) };
    let Some(text) = text else { return Request::Nothing };
    let message = if whole { format!("Copied {} lines", text.lines().count()) } else { format!("Copied {text}") };
    Request::Several(vec![Request::Copy(text), Request::say(message)])
}

/// Of the control-flow graph if that is on screen, and otherwise of the step's DAG.
pub fn ask_where_to_write_dot(panes: &Panes, investigation: &Investigation) -> Request {
    let session = investigation.session();
    if panes.aside(investigation) == Some(Aside::Graph) {
        return panes
            .graph_as_dot()
            .map_or(Request::Nothing, |dot| ask_for_file("graph", session, move || dot.clone()));
    }
    let Some(history) = panes.selected(investigation).and_then(StepRef::dag) else { return Request::Nothing };
    ask_for_file("DAG", session, move || history.rebuild().after.to_dot())
}

fn ask_for_file(what: &str, session: &Session, dot: impl Fn() -> String + Send + 'static) -> Request {
    let write = move |name: &str| {
        let path = typed_path(name);
        if path.exists() && !holds_a_graph(&path) {
            return Request::complain(format!("{name} holds something other than a graph, so it is left as it is"));
        }
        match std::fs::write(&path, dot()) {
            Ok(()) => Request::say(format!("Wrote {name}")),
            Err(error) => Request::complain(format!("cannot write {name}: {error}")),
        }
    };
    Overlay::prompt(&format!("Write the {what} for Graphviz to"), &session.unused_name("dot").to_string_lossy(), write)
        .into()
}

fn holds_a_graph(path: &Path) -> bool {
    path.is_file() && std::fs::read(path).is_ok_and(|contents| contents.starts_with(b"digraph"))
}
