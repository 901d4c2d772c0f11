//! TeamRedMiner, which has no config file.

use super::mapping::Mapping::{Convert, Direct, Ignored, Positive, Redundant, Select, Unsupported};
use super::mapping::{KeyTable, reason};
use super::tree::Node;
use super::{ethminer, sgminer};
use crate::error::Result;
use crate::merge::Layer;
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("eth_worker", Direct(Key::RigId)),
        ("eth_stratum_mode", Convert(ethminer::convert_ethash_dialect)),
        ("pool_no_ensub", Direct(Key::NoExtranonce)),
        ("pool_debug", Direct(Key::ProtocolDump)),
        ("pool_ratio", Direct(Key::Quota)),
        ("pool_strategy", Convert(convert_strategy)),
        ("platform", Convert(sgminer::convert_platform)),
        (
            "hardware",
            Select(|node| match node.get_text() {
                Ok("gpu") => Redundant,
                _ => Unsupported("Adit does not mine on FPGAs"),
            }),
        ),
        ("bus_reorder", Direct(Key::DeviceOrder)),
        ("list_devices", Direct(Key::ListDevices)),
        ("temp_limit", Direct(Key::TempCutoff)),
        ("temp_resume", Direct(Key::ResumeTemperature)),
        ("api_listen", Convert(convert_api_address)),
        ("disable_colors", Direct(Key::NoColor)),
        ("log_interval", Positive(Key::StatusInterval)),
        (
            "log_file",
            Select(|node| if node.is_valueless() { Ignored } else { Direct(Key::LogFile) }),
        ),
    ],
    unsupported: &[
        (reason::HARDWARE_CONTROL, "clk_core_* clk_mem_* clk_timing fan_control fan_default_*"),
        (
            reason::DUAL_MINING,
            "zil zil_start ton ton_start kas kas_start iron iron_start karlsen karlsen_start pyrin \
             pyrin_start",
        ),
        (reason::OTHER_SENSOR, "mem_temp_limit mem_temp_resume"),
        (reason::DNS_OVER_HTTPS, "dns_https dns_https_sni"),
        (reason::FORK, "eth_variant_mode"),
        ("Adit does not mine on FPGAs", "fpga_*"),
        ("a benchmark of one epoch is `adit bench --param height=N`", "eth_epoch prog_height"),
    ],
    redundant: "pool_force_ensub no_ntime_roll no_stale_submit opencl_order fan_no_restore zil_end \
        ton_end kas_end iron_end karlsen_end pyrin_end",
    ignored: "force_colors api2_listen api3_listen cm_api_* log_rotate short_stats dev_location \
        enable_compute long_timestamps restart_gpus uac high_score allow_dup_bus_ids \
        kernel_vm_mode* gpu_sdma event_script use_distro_features no_distro_features \
        pool_broken_rpc pool_comb_sub_auth pool_connect_to pool_rpc_to pool_max_rejects \
        pool_share_limit_ms init_style pcie_fmt nr_cu_override clk_debug fan_debug no_gpu_monitor \
        watchdog_script watchdog_test watchdog_disabled eth_config eth_aggr_mode eth_hash_report \
        eth_alloc_epoch eth_dag_* eth_big_mode_adjust eth_stagger eth_no_* eth_ramp_up \
        eth_direct_abort eth_hashwatch eth_micro_delay eth_ignore_abort_fail eth_smooth_power \
        prog_config prog_strict prog_dag_slowdown prog_stagger prog_ramp_up prog_no_* \
        prog_micro_tune prog_hash_report cn_config no_cpu_check no_lean no_interleave alloc_patch \
        auto_tune_* allow_large_alloc allow_all_devices stats_mode dual_intensity dual_tuner_*",
};

fn convert_strategy(node: &Node, layer: &mut Layer) -> Result<()> {
    let is_balanced = match node.get_text()? {
        "priority" => false,
        "load_balance" | "quota" => true,
        _ => return Err(node.origin.create_error("expected priority, load_balance or quota")),
    };
    layer.set(Key::LoadBalance, is_balanced, &node.origin);
    Ok(())
}

/// `[[IP:]PORT]` of sgminer's API.
fn convert_api_address(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::ApiListen, true, &node.origin);
    let Ok(text) = node.get_text() else { return Ok(()) };
    let (host, port) = text.rsplit_once(':').unwrap_or(("127.0.0.1", text));
    if !["127.0.0.1", "0.0.0.0"].contains(&host) {
        return Err(node.origin.create_error("expected 127.0.0.1 or 0.0.0.0; see --api-allow"));
    }
    layer.set(Key::ApiPort, port, &node.origin);
    layer.set(Key::ApiNetwork, host == "0.0.0.0", &node.origin);
    Ok(())
}
