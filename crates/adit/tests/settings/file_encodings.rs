//! The samples with other encodings, formatting and corruption.

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use tempfile::TempDir;

use crate::{SAMPLE_DIRECTORY, load_config_json};

const SINGLE_FILES: [&str; 6] = [
    "sgminer-saved.conf",
    "sgminer-profiles.conf",
    "sgminer-quota.conf",
    "xmrig-6.json",
    "xmrig-amd-2.json",
    "wildkeccak.json",
];

fn read_sample(name: &str) -> String {
    fs::read_to_string(Path::new(SAMPLE_DIRECTORY).join(name)).unwrap()
}

/// Puts quotes around the numbers and booleans that follow a key.
fn quote_values(text: &str) -> String {
    let quote = |segment: &str| {
        let end = segment.find([',', ' ', '\n', '}']).unwrap_or(segment.len());
        let (token, rest) = segment.split_at(end);
        let is_literal = token.parse::<u32>().is_ok() || token.parse::<bool>().is_ok();
        if is_literal { format!("\"{token}\"{rest}") } else { segment.to_owned() }
    };
    text.split(": ").map(quote).collect::<Vec<_>>().join(": ")
}

fn reformat_randomly(text: &str, random: &mut Rng) -> Vec<u8> {
    let edits: [fn(&str) -> String; 6] = [
        quote_values,
        |text| text.replace("\" }", "\", }"),
        |text| text.trim()[1..].trim_end_matches('}').to_owned(),
        |text| text.replace(",\n", ", // \"url\": \"é\" }\n"),
        |text| format!("/* {{ a note\n */\n{text}// the end"),
        |text| text.replace('\n', "\r\n"),
    ];
    let text =
        edits.iter().filter(|_| random.bool()).fold(text.to_owned(), |text, edit| edit(&text));
    let with_bom = format!("\u{feff}{text}");
    match random.u8(..4) {
        0 => text.into_bytes(),
        1 => with_bom.into_bytes(),
        2 => with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => with_bom.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

#[test]
fn encoding_and_formatting_do_not_change_the_configuration() {
    let (directory, mut random) = (TempDir::new().unwrap(), Rng::with_seed(1));
    for name in SINGLE_FILES {
        let (expected, _) = load_config_json(SAMPLE_DIRECTORY, &format!("-c {name}"));
        for iteration in 0..16 {
            fs::write(
                directory.path().join("saved"),
                reformat_randomly(&read_sample(name), &mut random),
            )
            .unwrap();
            assert_eq!(
                load_config_json(&directory, "-c saved").0,
                expected,
                "{name}, iteration {iteration}"
            );
        }
    }
}

#[test]
fn a_corrupted_file_loads_or_fails_with_its_name() {
    let (directory, mut random) = (TempDir::new().unwrap(), Rng::with_seed(2));
    let toml = include_str!("../../../../packaging/adit.toml").to_owned();
    let fragments =
        ["", "\"", "[", "}", "null", "-1", "1e999", "[]", "{}", "\0", "é", "99999999999"];
    for text in SINGLE_FILES.map(read_sample).into_iter().chain([toml]) {
        for _ in 0..24 {
            let start = random.usize(..text.len());
            let end = text.len().min(start + random.usize(..12));
            let corrupted =
                [&text[..start], random.choice(fragments).unwrap(), &text[end..]].concat();
            fs::write(directory.path().join("corrupted"), &corrupted).unwrap();
            let mut command = Command::new(env!("CARGO_BIN_EXE_adit"));
            let output = command
                .args(["config", "-c", "corrupted"])
                .current_dir(&directory)
                .output()
                .unwrap();
            let log = String::from_utf8_lossy(&output.stderr);
            let is_key_missing = log.contains("name a pool") || log.contains("choose an algorithm");
            let is_rejected =
                output.status.code() == Some(1) && (log.contains("corrupted") || is_key_missing);
            assert!(output.status.success() || is_rejected, "{corrupted}\n{log}");
            assert!(!log.contains("PASSWORD") && !log.contains("TOKEN"), "{corrupted}\n{log}");
        }
    }
}
