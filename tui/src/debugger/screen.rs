//! The whole screen: the title line, the panes, and the key bar.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph, Wrap};

use super::actions::{self, Binding};
use super::panes::Pane;
use super::{App, bisect, theme};
use crate::text::one_line;

/// From this width on, the three panes stand side by side.
const WIDE: u16 = 150;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let notice = self.notice();
        let notice_height =
            notice.as_ref().map_or(0, |line| line.width().div_ceil(frame.area().width.max(9) as usize - 8).min(3));
        let [title, body, notice_area, keys] =
            Layout::vertical([Length(1), Fill(1), Length(notice_height as u16), Length(1)]).areas(frame.area());
        frame.render_widget(self.title_line(title.width), title);
        for (pane, area) in self.layout(body) {
            self.draw_pane(frame, pane, area);
        }
        frame.render_widget(Paragraph::new(notice.unwrap_or_default()).wrap(Wrap { trim: false }), notice_area);
        frame.render_widget(self.key_bar(keys.width), keys);
        self.overlay.iter_mut().for_each(|overlay| overlay.draw(frame));
        if !self.colour {
            theme::remove_colour(frame.buffer_mut());
        }
    }

    fn layout(&self, body: Rect) -> Vec<(Pane, Rect)> {
        if self.zoomed {
            return vec![(self.focus, body)];
        }
        let [steps, rest] = Layout::horizontal([Length((body.width * 3 / 8).min(46)), Fill(1)]).areas(body);
        let [step, gcn] = if body.width >= WIDE {
            Layout::horizontal([Fill(1), Length((rest.width * 2 / 5).min(60))]).areas(rest)
        } else {
            Layout::vertical([Percentage(if self.focus == Pane::Gcn { 35 } else { 60 }), Fill(1)]).areas(rest)
        };
        vec![(Pane::Steps, steps), (Pane::Step, step), (Pane::Gcn, gcn)]
    }

    fn draw_pane(&mut self, frame: &mut Frame, pane: Pane, area: Rect) {
        let focused = pane == self.focus;
        let title = match pane {
            Pane::Steps => self.tree.title(&self.investigation.recording().compilation),
            Pane::Step => self.step.title(),
            Pane::Gcn => self.gcn.title(),
        };
        let (border, style) =
            if focused { (BorderType::Thick, theme::ACCENT) } else { (BorderType::Plain, theme::FAINT) };
        let title = Span::styled(format!(" {} ", one_line(&title)), theme::STRONG.not_dim());
        let block = Block::bordered().border_type(border).border_style(style).title(title);
        let inner = block.inner(area);
        frame.render_widget(block, area);
        match pane {
            Pane::Steps => self.tree.draw(frame, inner, &self.investigation),
            Pane::Step => self.step.draw(frame, inner, focused),
            Pane::Gcn => self.gcn.text.draw(frame, inner, focused),
        }
    }

    fn title_line(&self, width: u16) -> Line<'static> {
        let (session, recording) = (self.investigation.session(), self.investigation.recording());
        let setup = session.setup();
        let cpu = setup.options.cpu.as_ref().or(recording.target.as_ref().map(|target| &target.cpu));
        let selector = if setup.options.global_isel { "GlobalISel" } else { "SelectionDAG" };
        let mut spans = vec![
            Span::styled(format!("  {}", one_line(cpu.map_or("no subtarget", |cpu| cpu))), theme::ACCENT),
            Span::raw(format!(" -O{} {selector}", setup.options.opt_level)),
        ];
        if !setup.skips.is_empty() {
            spans.push(Span::styled(format!("  {} off", setup.skips.len()), theme::CHANGED.bold()));
        }
        if self.investigation.is_compiling() {
            spans.push(Span::styled("  compiling…", theme::CHANGED));
        } else if recording.failure().is_some() {
            spans.push(Span::styled("  LLVM failed", theme::ALARM));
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
        let (text, style) = match &self.message {
            Some(message) => (message.text.clone(), if message.alarming { theme::ALARM } else { theme::STRONG }),
            None => (bisect::banner(self.investigation.bisection()?), theme::CHANGED.bold()),
        };
        Some(Line::styled(format!(" {}", one_line(&text)), style))
    }

    fn key_bar(&self, width: u16) -> Line<'static> {
        let wins = |binding: &&Binding| {
            let winner = actions::binding_for(binding.first_key(), |when| self.holds(when));
            self.holds(binding.when) && winner.is_some_and(|winner| winner.action == binding.action)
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
