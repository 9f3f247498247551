//! The control-flow graph of a function: its blocks in the order of the listing, with their edges, loops and counts.

use gcndbg_driver::Cancel;
use gcndbg_exec::{Report, WorkgroupChoice};
use gcndbg_passes::listing::{Block, Cfg, Notation};
use gcndbg_sessions::run::{LineCounts, StageRun};
use gcndbg_sessions::{Investigation, Query};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::ListedFunction;
use super::edges::{EdgeColumns, ROWS_PER_BLOCK};
use crate::debugger::panes::paint::{Margin, draw_cut};
use crate::debugger::panes::picture::DIVERGENT;
use crate::debugger::panes::same::Same;
use crate::debugger::panes::viewport::cycled;
use crate::debugger::panes::{Motion, Viewport};
use crate::debugger::theme;
use crate::describe::counted;
use crate::text::one_line;

/// Deeper loops are not indented further.
const MOST_LOOP_BARS: usize = 4;

#[derive(Default)]
pub struct GraphView {
    edges: Query<ListedFunction, EdgeColumns>,
    counts: Query<(ListedFunction, Same<Report>), Result<LineCounts, String>>,
    viewport: Viewport,
    last_walk: Option<LastWalk>,
}

#[derive(Clone, Copy)]
struct LastWalk {
    /// The block that it has left.
    from: usize,
    went_to_successor: bool,
}

/// A move from the selected block to one of its neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EdgeWalk {
    ToSuccessor,
    ToPredecessor,
    /// To the next or the previous of the blocks that the last walk could have gone to.
    Sideways {
        forward: bool,
    },
}

type Counting = Box<dyn FnOnce(&Cancel) -> Result<LineCounts, String> + Send>;

impl GraphView {
    pub fn is_loading(&self) -> bool {
        self.edges.is_waiting() || self.counts.is_waiting()
    }

    /// Returns whether anything changed.
    pub fn update(&mut self, function: Option<&ListedFunction>, investigation: &mut Investigation) -> bool {
        let changed = self.edges.keep_asking(function.cloned(), |function| {
            let function = function.clone();
            Some(move |_: &Cancel| EdgeColumns::new(function.cfg()))
        });
        self.last_walk.take_if(|_| changed);
        let verdict = investigation.verdict().and_then(|verdict| verdict.as_ref().ok()).map(Same::of);
        let wanted = function.cloned().zip(verdict);
        changed | self.counts.keep_asking(wanted, |(function, verdict)| counting(function, verdict, investigation))
    }

    fn runs(&self, block: &Block) -> Option<usize> {
        self.counts.answer()?.as_ref().ok()?.of_block(block)
    }

    pub fn to_dot(&self, function: &ListedFunction) -> String {
        function.cfg().to_dot(&function.listing, |block| self.runs(block))
    }

    /// Returns the first line of the block that a motion leads to from the one at `line`.
    pub fn go(&mut self, motion: Motion, function: &ListedFunction, line: usize) -> usize {
        let cfg = function.cfg();
        // Moving down from a block's last row leaves it.
        self.viewport.cursor = ROWS_PER_BLOCK * cfg.block_at(line) + usize::from(motion == Motion::Down);
        self.viewport.go(motion, ROWS_PER_BLOCK * cfg.blocks.len());
        cfg.blocks[self.viewport.cursor / ROWS_PER_BLOCK].line
    }

    /// The same for a walk, if there is a block that way.
    pub fn walk(&mut self, walk: EdgeWalk, function: &ListedFunction, line: usize) -> Option<usize> {
        let cfg = function.cfg();
        let from = cfg.block_at(line);
        let neighbours = |block: usize, forward: bool| {
            let Block { successors, predecessors, .. } = &cfg.blocks[block];
            let mut all = if forward { successors.clone() } else { predecessors.clone() };
            // The nearest in that direction comes first, so that going on leaves a loop.
            all.sort_by_key(|&other| (other == block || (other > block) != forward, other.abs_diff(block)));
            all
        };
        let to = match walk {
            EdgeWalk::Sideways { forward } => {
                let last = self.last_walk?;
                cycled(&neighbours(last.from, last.went_to_successor), from, forward)?
            }
            EdgeWalk::ToSuccessor | EdgeWalk::ToPredecessor => {
                let forward = walk == EdgeWalk::ToSuccessor;
                let choices = neighbours(from, forward);
                // A walk in the opposite direction returns to the block that the last one left.
                let back =
                    self.last_walk.filter(|last| last.went_to_successor != forward && choices.contains(&last.from));
                let to = back.map(|last| last.from).or(choices.first().copied())?;
                self.last_walk = Some(LastWalk { from, went_to_successor: forward });
                to
            }
        };
        Some(cfg.blocks[to].line)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, function: &ListedFunction, line: usize) {
        let cfg = function.cfg();
        let selected = cfg.block_at(line);
        let [list, legend, counted] = Layout::vertical([Fill(1), Length(1), Length(1)]).areas(area);
        self.viewport.reveal(ROWS_PER_BLOCK * selected);
        for (row, place) in self.viewport.lay_out(list, ROWS_PER_BLOCK * cfg.blocks.len()) {
            let position = row / ROWS_PER_BLOCK;
            let mut line = Line::from(self.edges.answer().map(|edges| edges.row(row, selected)).unwrap_or_default());
            line.push_span(Span::raw(" ".repeat(1 + cfg.blocks[position].loops.len().min(MOST_LOOP_BARS))));
            if row.is_multiple_of(ROWS_PER_BLOCK) {
                line.extend(self.heading(cfg, position, position == selected));
            } else {
                line.extend(exits(cfg, position));
            }
            draw_cut(frame.buffer_mut(), line, place, 0);
        }
        let divergence = match function.listing.notation {
            Notation::Ir => "amdgcn.if or .loop",
            _ => "divergent",
        };
        let runs = match self.counts.answer() {
            Some(Ok(counts)) => format!("× runs by {}", counts.runner),
            Some(Err(why)) => format!("No counts: {}", one_line(why)),
            None => String::new(),
        };
        for (text, place) in [(format!("↺ back edge  {DIVERGENT} {divergence}"), legend), (runs, counted)] {
            draw_cut(frame.buffer_mut(), Line::styled(text, theme::FAINT), place, 0);
        }
    }

    fn heading(&self, cfg: &Cfg, position: usize, is_selected: bool) -> [Span<'static>; 4] {
        let block = &cfg.blocks[position];
        let is_header = cfg.is_loop_header(position);
        let runs = self.runs(block);
        let name_style = if runs == Some(0) { theme::FAINT } else { theme::STRONG };
        [
            Span::styled(one_line(&block.name), if is_selected { theme::CURSOR } else { name_style }),
            Span::styled(runs.map_or(String::new(), |runs| format!(" ×{runs}")), theme::VALUE),
            Span::styled(
                if is_header { format!(" loop {}", block.loops.len()) } else { String::new() },
                theme::CHANGED,
            ),
            Span::styled(format!(" {}", counted(block.instructions.len(), "instr")), theme::FAINT),
        ]
    }
}

/// Where a block goes next.
fn exits(cfg: &Cfg, position: usize) -> Vec<Span<'static>> {
    let block = &cfg.blocks[position];
    let mut spans = Vec::new();
    spans.extend(block.successors.contains(&(position + 1)).then(|| Span::raw("↓ ")));
    spans.extend(block.is_divergent.then(|| Span::styled(format!("{DIVERGENT} "), theme::CHANGED)));
    for &to in block.successors.iter().filter(|&&to| to != position + 1) {
        let arrow = if cfg.is_back_edge(position, to) { '↺' } else { '→' };
        spans.push(Span::styled(format!("{arrow} {} ", one_line(&cfg.blocks[to].name)), theme::FAINT));
    }
    spans.extend(block.successors.is_empty().then(|| Span::styled("end", theme::FAINT)));
    spans
}

/// Runs the final code with a workgroup, or a stage with the work-item that goes wrong.
fn counting(function: &ListedFunction, verdict: &Report, investigation: &mut Investigation) -> Option<Counting> {
    if function.listing.notation == Notation::Assembly {
        let record = investigation.code_run(function.name.clone(), WorkgroupChoice::Failing)?;
        return Some(Box::new(move |cancel| Ok(record(cancel)?.line_counts())));
    }
    let step = function.step.filter(|_| investigation.recording().setup.options.has_steps())?;
    let work_item = verdict.failing_work_item();
    let trace = investigation.values(step, work_item.clone())?;
    Some(Box::new(move |cancel| Ok(StageRun::new(trace(cancel)?, work_item)?.line_counts())))
}

pub fn title(function: Option<&ListedFunction>) -> String {
    let sizes = |cfg: &Cfg| format!(" │ {}, {}", counted(cfg.blocks.len(), "block"), counted(cfg.loop_count(), "loop"));
    format!("Control flow{}", function.map(ListedFunction::cfg).map(sizes).unwrap_or_default())
}

/// A bar for each loop that a line lies in.
pub fn margin(function: &ListedFunction) -> Margin<'_> {
    let cfg = function.cfg();
    let depth = |block: &Block| block.loops.len().min(MOST_LOOP_BARS);
    let of_line = move |line: usize| {
        let block = &cfg.blocks[cfg.block_at(line)];
        let is_inside = (block.line..=block.instructions.last().copied().unwrap_or(block.line)).contains(&line);
        Line::styled("┃".repeat(if is_inside { depth(block) } else { 0 }), theme::CHANGED)
    };
    Margin { width: cfg.blocks.iter().map(depth).max().unwrap_or(0) as u16, of_line: Box::new(of_line) }
}
