//! The whole screen: the title line, the panes, one notice, and the key bar.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::App;
use crate::debugger::actions::{self, Binding, KeyAction, When};
use crate::debugger::features::values::WorkItemValues;
use crate::debugger::features::{bisect, bookmarks, check, replay};
use crate::debugger::panes::{self, Pane, RunKey};
use crate::debugger::theme;
use crate::text::one_line;

const MOST_NOTICE_ROWS: usize = 3;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let notice = self.notice();
        let notice_height = notice.as_ref().map_or(0, |notice| rows_for(notice, frame.area().width));
        let [title, body, notice_area, keys] =
            Layout::vertical([Length(1), Fill(1), Length(notice_height), Length(1)]).areas(frame.area());
        frame.render_widget(self.title_line(title.width), title);
        let emphasis = |pane: Pane| panes::Emphasis {
            trail: self.follower.trail(),
            search: self.search.text(),
            values: self.values.as_ref().and_then(|values| values.lines(pane, &self.investigation)),
        };
        self.panes.draw(frame, body, &self.investigation, emphasis);
        frame.render_widget(Paragraph::new(notice.unwrap_or_default()).wrap(Wrap { trim: false }), notice_area);
        frame.render_widget(self.key_bar(keys.width), keys);
        if let Some(overlay) = &mut self.overlay {
            overlay.draw(frame);
        }
        if !self.has_colour {
            theme::remove_colour(frame.buffer_mut());
        }
    }

    fn title_line(&self, width: u16) -> Line<'static> {
        let session = self.investigation.session();
        let recording = self.investigation.recording();
        // While another compiler is at work, the recording is still that of the last one, and so is its target.
        let wanted = &session.setup().options;
        let shown = &recording.setup.options;
        let is_same_compiler = (&wanted.llc, &wanted.asm, &wanted.log) == (&shown.llc, &shown.asm, &shown.log)
            && wanted.opt_level == shown.opt_level;
        let target = if is_same_compiler { recording.target.as_ref() } else { None };
        let mut spans = vec![Span::styled(format!("  {}", one_line(&session.setup().label(target))), theme::ACCENT)];
        if self.investigation.is_compiling() {
            spans.push(Span::styled("  compiling…", theme::CHANGED));
        } else if recording.failure().is_some() {
            spans.push(Span::styled("  LLVM failed", theme::ALARM));
        } else if recording.outcome().is_some() {
            spans.push(check::verdict_label(&self.investigation));
        }
        if self.saver.has_backup_failed() {
            spans.push(Span::styled("  no backup", theme::ALARM));
        }
        // A path that is too long loses its beginning, which says least.
        let room = usize::from(width).saturating_sub(spans.iter().map(Span::width).sum::<usize>() + 2);
        let name: Vec<char> = one_line(&session.source().name).chars().collect();
        let cut = name.len().saturating_sub(room);
        let name: String = [if cut > 0 { '…' } else { ' ' }].iter().chain(&name[cut..]).collect();
        spans.insert(0, Span::styled(name, theme::STRONG));
        Line::from(spans)
    }

    /// The line above the key bar: the first of these that has something to say.
    fn notice(&self) -> Option<Line<'static>> {
        let investigation = &self.investigation;
        let note = || bookmarks::banner(self.panes.selected(investigation)?, investigation.session());
        let (text, style) = (self.message.banner())
            .or_else(|| Some((self.job.as_ref()?.banner(), theme::CHANGED)))
            .or_else(|| Some((replay::banner(self.replay.as_ref()?), theme::CHANGED.bold())))
            .or_else(|| investigation.is_blaming().then(|| ("Blaming…".into(), theme::CHANGED)))
            .or_else(|| Some((self.follower.banner()?, theme::LINK)))
            .or_else(|| Some((bisect::banner(investigation.bisection()?), theme::CHANGED.bold())))
            .or_else(|| Some((note()?, theme::CHANGED)))
            .or_else(|| Some((self.values.as_ref().map(WorkItemValues::banner)?, theme::VALUE)))?;
        Some(Line::styled(format!(" {}", one_line(&text)), style))
    }

    /// As many of the keys that apply now as fit, by their rank.
    fn key_bar(&self, width: u16) -> Line<'static> {
        let offered = actions::bindings().filter(|binding| self.offers(binding));
        let mut labels: Vec<_> = offered.filter_map(|binding| Some((binding.bar?, binding.first_key()))).collect();
        labels.sort_unstable();
        let mut line = Line::default();
        for (label, key) in labels {
            let spans = [Span::styled(format!(" {key}"), theme::ACCENT), Span::raw(format!(" {} ", label.words))];
            if line.width() + spans.iter().map(Span::width).sum::<usize>() <= usize::from(width) {
                line.extend(spans);
            }
        }
        line
    }

    /// Whether a binding is of use now, and no other has taken its key.
    fn offers(&self, binding: &Binding) -> bool {
        let is_about_steps = matches!(
            binding.action,
            KeyAction::NextPane { .. }
                | KeyAction::Open(_)
                | KeyAction::NextView
                | KeyAction::FindStep
                | KeyAction::Bisect
                | KeyAction::Blame { .. }
                | KeyAction::Zoom
                | KeyAction::ShowUnchanged
        );
        if is_about_steps && panes::is_comparing(&self.investigation) {
            return false;
        }
        if self.panes.aside(&self.investigation).is_some() && !self.is_for_aside(binding) {
            return false;
        }
        let winner = actions::binding_for(binding.first_key(), |when| self.holds(when));
        self.holds(binding.when) && winner.is_some_and(|winner| winner.action == binding.action)
    }

    /// Whether a binding is one of the few that the view beside a listing needs.
    fn is_for_aside(&self, binding: &Binding) -> bool {
        match binding.action {
            KeyAction::Help | KeyAction::Dismiss | KeyAction::NextPane { .. } | KeyAction::SearchAgain { .. } => true,
            KeyAction::Run(RunKey::ToLine | RunKey::Breakpoint) => {
                self.panes.focused(&self.investigation) != Pane::Aside
            }
            KeyAction::Step(_) => self.panes.focus() == Pane::Step,
            _ => matches!(binding.when, When::Beside(_) | When::In(_) | When::Asking | When::Replaying),
        }
    }
}

/// How many rows a notice gets on a screen of this width.
fn rows_for(notice: &Line, width: u16) -> u16 {
    let width = usize::from(width.max(1));
    if notice.width() <= width {
        return 1;
    }
    // Wrapping at words leaves about an eighth of each row unused.
    (notice.width() * 9 / 8).div_ceil(width).min(MOST_NOTICE_ROWS) as u16
}
