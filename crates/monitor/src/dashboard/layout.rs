//! The dashboard's layout. On a small terminal, rows are allocated in priority order: the pool
//! menu, the banner, devices, mining groups if there are several, pools, log, charts.

use engine::Stats;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span, Text};

use super::banner::build_banner;
use super::pool_menu;
use super::view::View;
use super::widgets::{self, RowPosition};
use crate::derived_stats::{FIRST_GROUP, has_several_groups, iter_group_indices};
use crate::escape::escape_control_characters;
use crate::history::RigHistory;
use crate::identity::VERSION;
use crate::{log, tables};

/// The rows used by a panel's top and bottom borders.
const BORDER_HEIGHT: usize = 2;
const MAX_POOL_ROWS: usize = 4;
const MIN_LOG_HEIGHT: usize = 5;
const OVERVIEW_HEIGHT: usize = 9;
/// The height of the charts below the table of several groups.
const GROUP_CHART_HEIGHT: usize = 7;
const TOTALS_WIDTH: u16 = 34;
/// The totals shown in the title bar when the totals panel does not fit.
const TITLE_BAR_TOTALS: [&str; 2] = ["Rate", "By shares"];
const KEY_BINDINGS: [(&str, &str); 8] = [
    ("q", "quit"),
    ("p", "pause"),
    ("r", "resume"),
    ("o", "pools"),
    ("h", "rates"),
    ("s", "results"),
    ("c", "connections"),
    ("e", "health"),
];

pub struct FrameData<'a> {
    pub stats: &'a Stats,
    pub history: &'a RigHistory,
    pub log_lines: &'a [log::Line],
    pub worker_id: &'a str,
}

pub fn draw_dashboard(frame: &mut Frame, data: &FrameData, view: &mut View) {
    let stats = data.stats;
    let groups = has_several_groups(stats).then(|| tables::build_group_table(stats));
    let (devices, pools) = (tables::build_device_table(stats), tables::build_pool_table(stats));
    let detail_table = view.detail_table.map(|(_, build_table)| build_table(stats));

    let mut remaining_height = usize::from(frame.area().height).saturating_sub(2);
    // The menu is drawn in the log's area, which gets these rows and all unallocated ones.
    let menu_height = view.pool_menu.as_ref().map_or(0, |_| MIN_LOG_HEIGHT.min(remaining_height));
    remaining_height -= menu_height;
    let banner = build_banner(stats, frame.area().width.into());
    let banner_height = banner.len().min(remaining_height / 3);
    remaining_height -= banner_height;
    let max_device_height = (remaining_height / 2).max(BORDER_HEIGHT + 2);
    // Returns `requested_height` if at least `reserved_height` rows remain after it, else 0.
    let mut allocate_rows = |requested_height: usize, reserved_height: usize| {
        let height = if remaining_height >= requested_height + reserved_height {
            requested_height
        } else {
            0
        };
        remaining_height -= height;
        height as u16
    };
    let device_height =
        allocate_rows((BORDER_HEIGHT + 1 + devices.rows.len()).min(max_device_height), 0);
    let group_height =
        groups.as_ref().map_or(0, |groups| allocate_rows(BORDER_HEIGHT + 1 + groups.rows.len(), 0));
    let pool_height = match view.pool_menu {
        Some(_) => 0,
        None => {
            allocate_rows(BORDER_HEIGHT + 1 + pools.rows.len().min(MAX_POOL_ROWS), MIN_LOG_HEIGHT)
        }
    };
    let overview_height = if groups.is_some() { GROUP_CHART_HEIGHT } else { OVERVIEW_HEIGHT };
    let overview_height = allocate_rows(overview_height, MIN_LOG_HEIGHT);
    let log_height = (remaining_height + menu_height) as u16;
    let heights = [
        1 + banner_height as u16,
        group_height,
        overview_height,
        device_height,
        pool_height,
        log_height,
        1,
    ];
    let [top_area, group_area, overview_area, device_area, pool_area, log_area, footer_area] =
        Layout::vertical(heights.map(Constraint::Length)).areas(frame.area());

    let [title_area, banner_area] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(top_area);
    frame.render_widget(Text::from(banner), banner_area);
    let totals_area = if groups.is_some() { group_area } else { overview_area };
    draw_title_bar(frame, title_area, data, totals_area.is_empty());
    if let Some(groups) = &groups {
        widgets::draw_table(frame, group_area, groups, RowPosition::Scrolled(0), None);
    }
    if !overview_area.is_empty() {
        draw_overview(frame, overview_area, data);
    }

    let device_hashrates = data.history.collect_device_hashrates(stats);
    let position = RowPosition::Scrolled(view.scroll_offset);
    let hidden_row_counts = [
        widgets::draw_table(frame, device_area, &devices, position, Some(&device_hashrates)),
        widgets::draw_table(frame, pool_area, &pools, position, None),
        match (&view.pool_menu, &detail_table) {
            (Some(menu), _) => {
                let selection = RowPosition::Selected(menu.get_selected_row(stats));
                widgets::draw_table(frame, log_area, &pools, selection, None)
            }
            (None, Some(table)) => widgets::draw_table(frame, log_area, table, position, None),
            (None, None) => {
                widgets::draw_log(frame, log_area, data.log_lines);
                0
            }
        },
    ];
    view.scroll_offset = view.scroll_offset.min(hidden_row_counts.into_iter().max().unwrap_or(0));

    frame.render_widget(build_footer(view, footer_area.width.into()), footer_area);

    if !view.use_colors {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

/// Returns the prompt for a new pool, a notice, or the key bindings.
fn build_footer(view: &View, width: usize) -> Line<'static> {
    if let Some(form) = view.pool_menu.as_ref().and_then(|menu| menu.form.as_ref()) {
        let (field_name, value) = form.format_prompt();
        let prompt = format!(" New pool (Esc cancels). {field_name}: ");
        // A wallet can be wider than the terminal, so only the end of the value is shown.
        let value = escape_control_characters(&value) + "_";
        let hidden_count = (prompt.len() + value.chars().count()).saturating_sub(width);
        let visible_value: String = value.chars().skip(hidden_count).collect();
        return Line::from(vec![prompt.bold().cyan(), visible_value.into()]);
    }
    if let Some(notice) = &view.notice {
        return Line::from(format!(" {notice}")).yellow();
    }
    let bindings: &[_] =
        if view.pool_menu.is_some() { &pool_menu::KEY_BINDINGS } else { &KEY_BINDINGS };
    let hints = bindings
        .iter()
        .flat_map(|(key, action)| [format!(" {key} ").bold().cyan(), format!("{action} ").into()]);
    hints.collect()
}

/// With `shows_totals`, the hashrates replace the worker ID and the version.
fn draw_title_bar(frame: &mut Frame, area: Rect, data: &FrameData, shows_totals: bool) {
    let (stats, mut title) = (data.stats, Line::from(" Adit ".bold().reversed().cyan()));
    if shows_totals {
        for group_index in iter_group_indices(stats) {
            let mut totals = tables::format_totals(stats, group_index);
            totals.retain(|(name, _)| TITLE_BAR_TOTALS.contains(name));
            let algorithm = tables::format_algorithm(stats, group_index);
            let totals = match has_several_groups(stats) {
                true => vec![(&*algorithm, totals.swap_remove(0).1)],
                false => totals,
            };
            title.extend(
                totals.iter().map(|(name, value)| Span::from(format!(" {name} {value} ·"))),
            );
        }
    } else {
        title.push_span(format!(" {} ·", escape_control_characters(data.worker_id)));
        frame.render_widget(Line::from(format!("{VERSION} ").dim()).right_aligned(), area);
    }
    title.push_span(format!(" {}", tables::format_headline(stats)));
    frame.render_widget(title, area);
}

/// Draws one group's totals and chart, or the charts of several groups side by side.
fn draw_overview(frame: &mut Frame, area: Rect, &FrameData { stats, history, .. }: &FrameData) {
    if has_several_groups(stats) {
        let areas = Layout::horizontal(vec![Constraint::Fill(1); stats.groups.len()]).split(area);
        for (group_index, history) in history.groups.iter().enumerate() {
            let algorithm = tables::format_algorithm(stats, group_index);
            widgets::draw_hashrate_chart(frame, areas[group_index], history, Some(&algorithm));
        }
    } else {
        let [totals_area, chart_area] =
            Layout::horizontal([Constraint::Length(TOTALS_WIDTH), Constraint::Fill(1)]).areas(area);
        widgets::draw_totals(frame, totals_area, &tables::format_totals(stats, FIRST_GROUP));
        widgets::draw_hashrate_chart(frame, chart_area, &history.groups[FIRST_GROUP], None);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;
    use crate::test_fixtures;

    fn render_screen(width: u16, height: u16, device_count: u8, view: &mut View) -> String {
        render_stats(width, height, &test_fixtures::create_stats(device_count), view)
    }

    fn render_stats(width: u16, height: u16, stats: &Stats, view: &mut View) -> String {
        let history = test_fixtures::create_history(stats);
        let log_lines = [log::Line::now(tracing::Level::WARN, "first\nsecond")];
        let data = FrameData {
            stats,
            history: &history,
            log_lines: &log_lines,
            worker_id: test_fixtures::SPECIAL_CHARACTERS,
        };
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let frame = terminal.draw(|frame| draw_dashboard(frame, &data, view)).unwrap();
        frame.buffer.content.iter().map(|cell| cell.symbol()).collect()
    }

    #[test]
    fn terminal_of_80x24_shows_all_gpu_statistics() {
        let screen = render_screen(80, 24, 1, &mut View::default());
        let expected_values =
            ["2 MH/s", "68 °C", "200 W", "10 kH/J", "Wrong", "1.5 MH/s ±10%", "▇▇▇"];
        for text in expected_values.into_iter().chain(["pool.example:3333", "second", "e health"]) {
            assert!(screen.contains(text), "{text} is not in {screen}");
        }
    }

    #[test]
    fn each_group_has_its_own_hashrate_at_every_height() {
        let stats = test_fixtures::create_two_group_stats();
        for (height, expected_texts) in [
            (8, ["x11 4 MH/s · rx/0 8 kH/s", "gpu0 mining 2 MH/s x11"]),
            (24, ["x11 mining 4 MH/s 4 MH/s 3 MH/s ±10% 100", "cpu mining 8 kH/s rx/0"]),
            (24, ["rx/0 mining 8 kH/s 8 kH/s 6 kH/s ±20% 25", "xmr.example:4444 mining rx/0"]),
            (40, ["x11, last 2s", "rx/0, last 2s"]),
        ] {
            let screen = render_stats(80, height, &stats, &mut View::default());
            let screen = screen.split_whitespace().collect::<Vec<_>>().join(" ");
            for text in expected_texts {
                assert!(screen.contains(text), "{text} is not in {screen}");
            }
            assert!(!screen.contains("4.01 MH/s"), "{screen}");
        }
    }

    #[test]
    fn every_terminal_size_renders_without_control_characters() {
        for (width, height) in [0, 1, 3, 12, 36, 40, 200]
            .into_iter()
            .flat_map(|width| [0, 1, 2, 5, 6, 9, 25].map(|height| (width, height)))
        {
            let mut view = View {
                detail_table: Some(('c', tables::build_connection_table)),
                ..View::default()
            };
            let screens = render_screen(width, height, 2, &mut view)
                + &render_screen(width, height, 0, &mut View::default())
                + &render_stats(width, height, &test_fixtures::create_two_group_stats(), &mut view);
            assert!(!screens.contains(char::is_control), "{screens}");
        }
    }

    #[test]
    fn failure_and_diagnosis_come_first_and_the_pool_menu_fits_every_size() {
        let mut stats = test_fixtures::create_two_group_stats();
        let (kind, message) = (engine::PoolFailureKind::SharesRejected, "\x1b[2J".to_owned());
        stats.pools[1].failure = Some(engine::PoolFailure { kind, message });
        stats.pools[1].diagnosis = Some(format!("{}check -a", "evidence ".repeat(12)));
        let screen = render_stats(80, 24, &stats, &mut View::default());
        let top_rows: String = screen.chars().take(5 * 80).collect();
        for text in ["rx/0 · Not earning: all shares rejected", r"\u{1b}[2J", "check -a"] {
            assert!(top_rows.contains(text), "{text} is not in {screen}");
        }
        for height in 0..26 {
            let mut view = View { pool_menu: Some(Default::default()), ..View::default() };
            let screen = render_stats(80, height, &stats, &mut view);
            assert!(height < 7 || screen.contains("pool.example:3333"), "{screen}");
        }
    }

    #[test]
    fn scroll_offset_is_clamped_to_the_last_device() {
        let mut view = View::default();
        let first_page = render_screen(80, 24, 40, &mut view);
        assert!(
            first_page.contains("gpu0 ")
                && first_page.contains("1-8 of 40")
                && first_page.contains("80 MH/s")
        );
        view.scroll_offset = 99;
        let last_page = render_screen(80, 24, 40, &mut view);
        assert!(last_page.contains("gpu39") && !last_page.contains("gpu0 "), "{last_page}");
        assert_eq!(view.scroll_offset, 32);
    }
}
