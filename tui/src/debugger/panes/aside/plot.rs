//! A small plot of register pressure, squeezed or stretched to the width of its area.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Sparkline;

use crate::debugger::theme;

pub struct Plot {
    /// What its points are, as in "by line".
    pub axis: &'static str,
    pub heights: Vec<usize>,
    /// The points at which there are spills, in order, and the point that the user is at.
    pub spills: Vec<usize>,
    pub here: Option<usize>,
}

impl Plot {
    /// A column shows the highest of its points.
    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let Some(highest) = self.heights.iter().max() else { return };
        let [heading, bars, marks] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(area);
        let width = usize::from(area.width);
        let points_in = |column: usize| {
            let first = column * self.heights.len() / width;
            first..((column + 1) * self.heights.len() / width).max(first + 1)
        };
        let height = |points: Range<usize>| self.heights[points].iter().max().map_or(0, |&height| height as u64);
        let mark = |points: Range<usize>| match self.spills.get(self.spills.partition_point(|&at| at < points.start)) {
            _ if self.here.is_some_and(|here| points.contains(&here)) => '▲',
            Some(spill) if points.contains(spill) => 's',
            _ => ' ',
        };
        let title = format!("VGPRs and AGPRs {}, up to {highest}", self.axis);
        frame.render_widget(Line::styled(title, theme::FAINT), heading);
        frame.render_widget(Sparkline::default().data((0..width).map(points_in).map(height)).style(theme::VALUE), bars);
        frame.render_widget(
            Line::styled((0..width).map(points_in).map(mark).collect::<String>(), theme::CHANGED),
            marks,
        );
    }
}
