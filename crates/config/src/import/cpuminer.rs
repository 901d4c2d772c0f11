//! The cpuminer family, with cpuminer-opt, its forks and the Wild Keccak miner: one pool, and long
//! flags as keys.

use adit_core::JobFormat;

use super::mapping::Mapping::{Convert, Direct};
use super::mapping::{KeyTable, reason};
use super::translator::Translator;
use super::tree::Node;
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("scratchpad_local_cache", Direct(Key::ScratchpadCache)),
        ("no-redirect", Direct(Key::NoClientReconnect)),
        ("key", Direct(Key::ParamKey)),
        ("url-backup", Direct(Key::BackupUrl)),
        ("diff-factor diff", Convert(convert_target_scale)),
        ("diff-multiplier", Convert(convert_difficulty_scale)),
        ("protocol", Direct(Key::ProtocolDump)),
    ],
    unsupported: &[
        (reason::CONDITIONAL_MINING, "max-temp max-rate max-diff"),
        ("a certificate is pinned with --tls-fingerprint", "cert"),
        ("efficiency cores are excluded with --cpu-affinity", "ecores"),
    ],
    redundant: "no-msr",
    ignored: "scratchpad scantime timeout coinbase-sig no-gbt no-getwork no-stratum api-bind \
        api-remote hide-diff show-diff randomize hash-meter data-file stratum-keepalive bell \
        donation no-tune force-tune tune-full tune-simple tune-config confirm-block temp-sensor \
        disable-rot",
};

pub fn matches_format(root: &Node) -> bool {
    root.get("algo").is_some()
}

pub fn import_file(root: &Node, translator: &mut Translator) -> PartialConfig {
    let mut common = translator.import_entries(root.get_entries());
    convert_threads_to_gpus(&mut common);
    if let Some(algorithm) =
        common.get_algorithm_setting().cloned().filter(|_| !selects_gpu_algorithm(&common))
    {
        common.remove(Key::Devices);
        common.set(Key::NoGpu, true, &algorithm.origin);
    }
    PartialConfig { common, ..PartialConfig::default() }
}

/// The Wild Keccak miner appends `_ocl` to the name of its algorithm.
fn selects_gpu_algorithm(layer: &Layer) -> bool {
    layer.get_algorithm().is_some_and(|it| it.info().job_format == JobFormat::ScratchpadBlob)
        && layer.get_text(Key::Algorithm).is_some_and(|name| name.to_lowercase().contains("_ocl"))
}

/// `diff-factor` divides the difficulty.
pub fn convert_target_scale(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::TargetScale, node.parse_number::<f64>()?.to_string(), &node.origin);
    Ok(())
}

/// `diff-multiplier` multiplies the difficulty.
pub fn convert_difficulty_scale(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::TargetScale, node.parse_number::<f64>()?.recip().to_string(), &node.origin);
    Ok(())
}

/// With a Wild Keccak GPU algorithm, `device` is the first GPU's index and `threads` the GPU count.
pub fn convert_threads_to_gpus(layer: &mut Layer) {
    let parse_number = |key| layer.get_text(key).map(|text| text.trim().parse::<u8>());
    let (first_index, count) =
        (parse_number(Key::Devices).unwrap_or(Ok(0)), parse_number(Key::Threads));
    if let (true, Ok(first_index), Some(Ok(count))) =
        (selects_gpu_algorithm(layer), first_index, count)
        && let Some(threads) = layer.remove(Key::Threads)
    {
        let indices: Vec<_> =
            (first_index..=u8::MAX).take(count.into()).map(|n| n.to_string()).collect();
        layer.set(Key::Devices, indices.join(","), &threads.origin);
    }
}
