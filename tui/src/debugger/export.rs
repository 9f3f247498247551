//! Taking things out of the debugger: the clipboard and DOT files.

use std::path::PathBuf;

use super::App;
use super::overlays::Overlay;

impl App {
    /// Copies the cursor's line or the whole pane. In the tree, that is the step's id.
    pub(super) fn copy(&mut self, whole: bool) {
        let id = self.selected().map(|step| step.id());
        self.clipboard = match self.focused_text() {
            Some(pane) if whole => Some(pane.document.text()),
            Some(pane) => pane.row().map(|row| row.main().text.trim().to_owned()),
            None if whole => Some(self.step.text.document.text()),
            None => id,
        };
        match self.clipboard.clone() {
            Some(text) if whole => self.say(format!("Copied {} lines", text.lines().count())),
            Some(text) => self.say(format!("Copied {text}")),
            None => {}
        }
    }

    pub(super) fn export_dot(&mut self) {
        let Some(history) = self.selected().and_then(|step| step.dag()) else { return };
        let suggestion = self.investigation.session().unused_name("dot");
        self.overlay =
            Some(Overlay::prompt("Write the DAG for Graphviz to", &suggestion.to_string_lossy(), move |app, name| {
                let path = typed_path(&name);
                if path.exists()
                    && !(path.is_file() && std::fs::read(&path).is_ok_and(|old| old.starts_with(b"digraph")))
                {
                    return app.complain(format!("{name} holds something other than a graph, so it is left as it is"));
                }
                match std::fs::write(&path, history.rebuild().after.to_dot()) {
                    Ok(()) => app.say(format!("Wrote {name}")),
                    Err(error) => app.complain(format!("cannot write {name}: {error}")),
                }
            }));
    }
}

/// No shell stands between the prompt and the file, and people type `~/` all the same.
pub fn typed_path(text: &str) -> PathBuf {
    text.strip_prefix("~/").zip(std::env::home_dir()).map_or(text.into(), |(rest, home)| home.join(rest))
}
