//! A function's register pressure: by line and by pass, with its spills and with what is live at the cursor.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gcndbg_driver::Cancel;
use gcndbg_passes::StepIndex;
use gcndbg_passes::listing::{Listing, LiveValue, Liveness, Pressure, Spill};
use gcndbg_sessions::{Investigation, PassPressure, Query, Recording};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Direction, Layout, Rect};
use ratatui::text::{Line, Span};

use super::plot::Plot;
use super::{ListedFunction, WORKING};
use crate::debugger::panes::paint::{Margin, draw_cut};
use crate::debugger::panes::same::Same;
use crate::debugger::panes::{Motion, TextPane, Viewport};
use crate::debugger::theme;
use crate::describe::{self, counted};
use crate::text::one_line;

/// From this height on, one plot stands above the other.
const TALL: u16 = 28;
const MOST_NAMES: usize = 12;
/// The columns of the margin that a figure such as `  12v` takes, and a mark such as ` S1`.
const FIGURE_WIDTH: u16 = 5;
const SPILL_MARK_WIDTH: u16 = 3;

#[derive(Default)]
pub struct PressureView {
    lines: Query<ListedFunction, Result<ByLine, String>>,
    /// It is asked for a recording's generation and a function.
    passes: Query<(u64, String), Vec<NamedPass>>,
    viewport: Viewport,
    /// The listing whose cursor has been put on the peak.
    opened: Option<Same<Listing>>,
}

struct ByLine {
    liveness: Liveness,
    spills: Vec<Spill>,
}

/// Where a row leads.
#[derive(Clone, Copy)]
pub enum Target {
    Line(usize),
    Pass(StepIndex),
}

struct NamedPass {
    name: String,
    pressure: PassPressure,
}

impl NamedPass {
    /// The most VGPRs and AGPRs that are live after it.
    fn height(&self) -> usize {
        self.pressure.peak.vector()
    }

    fn target(&self) -> Target {
        Target::Pass(self.pressure.step)
    }
}

struct Row {
    line: Line<'static>,
    target: Option<Target>,
}

impl PressureView {
    pub fn is_loading(&self) -> bool {
        self.lines.is_waiting() || self.passes.is_waiting()
    }

    fn by_line(&self) -> Option<&ByLine> {
        self.lines.answer()?.as_ref().ok()
    }

    fn by_pass(&self) -> &[NamedPass] {
        self.passes.answer().map_or(&[], Vec::as_slice)
    }

    pub fn title(&self) -> String {
        self.by_line()
            .map_or("Register pressure".into(), |own| format!("Register pressure │ peak {}", own.liveness.peak()))
    }

    /// Returns whether anything changed. The passes are kept for as long as the view `is_open`.
    pub fn update(
        &mut self,
        function: Option<&ListedFunction>,
        is_open: bool,
        text: &mut TextPane,
        investigation: &Investigation,
    ) -> bool {
        let mut changed = self.lines.keep_asking(function.cloned(), |function| {
            let function = function.clone();
            Some(move |_: &Cancel| {
                let liveness = Liveness::new(&function.listing, function.cfg())?;
                Ok(ByLine { liveness, spills: function.listing.spills(function.cfg()) })
            })
        });
        let last_name = || self.passes.question().filter(|_| is_open).map(|(_, name)| name.clone());
        let name = function.and_then(|function| function.name.clone()).or_else(last_name);
        changed |= self.passes.keep_asking(name.map(|name| (investigation.generation(), name)), |(_, name)| {
            let recording = investigation.finished()?;
            let name = name.clone();
            Some(move |cancel: &Cancel| passes_over(&name, &recording, cancel))
        });
        self.opened.take_if(|_| !is_open);
        if let Some(function) = function.filter(|function| self.opened.as_ref() != Some(&function.listing))
            && let Some(peak) = self.by_line().and_then(|own| own.liveness.peak_line())
        {
            self.opened = Some(function.listing.clone());
            text.go_to_line(peak);
        }
        changed
    }

    /// The VGPRs, any AGPRs and the SGPRs at each line, and `S` or `R` with the loop depth at a spill or a reload.
    pub fn margin(&self) -> Option<Margin<'_>> {
        let ByLine { liveness, spills } = self.by_line()?;
        let peak = liveness.peak();
        let of_line = move |line: usize| {
            let Some(Pressure { vgpr, agpr, sgpr }) = liveness.at(line) else { return Line::default() };
            let agprs = if peak.agpr > 0 { format!("{agpr:>4}a") } else { String::new() };
            let spill = spills.binary_search_by_key(&line, |spill| spill.line).ok().map(|position| spills[position]);
            let mark = spill.map(|spill| format!(" {}{}", if spill.is_reload { 'R' } else { 'S' }, spill.loop_depth));
            let figures = Span::styled(format!("{vgpr:>4}v{agprs}{sgpr:>4}s"), theme::VALUE);
            Line::from(vec![figures, Span::styled(mark.unwrap_or_default(), theme::ALARM)])
        };
        let files = if peak.agpr > 0 { 3 } else { 2 };
        let width = files * FIGURE_WIDTH + if spills.is_empty() { 0 } else { SPILL_MARK_WIDTH };
        Some(Margin { width, of_line: Box::new(of_line) })
    }

    pub fn go(&mut self, motion: Motion, line: usize) {
        self.viewport.go(motion, self.rows(line).len());
    }

    pub fn target(&self, line: usize) -> Option<Target> {
        self.rows(line).get(self.viewport.cursor)?.target
    }

    /// An error is the text to show instead.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, line: usize, is_focused: bool) -> Result<(), String> {
        let own =
            self.lines.answer().ok_or(WORKING)?.as_ref().map_err(|why| format!("There is no pressure here: {why}."))?;
        let plots: Vec<_> =
            [own.plot(line), self.plot_by_pass()].into_iter().filter(|plot| !plot.heights.is_empty()).collect();
        let (direction, height) = match area.height {
            TALL.. => (Direction::Vertical, 6 * plots.len() as u16),
            height => (Direction::Horizontal, (height / 3).clamp(4, 6)),
        };
        let [top, list] = Layout::vertical([Length(height), Fill(1)]).areas(area);
        let places =
            Layout::new(direction, vec![Fill(1); plots.len()]).spacing(u16::from(direction == Direction::Horizontal));
        plots.iter().zip(places.split(top).iter()).for_each(|(plot, &place)| plot.draw(frame, place));

        let rows = self.rows(line);
        for (row, place) in self.viewport.lay_out(list, rows.len()) {
            draw_cut(frame.buffer_mut(), rows[row].line.clone(), place, 0);
            if is_focused && row == self.viewport.cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
        Ok(())
    }

    fn plot_by_pass(&self) -> Plot {
        let passes = self.by_pass();
        let step = self.lines.question().and_then(|function| function.step);
        let position = step.map_or(passes.len(), |step| passes.partition_point(|pass| pass.pressure.step <= step));
        Plot {
            axis: "by pass",
            heights: passes.iter().map(NamedPass::height).collect(),
            spills: (0..passes.len()).filter(|&position| passes[position].pressure.spills > 0).collect(),
            here: position.checked_sub(1),
        }
    }

    fn rows(&self, line: usize) -> Vec<Row> {
        let Some((own, function)) = self.by_line().zip(self.lines.question()) else { return Vec::new() };
        let mut rows = Vec::new();
        if let Some(peak) = own.liveness.peak_line() {
            let cfg = function.cfg();
            let block = &cfg.blocks[cfg.block_at(peak)];
            let text =
                format!("The peak is at line {}, in {}, {}", peak + 1, block.name, depth_in_words(block.loops.len()));
            rows.push(row(text, Target::Line(peak)));
        }
        rows.extend(self.causes());
        rows.extend(own.spill_rows(line));
        rows.extend(own.live_rows(line));
        rows.extend(self.pass_rows());
        rows
    }

    /// The pass after which the peak is highest, the one that has raised it most until then, and the one that spills most.
    fn causes(&self) -> Vec<Row> {
        let passes = self.by_pass();
        let Some(position) = (0..passes.len()).rev().max_by_key(|&position| passes[position].height()) else {
            return Vec::new();
        };
        let first = &passes[0];
        let highest = &passes[position];
        let mut text = format!("It is {} after {}", first.height(), first.name);
        if position > 0 {
            text += &format!(", and at most {}, after {}", highest.height(), highest.name);
        }
        let mut rows = vec![row(text, highest.target())];
        let rise = |pair: &&[NamedPass]| pair[1].height() as isize - pair[0].height() as isize;
        if let Some([before, after]) = passes[..=position].windows(2).rev().max_by_key(rise) {
            let text = format!("Raised most by {}, from {} to {}", after.name, before.height(), after.height());
            rows.push(row(text, after.target()));
        }
        // Later passes split a wide spill into more lines, but do not lower the peak.
        let spilling = passes.windows(2).filter(|pair| pair[1].pressure.spills > pair[0].pressure.spills);
        if let Some([before, after]) = spilling.min_by_key(rise) {
            let text =
                format!("Spilled by {}, which gets {} and leaves {}", after.name, before.height(), after.height());
            // What could not be kept is live before it.
            rows.push(row(text, before.target()));
        }
        rows
    }

    /// The passes that have moved the peak.
    fn pass_rows(&self) -> Vec<Row> {
        let passes = self.by_pass();
        if passes.is_empty() {
            return Vec::new();
        }
        let mut rows = vec![heading("The peak after each pass that moves it".into())];
        for same in passes.chunk_by(|one, next| one.pressure.peak == next.pressure.peak) {
            let pass = &same[0];
            rows.push(row(format!("  {:<30} {}", pass.name, pass.pressure.peak), pass.target()));
        }
        rows
    }
}

impl ByLine {
    fn plot(&self, line: usize) -> Plot {
        let point = |line: usize| self.liveness.lines.partition_point(|(own, _)| *own < line);
        Plot {
            axis: "by line",
            heights: self.liveness.lines.iter().map(|(_, pressure)| pressure.vector()).collect(),
            spills: self.spills.iter().map(|spill| point(spill.line)).collect(),
            here: Some(point(line)),
        }
    }

    /// One for each loop depth, the deepest first. It leads to the next of its lines.
    fn spill_rows(&self, line: usize) -> impl Iterator<Item = Row> {
        let mut by_depth = BTreeMap::<_, Vec<_>>::new();
        self.spills.iter().for_each(|spill| by_depth.entry(spill.loop_depth).or_default().push(spill));
        by_depth.into_iter().rev().map(move |(depth, spills)| {
            let reloads = spills.iter().filter(|spill| spill.is_reload).count();
            let counts = [counted(spills.len() - reloads, "spill"), counted(reloads, "reload")].join(" and ");
            let next = spills.iter().find(|spill| spill.line > line).unwrap_or(&spills[0]);
            row(format!("{counts} {}", depth_in_words(depth)), Target::Line(next.line))
        })
    }

    /// What is live, by the opcode that has made it, the most first.
    fn live_rows(&self, line: usize) -> Vec<Row> {
        let live = self.liveness.live_at(line);
        let mut by_opcode = BTreeMap::<_, Vec<_>>::new();
        live.iter().for_each(|value| by_opcode.entry(value.made_by.map(|(_, opcode)| opcode)).or_default().push(value));
        let mut groups: Vec<_> =
            by_opcode.into_iter().map(|(opcode, values)| (total(&values), opcode, values)).collect();
        groups.sort_by_key(|(total, ..)| Reverse((total.vector(), total.sgpr)));
        let mut rows = vec![heading(format!("Live at line {}: {}", line + 1, total(&Vec::from_iter(&live))))];
        for (total, opcode, values) in groups {
            let names: Vec<_> = values.iter().take(MOST_NAMES).map(|value| value.name).collect();
            let more = if values.len() > MOST_NAMES { " …" } else { "" };
            let maker = format!("  {total} from {}", opcode.unwrap_or("the start"));
            let names = Span::styled(format!("  {}{more}", names.join(" ")), theme::FAINT);
            let target = values[0].made_by.map(|(line, _)| Target::Line(line));
            rows.push(Row { line: Line::from(vec![one_line(&maker).into(), names]), target });
        }
        rows
    }
}

/// The pressure in a function after each machine pass. It is empty if that cannot be measured.
fn passes_over(function: &str, recording: &Recording, cancel: &Cancel) -> Vec<NamedPass> {
    let named = |pressure: PassPressure| {
        Some(NamedPass { name: describe::label(recording.compilation.get(pressure.step)?), pressure })
    };
    recording.pressure_by_pass(Some(function), cancel).unwrap_or_default().into_iter().filter_map(named).collect()
}

fn total(values: &[&LiveValue]) -> Pressure {
    let mut total = Pressure::default();
    values.iter().for_each(|value| *total.of_file(value.file) += value.dwords);
    total
}

fn depth_in_words(depth: usize) -> String {
    if depth == 0 { "outside any loop".into() } else { format!("at loop depth {depth}") }
}

fn row(text: String, target: Target) -> Row {
    Row { line: Line::raw(one_line(&text)), target: Some(target) }
}

fn heading(text: String) -> Row {
    Row { line: Line::styled(text, theme::ACCENT), target: None }
}
