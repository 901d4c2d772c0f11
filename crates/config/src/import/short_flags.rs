//! Short flags of other miners, some of which are ambiguous.

use adit_core::{Algorithm, JobFormat};

use super::mapping::Mapping::{self, Convert, Direct, Ignored, Positive, Redundant};
use super::mapping::find_mapping;
use super::pool_scope::is_address;
use super::translator::Translator;
use super::tree::Node;
use super::{cpuminer, ethminer, sgminer, xmr_stak};
use crate::error::Result;
use crate::merge::Layer;
use crate::schema::Key;

const FOREIGN_LETTERS: &str = "bfiklmndrsvyBCDEGJKLMNQRSTUZ";
const MIN_UNPRIVILEGED_PORT: u32 = 1024;
const MAX_INTENSITY: u32 = 32;
/// The smallest N of a memory-hard hash, and more seconds than T-Rex's `-N` usually has.
const MIN_PARAMETER_N: u32 = 1024;
/// Every work-group size in other miners' guides is a multiple of this.
const WORKSIZE_MULTIPLE: u32 = 4;

/// Evidence, from the other flags and the files, of the miner that a command line was written for.
pub struct MinerHints {
    pub is_xmr_stak: bool,
    pub is_cpuminer: bool,
    pub has_user_without_url: bool,
    /// Whether a flag other than `-N` and `-R` shows that those two are parameters of the hash.
    pub has_parameter_flag: bool,
    /// Every algorithm that the flags and the files name.
    pub algorithms: Vec<Algorithm>,
}

impl MinerHints {
    fn has_parameter(&self, key: &str) -> bool {
        self.has_parameter_flag || self.algorithms.iter().any(|it| it.has_parameter(key))
    }

    /// Whether every algorithm is one that cpuminer's forks mine and that no GPU can.
    fn has_only_cpuminer_algorithms(&self) -> bool {
        let is_cpu_only = |algorithm: &Algorithm| {
            algorithm.info().job_format == JobFormat::BitcoinHeader
                && algorithm.require_gpu().is_err()
        };
        !self.algorithms.is_empty() && self.algorithms.iter().all(is_cpu_only)
    }
}

/// Whether `letter` is another miner's flag, whose arity the schema does not define.
pub fn is_foreign(letter: char) -> bool {
    FOREIGN_LETTERS.contains(letter)
}

/// Whether `node` is cpuminer's `-K`, or a `-N` that can only be cpuminer's.
pub fn is_parameter_flag(node: &Node) -> bool {
    let is_table_size = |n: u32| n >= MIN_PARAMETER_N && n.is_power_of_two();
    node.origin.key == "K"
        || (node.origin.key == "N" && node.parse_number().is_ok_and(is_table_size))
}

pub fn translate_short_flag(
    letter: char,
    node: &Node,
    hints: &MinerHints,
    translator: &mut Translator,
    layer: &mut Layer,
) -> Result<()> {
    if let Some(mapping) = select_foreign_mapping(letter, node, hints)? {
        return translator.apply_mapping(mapping, node, layer);
    }
    let key =
        Key::find_by_letter(letter).ok_or_else(|| node.origin.create_error("unknown flag"))?;
    match find_mapping(translator.key_tables, key.get_name()) {
        Some(mapping) => translator.apply_mapping(mapping, node, layer),
        None => translator.apply_mapping(Direct(key), &node.with_key(key.get_name()), layer),
    }
}

/// `None` if the flag has Adit's meaning.
fn select_foreign_mapping(
    letter: char,
    node: &Node,
    hints: &MinerHints,
) -> Result<Option<Mapping>> {
    let reject_ambiguous = |long_flags| {
        Err(node.origin.create_error(format!("this flag is ambiguous; use {long_flags}")))
    };
    let (text, number) = (node.get_text().ok(), node.parse_number::<u32>().ok());
    let is_real_number = node.parse_number::<f64>().is_ok();
    Ok(Some(match letter {
        'k' if text.is_none() => Direct(Key::Keepalive),
        'k' if text.is_some_and(|text| text.contains("://")) => Ignored,
        'k' => Direct(Key::Algorithm),
        'O' if hints.is_xmr_stak => Convert(xmr_stak::convert_tls_url),
        'O' if hints.has_user_without_url && text.is_some_and(is_address) => {
            return reject_ambiguous("--tls-url or --userpass");
        }
        'P' if text.is_some() => Direct(Key::Url),
        'w' if text.is_some_and(is_worker_name) => Direct(Key::RigId),
        'w' if number.is_some_and(|size| !size.is_multiple_of(WORKSIZE_MULTIPLE)) => {
            return reject_ambiguous("--worker or --worksize");
        }
        'l' if number.is_some() => Positive(Key::StatusInterval),
        'l' if hints.is_cpuminer => Direct(Key::ScratchpadCache),
        'l' => Direct(Key::LogFile),
        'i' if hints.is_xmr_stak || number >= Some(MIN_UNPRIVILEGED_PORT) => {
            Positive(Key::HttpPort)
        }
        'i' if hints.is_cpuminer || text.is_some_and(is_intensity_list) => Direct(Key::Intensity),
        'i' => return reject_ambiguous("--intensity or --http-port"),
        'r' if hints.is_xmr_stak || node.parse_number::<i64>().is_err() => Direct(Key::RigId),
        // cpuminer-gr's donation.
        'd' if is_real_number && hints.has_only_cpuminer_algorithms() => Ignored,
        'd' => Convert(sgminer::convert_devices),
        'N' if hints.has_parameter("pers") || hints.has_parameter("n_factor") => {
            Direct(Key::ParamN)
        }
        'R' if hints.has_parameter("pers") => Direct(Key::ParamR),
        's' if !is_real_number => {
            return Err(node.origin.create_error("expected a scan time in seconds; a pool is -o"));
        }
        'K' => Direct(Key::ParamKey),
        'f' => Convert(cpuminer::convert_target_scale),
        'm' if is_real_number => Convert(cpuminer::convert_difficulty_scale),
        'T' if text.is_none() => Direct(Key::TextOnly),
        'U' if text.is_none() => Convert(ethminer::select_nvidia),
        'U' => Convert(sgminer::convert_quota),
        'M' | 'Z' => Convert(ethminer::convert_simulation),
        'n' | 'D' | 'S' | 'B' | 'G' if text.is_some() => {
            return Err(node.origin.create_error("this flag takes no value"));
        }
        'n' => Direct(Key::ListDevices),
        'D' => Direct(Key::Debug),
        'S' => Direct(Key::Syslog),
        'G' => Redundant,
        _ if is_foreign(letter) => Ignored,
        _ => return Ok(None),
    }))
}

/// A work size is a list of numbers without leading zeros, or `d` for automatic.
fn is_worker_name(text: &str) -> bool {
    let is_size = |item: &str| {
        item.eq_ignore_ascii_case("d") || item.parse::<u32>().is_ok_and(|n| n.to_string() == item)
    };
    !text.is_empty() && !text.split([',', '+']).map(str::trim).all(is_size)
}

fn is_intensity_list(text: &str) -> bool {
    let is_intensity = |item: &str| item.trim().parse().is_ok_and(|i: u32| i <= MAX_INTENSITY);
    text != "0" && text.split(',').all(is_intensity)
}
