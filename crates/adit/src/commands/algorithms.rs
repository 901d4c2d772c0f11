//! `adit algorithms`: the registry as a Markdown table.

use std::io::{self, Write};

use adit_core::{Algorithm, AlgorithmInfo, JobFormat};
use pools::coinbase_hash_name;

const HEADINGS: [&str; 6] = ["Name", "Protocol", "Header", "Factor", "Coinbase", "Other names"];

pub fn list_algorithms() -> anyhow::Result<()> {
    let mut rows = vec![HEADINGS.map(String::from)];
    rows.extend(registry::get_catalog().iter().map(Algorithm::info).map(format_row));
    // The last column varies widely in length, so it is not padded.
    let widths: [usize; 5] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).fold(0, usize::max));
    let format_separator =
        |column: usize| "-".repeat(widths.get(column).copied().unwrap_or(HEADINGS[column].len()));
    rows.insert(1, std::array::from_fn(format_separator));

    let mut stdout = io::stdout().lock();
    for [padded @ .., last] in &rows {
        for (cell, width) in padded.iter().zip(widths) {
            write!(stdout, "| {cell:width$} ")?;
        }
        writeln!(stdout, "| {last} |")?;
    }
    Ok(())
}

fn format_row(algorithm: &AlgorithmInfo) -> [String; 6] {
    let protocol = match algorithm.job_format {
        JobFormat::BitcoinHeader => "Stratum",
        JobFormat::PrebuiltHeader => "getwork",
        JobFormat::CryptoNoteBlob => "CryptoNote",
        JobFormat::ScratchpadBlob => "Boolberry",
        JobFormat::HeaderHashAndHeight => "KawPow",
        JobFormat::HeaderHashAndSeed => "Ethash",
        JobFormat::ZanoWork => "Zano",
        JobFormat::EpicHeader => "Epic",
        JobFormat::QuantusHeader => "Quantus",
        JobFormat::PearlHeader => "Pearl",
    };
    let format_if_stratum = |cell: &str| {
        if algorithm.job_format == JobFormat::BitcoinHeader { cell } else { "" }.to_owned()
    };
    [
        algorithm.name.to_owned(),
        protocol.to_owned(),
        algorithm.header.typical_bytes.to_string(),
        format_if_stratum(&algorithm.difficulty_factor.to_string()),
        format_if_stratum(coinbase_hash_name(algorithm.coinbase_hash)),
        algorithm.aliases.join(", "),
    ]
}
