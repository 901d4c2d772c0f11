//! ethminer and kawpowminer, which have no config file.

use super::assignment::set_value;
use super::mapping::KeyTable;
use super::mapping::Mapping::{Convert, Direct, Positive};
use super::tree::Node;
use crate::error::Result;
use crate::merge::Layer;
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("cu-devices", Convert(convert_cuda_devices)),
        ("cl-devices opencl-device", Direct(Key::OpenclDevices)),
        ("simulation", Convert(convert_simulation)),
        ("display-interval", Positive(Key::StatusInterval)),
    ],
    unsupported: &[(
        "CPUs are selected with --devices cpu and --cpu-affinity",
        "cpu-devices cp-devices",
    )],
    redundant: "",
    ignored: "ergodicity verbosity farm-recheck farm-retries retry-delay work-timeout \
        response-timeout report-hashrate report-hr hwmon exit failover-timeout stdout api-password \
        cl-global-work cl-local-work cl-nobin cl-noexit cu-grid-size cu-block-size cu-streams \
        cu-schedule cu-parallel-hash noeval dag-load-mode",
};

/// NVIDIA's GPUs mine through OpenCL instead of CUDA.
pub fn select_nvidia(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::OpenclPlatform, "NVIDIA", &node.origin);
    Ok(())
}

/// CUDA's indices count only NVIDIA's GPUs.
pub fn convert_cuda_devices(node: &Node, layer: &mut Layer) -> Result<()> {
    select_nvidia(node, layer)?;
    set_value(Key::OpenclDevices, node, layer)
}

/// The value, a block height, is ignored.
pub fn convert_simulation(node: &Node, layer: &mut Layer) -> Result<()> {
    node.parse_number::<u64>()?;
    layer.set(Key::Benchmark, true, &node.origin);
    Ok(())
}

/// Converts the Ethash dialects of SRBMiner, lolMiner and TeamRedMiner to ethminer's URL schemes.
pub fn convert_ethash_dialect(node: &Node, layer: &mut Layer) -> Result<()> {
    let scheme = match &*node.get_text()?.to_lowercase() {
        "stratum" => "stratum",
        "0" | "ethproxy" => "stratum1",
        "1" | "2" | "ethv1" | "nicehash" => "stratum2",
        _ => return Err(node.origin.create_error("expected ethproxy, ethv1, nicehash, or 0 to 2")),
    };
    layer.set(Key::EthashScheme, scheme, &node.origin);
    Ok(())
}
