//! The value of `--cpu-affinity`.

use std::collections::BTreeSet;

/// The size of Linux's `cpu_set_t`.
const MAX_CPU_COUNT: usize = 1024;

/// Parses a hex or decimal mask, or a list of indices and ranges, into ascending CPU indices. A
/// single number is a mask, as in XMRig and cpuminer.
pub fn parse_cpu_affinity(text: &str) -> Result<Vec<usize>, String> {
    let text = text.trim().to_lowercase();
    let indices = match text.strip_prefix("0x") {
        Some(digits) => parse_hex_mask(digits),
        None if text.contains([',', '-']) => parse_index_list(&text),
        None => text.parse::<u128>().ok().and_then(|mask| parse_hex_mask(&format!("{mask:x}"))),
    };
    let is_in_range = |set: &BTreeSet<usize>| set.last().is_some_and(|&last| last < MAX_CPU_COUNT);
    indices.filter(is_in_range).map(Vec::from_iter).ok_or_else(|| {
        format!("expected a non-zero mask such as 0x5, or CPUs below {MAX_CPU_COUNT} such as 0,2-3")
    })
}

fn parse_hex_mask(digits: &str) -> Option<BTreeSet<usize>> {
    let mut indices = BTreeSet::new();
    for (position, digit) in digits.chars().rev().enumerate() {
        let bits = digit.to_digit(16)?;
        indices.extend((0..4).filter(|bit| bits >> bit & 1 == 1).map(|bit| 4 * position + bit));
    }
    Some(indices)
}

fn parse_index_list(text: &str) -> Option<BTreeSet<usize>> {
    let mut indices = BTreeSet::new();
    for item in text.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let [first, last] = [first, last].map(|bound| bound.trim().parse::<usize>().ok());
        let last = last.filter(|&last| first <= Some(last) && last < MAX_CPU_COUNT)?;
        indices.extend(first?..=last);
    }
    Some(indices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_and_lists_give_ascending_indices() {
        for text in ["0xD", "13", "3,0,2", "0,2-3", "0x0000000d"] {
            assert_eq!(parse_cpu_affinity(text), Ok(vec![0, 2, 3]), "{text}");
        }
        assert_eq!(parse_cpu_affinity(&format!("0x1{}", "0".repeat(50))), Ok(vec![200]));
        let too_wide = format!("0x1{}", "0".repeat(256));
        for text in ["", "0", "0x", "0xg", "-1", "3-2", "0,", "0-99999999999", &too_wide] {
            assert!(parse_cpu_affinity(text).is_err(), "{text}");
        }
    }
}
