//! The values at one place of a run, as rows with a column for each lane.
//!
//! Only a few lanes fit, so the table shows the page of them that has the selected lane. A matrix or some memory has columns
//! of its own, among which the lane picks one.

use gcndbg_exec::history::{Register, View};
use gcndbg_isa::Subtarget;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::debugger::panes::Viewport;
use crate::debugger::panes::paint::draw_cut;
use crate::debugger::theme;
use crate::text::one_line;

/// That of a sign and a label, with a mark for a change.
const LABEL_WIDTH: usize = 12;
const NEVER_SET: &str = "--";
/// An element of a matrix has so many digits, and so many columns.
const MATRIX_DIGITS: usize = 4;
const MATRIX_WIDTH: usize = 10;

pub struct Table {
    /// The lines above the rows.
    pub status: Vec<String>,
    pub rows: Vec<Row>,
    /// So many of the first rows are about the instruction that is about to run.
    pub own_rows: usize,
    /// `None` for one work-item.
    pub lanes: Option<Lanes>,
}

pub struct Lanes {
    pub subtarget: Subtarget,
    pub view: View,
    pub exec: u64,
    pub selected: usize,
}

pub struct Row {
    /// `←` for what the instruction reads, `→` for what it writes, or a space.
    pub sign: char,
    pub label: String,
    /// Whether the last instruction has written it.
    pub is_changed: bool,
    pub cells: Cells,
    pub origin: Option<Origin>,
}

/// Bits are `None` where nothing has set them.
pub enum Cells {
    /// The label is a heading.
    None,
    Text(String),
    /// One for each lane.
    Lanes(Vec<Option<u64>>),
    Scalar([Option<u64>; 1]),
    /// Values that follow each other in memory.
    Memory(Vec<Option<u64>>),
    Numbers(Vec<f64>),
}

/// What a row shows, so that its last write can be found.
pub enum Origin {
    Register(Register),
    /// The address in the selected column.
    Memory(u64),
    /// It was written after so many instructions.
    Step(usize),
}

impl Cells {
    /// One for each lane, or one for the wave.
    pub fn of_lanes(all: Vec<Option<u64>>) -> Self {
        all.try_into().map_or_else(Self::Lanes, Self::Scalar)
    }

    fn bits(&self) -> &[Option<u64>] {
        match self {
            Self::Lanes(all) | Self::Memory(all) => all,
            Self::Scalar(one) => one,
            Self::None | Self::Text(_) | Self::Numbers(_) => &[],
        }
    }
}

impl Row {
    pub fn new(sign: char, label: impl ToString, cells: Cells, origin: Option<Origin>) -> Self {
        Self { sign, label: label.to_string(), is_changed: false, cells, origin }
    }

    pub fn heading(text: String) -> Self {
        Self::new(' ', text, Cells::None, None)
    }
}

impl Lanes {
    /// Which of so many columns the selected lane picks.
    pub fn column_among(&self, count: usize) -> usize {
        self.selected * count.div_ceil(self.subtarget.wave_size) % count.max(1)
    }

    fn words(&self, bits: Option<u64>) -> String {
        bits.map_or(NEVER_SET.into(), |bits| self.view.words(bits, &self.subtarget))
    }

    /// That of a column of memory, in bytes.
    fn offset_of(&self, column: usize) -> usize {
        4 * self.view.dwords() * column
    }

    fn is_active(&self, lane: usize) -> bool {
        self.exec >> lane & 1 == 1
    }

    /// The page of some columns that has the selected one. `cell` gives the text and the style of each.
    fn page(
        &self,
        count: usize,
        width: usize,
        room: usize,
        cell: impl Fn(usize) -> (String, Style),
    ) -> Vec<Span<'static>> {
        let fitting = (room / (width + 1)).max(1);
        let first = self.column_among(count) / fitting * fitting;
        let span = |column| {
            let (text, style) = cell(column);
            [Span::raw(" "), Span::styled(format!("{text:>width$}"), style)]
        };
        (first..count.min(first + fitting)).flat_map(span).collect()
    }

    /// The numbers of the lanes, or of the columns if a matrix or some memory is selected.
    fn header(&self, selected: Option<&Cells>, room: usize) -> Line<'static> {
        let (label, count, width) = match selected {
            Some(Cells::Numbers(all)) => ("column", all.len(), MATRIX_WIDTH),
            Some(Cells::Memory(all)) => ("offset", all.len(), self.view.width()),
            _ => ("lane", self.subtarget.wave_size, self.view.width()),
        };
        let cell = |column: usize| {
            let text = match selected {
                Some(Cells::Numbers(_)) => column.to_string(),
                Some(Cells::Memory(_)) => format!("+{}", self.offset_of(column)),
                _ if self.is_active(column) => column.to_string(),
                _ => format!("{column} off"),
            };
            (text, if column == self.column_among(count) { theme::ACCENT.underlined() } else { theme::FAINT })
        };
        let label = Span::styled(format!("{label:>LABEL_WIDTH$}"), theme::FAINT);
        Line::from_iter([label].into_iter().chain(self.page(count, width, room, cell)))
    }

    fn cells(&self, cells: &Cells, room: usize, base: Style, has_cursor: bool) -> Vec<Span<'static>> {
        let style = |column: usize, count: usize, is_faint: bool| match () {
            _ if has_cursor && column == self.column_among(count) => theme::CURSOR,
            _ if is_faint => theme::FAINT,
            _ => base,
        };
        let all = cells.bits();
        match cells {
            Cells::None | Cells::Text(_) => Vec::new(),
            Cells::Lanes(_) | Cells::Scalar(_) | Cells::Memory(_) => {
                self.page(all.len(), self.view.width(), room, |column| {
                    let is_off = matches!(cells, Cells::Lanes(_)) && !self.is_active(column);
                    (self.words(all[column]), style(column, all.len(), is_off || all[column].is_none()))
                })
            }
            Cells::Numbers(all) => self.page(all.len(), MATRIX_WIDTH, room, |column| {
                (View::float(all[column], MATRIX_DIGITS), style(column, all.len(), false))
            }),
        }
    }

    /// The selected cell of a row in full.
    fn detail(&self, cells: &Cells) -> Option<String> {
        let in_each_type = |bits: Option<u64>| {
            let words = |bits| View::COMMON.map(|view| view.words(bits, &self.subtarget).trim().to_owned()).join(" = ");
            bits.map_or("never set".into(), words)
        };
        match cells {
            Cells::None | Cells::Text(_) => None,
            Cells::Lanes(all) => Some(format!(", lane {}: {}", self.selected, in_each_type(all[self.selected]))),
            Cells::Scalar([bits]) => Some(format!(": {}", in_each_type(*bits))),
            Cells::Memory(all) => {
                let column = self.column_among(all.len());
                Some(format!(" +{}: {}", self.offset_of(column), in_each_type(all[column])))
            }
            Cells::Numbers(all) => {
                Some(self.column_among(all.len())).map(|column| format!(", column {column}: {}", all[column]))
            }
        }
    }
}

impl Table {
    /// `written_at` is the line that has last written what the selected row shows.
    pub fn draw(
        &self,
        frame: &mut Frame,
        area: Rect,
        viewport: &mut Viewport,
        is_focused: bool,
        written_at: Option<usize>,
    ) {
        let heights = [Length(self.status.len() as u16), Length(self.lanes.is_some().into()), Fill(1), Length(1)];
        let [status, header, list, detail] = Layout::vertical(heights).areas(area);
        let buffer = frame.buffer_mut();
        for (text, place) in self.status.iter().zip(status.rows()) {
            draw_cut(buffer, Line::raw(one_line(text)), place, 0);
        }
        let room = usize::from(area.width).saturating_sub(LABEL_WIDTH);
        let selected = self.rows.iter().skip(viewport.cursor).find(|row| !matches!(row.cells, Cells::None));
        self.lanes
            .iter()
            .for_each(|lanes| draw_cut(buffer, lanes.header(selected.map(|row| &row.cells), room), header, 0));
        for (row, place) in viewport.lay_out(list, self.rows.len()) {
            draw_cut(buffer, self.line(&self.rows[row], room, is_focused && row == viewport.cursor), place, 0);
        }
        let Some(row) = self.rows.get(viewport.cursor).filter(|row| !matches!(row.cells, Cells::None)) else { return };
        let value = self.lanes.as_ref().and_then(|lanes| lanes.detail(&row.cells)).unwrap_or_default();
        let writer = written_at.map_or(String::new(), |line| format!(", last written at line {}", line + 1));
        draw_cut(buffer, Line::styled(one_line(&format!("{}{value}{writer}", row.label)), theme::VALUE), detail, 0);
    }

    fn line(&self, row: &Row, room: usize, has_cursor: bool) -> Line<'static> {
        let label = one_line(&row.label);
        if let Cells::None = row.cells {
            return Line::styled(label, if has_cursor { theme::CURSOR } else { theme::ACCENT });
        }
        let base = if row.is_changed { theme::CHANGED.bold() } else { theme::PLAIN };
        let label = format!("{} {label}{}", row.sign, if row.is_changed { "*" } else { "" });
        let mut line =
            Line::from(Span::styled(format!("{label:<LABEL_WIDTH$}"), if has_cursor { theme::CURSOR } else { base }));
        match (&row.cells, &self.lanes) {
            (Cells::Text(text), _) => line.push_span(Span::styled(format!(" {}", one_line(text)), base)),
            (cells, Some(lanes)) => line.extend(lanes.cells(cells, room, base, has_cursor)),
            (_, None) => {}
        }
        line
    }
}
