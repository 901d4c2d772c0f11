//! Rigel, which has no config file.

use super::mapping::Mapping::{Convert, Direct, Positive, Select, Unsupported};
use super::mapping::{KeyTable, reason};
use super::pool_scope::URL_FLAGS;
use super::tree::Node;
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::merge::Layer;
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("a1", Direct(Key::Algorithm)),
        ("username", Direct(Key::User)),
        (
            "temp-limit",
            Select(|node| match node.get_text() {
                Ok(text) if text.contains("tm[") => Unsupported(reason::OTHER_SENSOR),
                _ => Convert(convert_temperature_limits),
            }),
        ),
        ("log-network", Direct(Key::ProtocolDump)),
        ("stats-interval", Positive(Key::StatusInterval)),
        ("no-colour", Direct(Key::NoColor)),
        ("no-tui", Direct(Key::TextOnly)),
    ],
    unsupported: &[
        (reason::HARDWARE_CONTROL, "lock-mclock fan-control reset-oc"),
        (reason::DUAL_MINING, "a2 a3 dual-mode"),
        (reason::FORK, "enable-fork activate-fork"),
    ],
    redundant: "cpu-check",
    ignored: "tune hashrate-avg power-avg dag-reset-mclock autolykos2-prebuild ethash-cache-dag \
        kawpow-cache-dag nexapow-small-lut zil-* long-timestamps no-pool-url \
        multi-device-arg-mode",
};

/// Removes the `[1]` that assigns a value to the first of several algorithms. Any other index is an
/// error.
pub fn remove_algorithm_indices(flags: &mut Vec<Node>, diagnostics: &mut Diagnostics) {
    let split_index = |flag: &Node| {
        let (index, value) = flag.get_text().ok()?.strip_prefix('[')?.split_once(']')?;
        Some((index.parse::<u8>().ok()?, flag.with_text(value)))
    };
    if !flags.iter().any(|flag| flag.is_one_of(&URL_FLAGS) && split_index(flag).is_some()) {
        return;
    }
    flags.retain_mut(|flag| {
        let Some((index, plain)) = split_index(flag) else { return true };
        if index != 1 {
            diagnostics.add_unsupported(&flag.origin, reason::DUAL_MINING);
        }
        *flag = plain;
        index == 1
    });
}

/// `tc[RESUME-CUTOFF]` for each GPU, or `_` for none.
fn convert_temperature_limits(node: &Node, layer: &mut Layer) -> Result<()> {
    fn parse_item(item: &str) -> Option<(&str, &str)> {
        let range = item.strip_prefix("tc[").and_then(|rest| rest.strip_suffix(']'));
        if item == "_" { Some(("0", "0")) } else { range?.split_once('-') }
    }
    let ranges: Option<(Vec<_>, Vec<_>)> = node.get_text()?.split(',').map(parse_item).collect();
    let (resume, cutoffs) =
        ranges.ok_or_else(|| node.origin.create_error("expected tc[RESUME-CUTOFF]"))?;
    layer.set(Key::TempCutoff, cutoffs.join(","), &node.origin);
    layer.set(Key::ResumeTemperature, resume.join(","), &node.origin);
    Ok(())
}
