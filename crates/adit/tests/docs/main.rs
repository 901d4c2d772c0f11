//! Checks that the generated parts of the docs are up to date.

mod chart;

use std::fs;
use std::process::Command;

fn get_doc_path(name: &str) -> String {
    format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn assert_up_to_date(name: &str, expected: &str) {
    if std::env::var_os("ADIT_UPDATE_DOCS").is_some() {
        fs::write(get_doc_path(name), expected).unwrap();
    }
    let actual = fs::read_to_string(get_doc_path(name)).unwrap();
    assert_eq!(actual, expected, "run: ADIT_UPDATE_DOCS=1 cargo test -p adit --test docs");
}

#[test]
fn algorithm_table_is_up_to_date() {
    let output = Command::new(env!("CARGO_BIN_EXE_adit")).arg("algorithms").output().unwrap();
    assert!(output.status.success());
    let table = String::from_utf8(output.stdout).unwrap();
    assert_eq!(table.lines().count(), registry::get_catalog().iter().count() + 2);

    let page = fs::read_to_string(get_doc_path("algorithms.md")).unwrap();
    let start = page.find("| Name").unwrap();
    let end = start + page[start..].find("\n\n").unwrap() + 1;
    assert_up_to_date("algorithms.md", &[&page[..start], &table, &page[end..]].concat());
}

#[test]
fn performance_chart_matches_hashrate_table() {
    let page = fs::read_to_string(get_doc_path("performance.md")).unwrap();
    let rows = chart::parse_ratios(&page);
    assert!(rows.len() > 20, "{rows:?}");
    assert_up_to_date("images/speed.svg", &chart::render_svg(&rows).unwrap());
}
