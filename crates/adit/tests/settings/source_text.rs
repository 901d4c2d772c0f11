//! An unquoted number or date reaches a text setting unchanged.

use serde_json::json;

use crate::{
    assert_contains_all, assert_json_subset, create_directory, load_config_json, run_adit,
};

const POOL_FLAGS: &str = "-c file -a yespower -o a:1";
const NUMBERS: [&str; 7] = ["0x1F", "1e5", "1E+05", "+1", "-0", "1.10", "123456789012345678901234"];

#[test]
fn text_settings_keep_their_source_text() {
    let keys = ["user", "pass", "rig-id", "param-key", "block-folder"];
    let toml_values =
        ["1234_5678", "0b1_0", "1_0.5_0", "+inf", "2024-01-02", "2024-01-02 03:04:05.60z"];
    let toml = NUMBERS
        .iter()
        .chain(&toml_values)
        .map(|value| (value, keys.map(|key| format!("{key} = {value} # comment\n")).concat()));
    let json = NUMBERS
        .iter()
        .map(|value| (value, keys.map(|key| format!("\"{key}\": {value},\n")).concat()));
    for (value, text) in toml.chain(json) {
        let (actual, _) = load_config_json(create_directory(&[("file", &text)]), POOL_FLAGS);
        keys.iter().for_each(|key| assert_eq!(actual["pools"][0][key], *value, "{text}"));
    }
}

#[test]
fn a_number_with_leading_zeros_is_a_syntax_error() {
    for text in ["user = 'u'\npass = 007", "\"user\": \"u\",\n\"pass\": 007"] {
        let (_, log) =
            run_adit(create_directory(&[("file", text)]), &format!("config {POOL_FLAGS}"), 1);
        assert_contains_all(&log, &["file:2: at column"]);
    }
}

#[test]
fn numeric_settings_accept_digit_separators() {
    let text = "user = 'u'\ntime-limit = 3_600\nparam-n = 2_048\nrawintensity = [1_024, 65_536]";
    let (actual, _) = load_config_json(create_directory(&[("file", text)]), POOL_FLAGS);
    let pool = json!({"param-n": "2048", "rawintensity": "1024,65536"});
    assert_json_subset(&actual, json!({"time-limit": "3600", "pools": [pool]}));
}
