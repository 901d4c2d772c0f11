//! The dashboard's panels.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Axis, Block, BorderType, Chart, Dataset, GraphType, Padding, Paragraph, Row, Table,
};
use tracing::Level;

use crate::earning::Status;
use crate::history::{History, Sample};
use crate::log;
use crate::tables;

const COLUMN_SPACING: usize = 2;
const MAX_COLUMN_WIDTH: usize = 40;
const MIN_SPARKLINE_WIDTH: usize = 10;
/// The columns of a panel's corners, and of the spaces around its title.
const TITLE_MARGIN: usize = 4;
const SPARKLINE_LEVELS: [char; 8] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇'];

fn create_panel(title: &str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Color::DarkGray)
        .padding(Padding::horizontal(1))
        .title(format!(" {title} ").bold().fg(Color::Reset))
}

pub fn draw_totals(frame: &mut Frame, area: Rect, totals: &[(&str, String)]) {
    let format_line = |(name, value): &(&str, String)| {
        Line::from(vec![format!("{name:<11}").dim(), value.clone().bold()])
    };
    let lines: Vec<_> = totals.iter().map(format_line).collect();
    frame.render_widget(Paragraph::new(lines).block(create_panel("Rig")), area);
}

/// Draws the measured hashrate, and the effective hashrate estimated from accepted shares. The
/// title names `algorithm`, if there is one.
pub fn draw_hashrate_chart(
    frame: &mut Frame,
    area: Rect,
    history: &History,
    algorithm: Option<&str>,
) {
    let collect_points = |get_hashrate: fn(&Sample) -> Option<f64>| -> Vec<_> {
        history
            .samples
            .iter()
            .filter_map(|sample| Some((sample.elapsed.as_secs_f64(), get_hashrate(sample)?)))
            .collect()
    };
    let (measured, effective) = (
        collect_points(|sample| Some(sample.sum_hashrates())),
        collect_points(|sample| sample.effective_hashrate),
    );
    let create_dataset = |points, color: Color| {
        Dataset::default()
            .data(points)
            .marker(Marker::Braille)
            .graph_type(GraphType::Line)
            .style(color)
    };
    let start_time = measured.first().map_or(0.0, |(time, _)| *time);
    let (duration, axis_maximum) = (history.get_duration(), history.compute_axis_maximum());
    let legend = Line::from(vec![" ─ measured ".cyan(), "─ by shares ".magenta()]);
    let title = match (algorithm, tables::format_duration(duration)) {
        (Some(algorithm), duration) => format!("{algorithm}, last {duration}"),
        (None, duration) => format!("Last {duration}"),
    };
    let mut panel = create_panel(&title);
    if Span::raw(&title).width() + TITLE_MARGIN + legend.width() <= area.width.into() {
        panel = panel.title(legend.right_aligned());
    }
    let chart = Chart::new(vec![
        create_dataset(&effective, Color::Magenta),
        create_dataset(&measured, Color::Cyan),
    ])
    .block(panel)
    .x_axis(Axis::default().bounds([start_time, start_time + duration.as_secs_f64().max(1.0)]))
    .y_axis(
        Axis::default()
            .bounds([0.0, axis_maximum.0])
            .style(Color::DarkGray)
            .labels(["0".dim(), axis_maximum.to_string().dim()]),
    );
    frame.render_widget(chart, area);
}

/// Which rows of a table are visible if not all of them fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowPosition {
    /// The index of the first visible row.
    Scrolled(usize),
    /// The index of a row that is visible and highlighted.
    Selected(usize),
}

/// Omits the columns that do not fit in `area`, and returns the number of rows that do not. With
/// `row_hashrates`, each row ends with a sparkline of its hashrate samples.
pub fn draw_table(
    frame: &mut Frame,
    area: Rect,
    table: &tables::Table,
    position: RowPosition,
    row_hashrates: Option<&[Vec<f64>]>,
) -> usize {
    let mut block = create_panel(table.title);
    let inner = block.inner(area);
    let Some(visible_row_count) = usize::from(inner.height).checked_sub(1) else { return 0 };
    let hidden_row_count = table.rows.len().saturating_sub(visible_row_count);
    let first_row = match position {
        RowPosition::Scrolled(scroll_offset) => scroll_offset,
        RowPosition::Selected(row) => (row + 1).saturating_sub(visible_row_count),
    };
    let first_row = first_row.min(hidden_row_count);
    if hidden_row_count > 0 {
        let range = format!(
            " ↑↓ {}-{} of {} ",
            first_row + 1,
            first_row + visible_row_count,
            table.rows.len()
        );
        block = block.title(Line::from(range).right_aligned());
    }

    let mut remaining_width = usize::from(inner.width) + COLUMN_SPACING;
    let mut widths = Vec::new();
    for (column, heading) in table.columns.iter().enumerate() {
        let cells = table.rows.iter().map(|(_, cells)| Span::raw(&cells[column]).width());
        let width = cells.fold(heading.len(), usize::max).min(MAX_COLUMN_WIDTH);
        // The label, state and hashrate columns have priority over the sparkline.
        let reserved_width = if row_hashrates.is_some() && column > 2 {
            MIN_SPARKLINE_WIDTH + COLUMN_SPACING
        } else {
            0
        };
        if remaining_width < width + COLUMN_SPACING + reserved_width && column > 0 {
            break;
        }
        remaining_width = remaining_width.saturating_sub(width + COLUMN_SPACING);
        widths.push(width);
    }
    let column_count = widths.len();
    let sparkline_width = remaining_width.saturating_sub(COLUMN_SPACING);
    widths.extend(row_hashrates.filter(|_| sparkline_width > 0).map(|_| sparkline_width));

    let create_row = |(index, (status, cells)): (usize, &(Status, Vec<String>))| {
        let get_style =
            |column| if column == 1 { get_status_color(*status).into() } else { Style::new() };
        let cells = cells.iter().take(column_count).enumerate();
        let cells = cells.map(|(column, cell)| Span::styled(cell.clone(), get_style(column)));
        let row = Row::new(cells.chain(
            row_hashrates.map(|rows| render_sparkline(&rows[index], sparkline_width).cyan()),
        ));
        if position == RowPosition::Selected(index) { row.reversed() } else { row }
    };
    let rows =
        table.rows.iter().enumerate().skip(first_row).take(visible_row_count).map(create_row);
    let widget = Table::new(rows, widths.iter().map(|&width| Constraint::Length(width as u16)))
        .header(Row::new(table.columns[..column_count].to_vec()).dim())
        .column_spacing(COLUMN_SPACING as u16)
        .block(block);
    frame.render_widget(widget, area);
    hidden_row_count
}

/// Renders the last `sample_count` hashrates of a device, scaled from 0 to their maximum.
fn render_sparkline(hashrates: &[f64], sample_count: usize) -> String {
    let hashrates = hashrates[hashrates.len().saturating_sub(sample_count)..].iter().copied();
    let max_hashrate = hashrates.clone().fold(f64::MIN_POSITIVE, f64::max);
    let max_level = SPARKLINE_LEVELS.len() - 1;
    let to_level = |hashrate: f64| (hashrate / max_hashrate * max_level as f64).ceil() as usize;
    hashrates.map(|hashrate| SPARKLINE_LEVELS[to_level(hashrate).min(max_level)]).collect()
}

pub fn draw_log(frame: &mut Frame, area: Rect, log_lines: &[log::Line]) {
    let block = create_panel("Log");
    let rows = log_lines.iter().flat_map(|line| line.message.lines().map(move |text| (line, text)));
    let create_row = |(line, text): (&log::Line, &str)| {
        let color = match line.level {
            Level::ERROR => get_status_color(Status::Error),
            Level::WARN => get_status_color(Status::Warning),
            _ => Color::Reset,
        };
        Line::from(vec![line.time.format("%H:%M:%S ").to_string().dim(), text.to_owned().fg(color)])
    };
    let mut visible_rows: Vec<_> =
        rows.rev().take(block.inner(area).height.into()).map(create_row).collect();
    visible_rows.reverse();
    frame.render_widget(Paragraph::new(visible_rows).block(block), area);
}

pub fn get_status_color(status: Status) -> Color {
    match status {
        Status::Ok => Color::Green,
        Status::Neutral => Color::Reset,
        Status::Warning => Color::Yellow,
        Status::Error => Color::Red,
    }
}
