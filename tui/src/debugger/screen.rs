//! The whole screen: the title line, the panes, and the key bar.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph, Wrap};

use super::actions::{self, Action, Binding};
use super::panes::{Emphasis, Pane};
use super::{App, bisect, follow, replay, theme};
use crate::text::one_line;

/// From this width on, the three panes stand side by side.
const WIDE: u16 = 190;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let notice = self.notice();
        let row_width = usize::from(frame.area().width.max(1));
        // Wrapping at words leaves some of each row unused.
        let rows_for =
            |line: &Line| if line.width() <= row_width { 1 } else { (line.width() * 9 / 8).div_ceil(row_width).min(3) };
        let notice_height = notice.as_ref().map_or(0, rows_for);
        let [title, body, notice_area, keys] =
            Layout::vertical([Length(1), Fill(1), Length(notice_height as u16), Length(1)]).areas(frame.area());
        frame.render_widget(self.title_line(title.width), title);
        self.panes = self.layout(body);
        for (pane, area) in self.panes.clone() {
            self.draw_pane(frame, pane, area);
        }
        frame.render_widget(Paragraph::new(notice.unwrap_or_default()).wrap(Wrap { trim: false }), notice_area);
        frame.render_widget(self.key_bar(keys.width), keys);
        if let Some(overlay) = &mut self.overlay {
            overlay.draw(frame);
        }
        if !self.colour {
            theme::remove_colour(frame.buffer_mut());
        }
    }

    fn layout(&self, body: Rect) -> Vec<(Pane, Rect)> {
        if self.zoomed || self.is_comparing() {
            return vec![(self.focused(), body)];
        }
        let [steps, rest] = Layout::horizontal([Length((body.width / 3).clamp(28, 42)), Fill(1)]).areas(body);
        let [step, gcn] = if body.width >= WIDE {
            Layout::horizontal([Fill(1), Length((rest.width / 3).min(60))]).areas(rest)
        } else {
            Layout::vertical([
                Percentage(if body.height > 30 {
                    72
                } else if self.focus == Pane::Gcn {
                    40
                } else {
                    60
                }),
                Fill(1),
            ])
            .areas(rest)
        };
        vec![(Pane::Steps, steps), (Pane::Step, step), (Pane::Gcn, gcn)]
    }

    fn draw_pane(&mut self, frame: &mut Frame, pane: Pane, area: Rect) {
        let focused = pane == self.focused();
        let title = match pane {
            Pane::Steps => self.tree.title(&self.investigation.recording().compilation),
            Pane::Step => self.step.title(),
            Pane::Gcn => self.gcn.title(),
            Pane::Compare => self.compare.title(),
        };
        let (border, style) =
            if focused { (BorderType::Thick, theme::ACCENT) } else { (BorderType::Plain, theme::FAINT) };
        let title = Span::styled(format!(" {} ", one_line(&title)), theme::STRONG.not_dim());
        let block = Block::bordered().border_type(border).border_style(style).title(title);
        let inner = block.inner(area);
        frame.render_widget(block, area);
        let has_steps = self.investigation.recording().setup.options.asm.is_none();
        let has_values = pane == Pane::Gcn || (pane == Pane::Step && has_steps);
        let emphasis = Emphasis {
            trail: self.trail.as_ref(),
            search: &self.search,
            values: self.lane.as_ref().filter(|_| has_values).map(|lane| lane.lines(pane)),
        };
        match pane {
            Pane::Steps => self.tree.draw(frame, inner, &self.investigation, emphasis.trail),
            Pane::Step => self.step.draw(frame, inner, focused, emphasis),
            Pane::Gcn => self.gcn.text.draw(frame, inner, focused, emphasis),
            Pane::Compare => self.compare.draw(frame, inner, emphasis),
        }
    }

    fn title_line(&self, width: u16) -> Line<'static> {
        let (session, recording) = (self.investigation.session(), self.investigation.recording());
        // While another compiler is at work, the recording is still that of the last.
        let (wanted, shown) = (&session.setup().options, &recording.setup.options);
        let is_same_compiler =
            wanted.llc == shown.llc && wanted.asm == shown.asm && wanted.opt_level == shown.opt_level;
        let label = session.setup().label(recording.target.as_ref().filter(|_| is_same_compiler));
        let mut spans = vec![Span::styled(format!("  {}", one_line(&label)), theme::ACCENT)];
        if self.investigation.is_compiling() {
            spans.push(Span::styled("  compiling…", theme::CHANGED));
        } else if recording.failure().is_some() {
            spans.push(Span::styled("  LLVM failed", theme::ALARM));
        } else if recording.outcome().is_some() {
            spans.push(self.verdict_label());
        }
        if self.backup.has_failed {
            spans.push(Span::styled("  no backup", theme::ALARM));
        }
        // The end of a path says most.
        let room = usize::from(width).saturating_sub(spans.iter().map(Span::width).sum::<usize>() + 2);
        let name: Vec<char> = one_line(&session.source().name).chars().collect();
        let cut = name.len().saturating_sub(room);
        let name: String = [if cut > 0 { '…' } else { ' ' }].iter().chain(&name[cut..]).collect();
        spans.insert(0, Span::styled(name, theme::STRONG));
        Line::from(spans)
    }

    fn notice(&self) -> Option<Line<'static>> {
        let message = self
            .message
            .as_ref()
            .map(|message| (message.text.clone(), if message.alarming { theme::ALARM } else { theme::STRONG }));
        let errand = || Some((format!("{}…", self.errand.as_ref()?.doing), theme::CHANGED));
        let replay = || Some((replay::banner(self.replay.as_ref()?), theme::CHANGED.bold()));
        let blaming = || self.investigation.is_blaming().then(|| ("Blaming…".into(), theme::CHANGED));
        let lane = || Some((self.lane.as_ref()?.banner(), theme::VALUE));
        let trail = || Some((follow::banner(self.trail.as_ref()?), theme::LINK));
        let bisection = || Some((bisect::banner(self.investigation.bisection()?), theme::CHANGED.bold()));
        let note = || {
            let note =
                self.investigation.session().bookmarks().get(&self.selected()?.id()).filter(|note| !note.is_empty())?;
            Some((format!("★ {note}"), theme::CHANGED))
        };
        let (text, style) = message
            .or_else(errand)
            .or_else(replay)
            .or_else(blaming)
            .or_else(trail)
            .or_else(bisection)
            .or_else(note)
            .or_else(lane)?;
        Some(Line::styled(format!(" {}", one_line(&text)), style))
    }

    fn key_bar(&self, width: u16) -> Line<'static> {
        let wins = |binding: &&Binding| {
            let winner = actions::binding_for(binding.first_key(), |when| self.holds(when));
            let is_about_steps = matches!(
                binding.action,
                Action::NextPane
                    | Action::NextView
                    | Action::FindStep
                    | Action::Bisect
                    | Action::Blame { .. }
                    | Action::Zoom
                    | Action::ShowUnchanged
            );
            !(is_about_steps && self.is_comparing())
                && self.holds(binding.when)
                && winner.is_some_and(|winner| winner.action == binding.action)
        };
        let mut entries: Vec<_> =
            actions::bindings().filter(wins).filter_map(|binding| Some((binding.bar?, binding.first_key()))).collect();
        entries.sort_unstable();
        let mut line = Line::default();
        for ((_, words), key) in entries {
            let entry = [Span::styled(format!(" {key}"), theme::ACCENT), Span::raw(format!(" {words} "))];
            if line.width() + entry.iter().map(Span::width).sum::<usize>() <= usize::from(width) {
                line.extend(entry);
            }
        }
        line
    }
}
