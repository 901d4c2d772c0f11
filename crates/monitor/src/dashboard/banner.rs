//! The lines below the title bar that say why a mining group does not earn.

use engine::Stats;
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::widgets::get_status_color;
use crate::derived_stats::{has_several_groups, iter_group_indices};
use crate::earning::{EarningSummary, Status};
use crate::tables;

/// Returns the headline of each group with a warning or an error, and then their details, wrapped
/// to `width`. A short terminal therefore loses details first.
pub fn build_banner(stats: &Stats, width: usize) -> Vec<Line<'static>> {
    let (mut headlines, mut details) = (Vec::new(), Vec::new());
    for group_index in iter_group_indices(stats) {
        let summary = EarningSummary::from_stats(stats, group_index);
        if matches!(summary.status, Status::Ok | Status::Neutral) {
            continue;
        }
        let headline = match has_several_groups(stats) {
            true => {
                format!(" {} · {}", tables::format_algorithm(stats, group_index), summary.headline)
            }
            false => format!(" {}", summary.headline),
        };
        let color = get_status_color(summary.status);
        headlines.push(Line::from(headline).bold().fg(color));
        let lines = summary.details.iter().flat_map(|detail| wrap_words(detail, width));
        details.extend(lines.map(|line| Line::from(line).fg(color)));
    }
    headlines.extend(details);
    headlines
}

/// Each line begins with a space.
fn wrap_words(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').map(|word| format!(" {word}")) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() <= width => line.push_str(&word),
            _ => lines.push(word),
        }
    }
    lines
}
