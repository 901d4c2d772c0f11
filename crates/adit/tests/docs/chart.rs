//! Renders the chart of docs/performance.md from its hashrate table.

use std::fmt::Write;

const ROW_HEIGHT: usize = 22;
const PLOT_TOP: usize = 52;
/// The x coordinate of ratio 1 on the logarithmic axis.
const BASELINE_X: f64 = 150.0;
const PIXELS_PER_DOUBLING: f64 = 130.0;
const SERIES: [(&str, &str, &str); 2] = [
    ("H100 ratio", "H100, against the best open miner", "#1f6fb2"),
    ("CPU ratio", "One CPU core, against cpuminer-opt or XMRig", "#d9822b"),
];

/// Returns each algorithm that has a ratio against another miner, with its ratio in each series.
pub fn parse_ratios(page: &str) -> Vec<(&str, [Option<f64>; 2])> {
    let table = page.lines().skip_while(|line| !line.starts_with("| Algorithm |"));
    let mut rows = table
        .take_while(|line| line.starts_with('|'))
        .map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let header_row = rows.next().unwrap();
    let columns =
        SERIES.map(|(title, ..)| header_row.iter().position(|&cell| cell == title).unwrap());
    let parse_ratio = |cell: &str| cell.split(' ').next()?.parse().ok();
    let rows = rows.map(|cells| (cells[1], columns.map(|column| parse_ratio(cells[column]))));
    rows.filter(|(_, ratios)| ratios.iter().any(Option::is_some)).collect()
}

pub fn render_svg(rows: &[(&str, [Option<f64>; 2])]) -> Result<String, std::fmt::Error> {
    let (ratio_to_x, bottom) = (
        |ratio: f64| BASELINE_X + PIXELS_PER_DOUBLING * ratio.log2(),
        PLOT_TOP + rows.len() * ROW_HEIGHT,
    );
    let mut svg = String::new();
    let size = format!(r#"width="720" height="{}""#, bottom + 8);
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">"#
    )?;
    writeln!(svg, r#"<rect {size} fill="white"/>"#)?;
    for ((_, legend, color), x) in SERIES.iter().zip([150, 400]) {
        writeln!(svg, r#"<text x="{x}" y="18" fill="{color}">■ {legend}</text>"#)?;
    }
    for tick in [1, 2, 4, 8, 16] {
        let x = ratio_to_x(tick.into());
        writeln!(svg, r#"<path d="M{x} {PLOT_TOP}V{bottom}" stroke="lightgray"/>"#)?;
        writeln!(svg, r#"<text x="{x}" y="{}" text-anchor="middle">{tick}×</text>"#, PLOT_TOP - 6)?;
    }
    for ((name, ratios), row_top) in rows.iter().zip((PLOT_TOP..).step_by(ROW_HEIGHT)) {
        writeln!(svg, r#"<text x="8" y="{}">{name}</text>"#, row_top + 14)?;
        for ((ratio, (.., color)), y) in ratios.iter().zip(SERIES).zip([row_top + 6, row_top + 15])
        {
            let Some(bar_end_x) = ratio.map(ratio_to_x) else { continue };
            writeln!(
                svg,
                r#"<path d="M{BASELINE_X} {y}H{bar_end_x:.1}" stroke="{color}" stroke-width="8"/>"#
            )?;
        }
    }
    Ok(svg + "</svg>\n")
}
