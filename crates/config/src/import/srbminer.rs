//! SRBMiner-MULTI: an algorithm precedes its pool, and one flag has the values of several pools.

use super::mapping::Mapping::{Convert, Direct, Positive};
use super::mapping::{KeyTable, reason};
use super::pool_scope::{ALGORITHM_FLAGS, URL_FLAGS, find_misplaced_algorithm, is_address};
use super::tree::Node;
use super::{cpu_threads, ethminer};
use crate::diagnostics::Diagnostics;
use crate::error::{Error, Result};
use crate::merge::Layer;
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("pool", Direct(Key::Url)),
        ("wallet", Direct(Key::User)),
        ("password", Direct(Key::Pass)),
        ("esm", Convert(ethminer::convert_ethash_dialect)),
        ("disable-extranonce-subscribe", Direct(Key::NoExtranonce)),
        ("disable-cpu", Direct(Key::NoCpu)),
        ("disable-gpu", Direct(Key::NoGpu)),
        ("gpu-id", Direct(Key::OpenclDevices)),
        ("list-devices", Direct(Key::ListDevices)),
        ("cpu-threads", Positive(Key::Threads)),
        ("cpu-threads-percent", Convert(cpu_threads::convert_percentage)),
        ("cpu-threads-reduce", Convert(cpu_threads::convert_reduction)),
        ("cpu-threads-priority", Direct(Key::CpuPriority)),
        ("gpu-off-temperature", Direct(Key::TempCutoff)),
        ("api-rig-name", Direct(Key::ApiWorkerId)),
    ],
    unsupported: &[
        (
            reason::HARDWARE_CONTROL,
            "gpu-cclock* gpu-mclock* gpu-coffset* gpu-moffset* gpu-plimit* gpu-fan0 gpu-fan1 \
             gpu-reset-oc gpu-tweak-profile",
        ),
        (reason::START_SCRIPT, "startup-script a0-oc-script a1-oc-script"),
        (reason::CONDITIONAL_MINING, "shutdown-temperature"),
        (reason::DNS_OVER_HTTPS, "dns-over-https"),
        (reason::LISTING, "list-algorithms"),
        ("NUMA nodes are selected with --cpu-affinity", "cpu-numa-bind"),
    ],
    // `apply_vendor_exclusions` reads the vendors' flags.
    redundant: "algorithm-cpu algorithm-gpu disable-gpu-amd disable-gpu-nvidia disable-gpu-intel \
        gpu-disable-oc disable-msr-tweaks",
    ignored: "api-enable api-rig-restart-url api-rig-shutdown-url api-miner-restart-url \
        autotune-no-load autolykos2-preload bc250 busy-wait-recheck disable-gpu-dual-kernels \
        disable-worker-watchdog disable-gpu-watchdog disable-startup-monitor \
        enable-restart-on-rejected enable-workers-ramp-up extended-log forced-shutdown \
        give-up-limit gpu-errors-alert gpu-sensors-disable log-file-mode main-pool-reconnect \
        max-no-submit-responses max-no-share-sent max-rejected-shares miner-priority \
        randomx-use-1gb-pages reboot-script-gpu-watchdog retry-time set-compute-mode \
        set-console-title verthash-dat-path cpu-threads-intensity disable-auto-affinity \
        disable-huge-pages force-msr-tweaks msr-use-preset msr-use-tweaks disable-numa-binding \
        gpu-intensity gpu-extra-config gpu-progpow-safe gpu-table-slow-build gpu-boost \
        gpu-auto-tune pearl-k2 gpu-dual-max-loss gpu-disable-interleaving oc-coffset-delayed \
        oc-delay job-timeout send-stales",
};

/// Each flag with the device that its algorithm runs on.
const DEVICE_ALGORITHM_FLAGS: [(&str, &str); 2] =
    [("algorithm-cpu", "cpu"), ("algorithm-gpu", "gpu")];
/// The flags that have one comma-separated item for each pool of a list.
const POOL_LIST_FLAGS: [&str; 8] =
    ["u", "user", "wallet", "worker", "tls", "esm", "nicehash", "keepalive"];
const PASSWORD_FLAGS: [&str; 3] = ["p", "pass", "password"];
const VENDORS: [&str; 3] = ["NVIDIA", "AMD", "Intel"];

/// Rewrites `flags` so that each pool's values follow its URL.
pub fn reorder_flags(mut flags: Vec<Node>, diagnostics: &mut Diagnostics) -> Vec<Node> {
    if flags.iter().any(|flag| flag.has_key("wallet")) {
        diagnostics.record_error(check_unsupported_syntax(&flags));
        // The proxy is for all pools.
        flags.sort_by_key(|flag| !flag.has_key("proxy"));
    }
    let moved = diagnostics.record_error(move_device_algorithms(&flags)).unwrap_or(flags);
    diagnostics.record_error(expand_pool_lists(&moved)).unwrap_or(moved)
}

fn check_unsupported_syntax(flags: &[Node]) -> Result<()> {
    if let Some(factor) = flags.iter().find(|flag| flag.has_key("diff-factor")) {
        return Err(factor.origin.create_error("this flag is ambiguous; use --difficulty-factor"));
    }
    find_misplaced_algorithm(flags).map_or(Ok(()), |flag| Err(create_dual_mining_error(flag)))
}

fn create_dual_mining_error(flag: &Node) -> Error {
    flag.origin.create_error(format!(
        "{}; use one --algorithm-gpu and one --algorithm-cpu, or put -a and -d after each pool",
        reason::DUAL_MINING
    ))
}

/// Replaces `--algorithm-cpu` and `--algorithm-gpu` with an algorithm and devices. If there are
/// both, those follow each of their pools.
fn move_device_algorithms(flags: &[Node]) -> Result<Vec<Node>> {
    let gpu_list = flags.iter().rfind(|flag| flag.has_key("gpu-id"));
    let convert = |flag: &Node| {
        let (_, device) = DEVICE_ALGORITHM_FLAGS.iter().find(|(key, _)| flag.has_key(key))?;
        let devices = gpu_list.filter(|_| *device == "gpu").cloned();
        let devices = devices.unwrap_or_else(|| flag.with_text(device));
        Some([flag.with_key("algorithm"), devices.with_key("devices")])
    };
    let algorithms: Vec<_> = flags.iter().filter(|flag| convert(flag).is_some()).collect();
    if let Some(flag) = flags.iter().find(|flag| flag.is_one_of(&ALGORITHM_FLAGS))
        && !algorithms.is_empty()
    {
        return Err(flag
            .origin
            .create_error("use --algorithm-cpu or --algorithm-gpu for each pool"));
    }
    let repeated = (algorithms.windows(2).find(|pair| pair[0].has_key(&pair[1].origin.key)))
        .map(|pair| pair[1]);
    if let Some(flag) = repeated.or(algorithms.get(2).copied()) {
        return Err(create_dual_mining_error(flag));
    }
    if algorithms.len() < 2 {
        let expand = |flag: &Node| convert(flag).map_or(vec![flag.clone()], Vec::from);
        return Ok(flags.iter().flat_map(expand).collect());
    }
    let mut moved = Vec::new();
    for segment in flags.chunk_by(|_, next| convert(next).is_none()) {
        let first_url = segment.iter().position(|flag| flag.is_one_of(&URL_FLAGS));
        match (convert(&segment[0]), first_url) {
            (None, None) => moved.extend_from_slice(segment),
            (Some(settings), Some(index)) => {
                let (before, after) = (&segment[1..index], &segment[index + 1..]);
                for flag in [&segment[index]].into_iter().chain(before).chain(after) {
                    moved.push(flag.clone());
                    moved.extend(settings.iter().filter(|_| flag.is_one_of(&URL_FLAGS)).cloned());
                }
            }
            _ => {
                return Err(algorithms[0].origin.create_error("put each pool after its algorithm"));
            }
        }
    }
    Ok(moved)
}

/// Replaces `--pool A,B --wallet V,W` with `--pool A --wallet V --pool B --wallet W`.
fn expand_pool_lists(flags: &[Node]) -> Result<Vec<Node>> {
    let is_url = |flag: &Node| flag.is_one_of(&URL_FLAGS);
    let is_single_list = flags.iter().filter(|flag| is_url(flag)).count() == 1;
    let (mut leading, mut expanded) = (Vec::new(), Vec::new());
    for segment in flags.chunk_by(|_, next| is_single_list || !is_url(next)) {
        let url = segment.iter().find(|flag| is_url(flag));
        let list = url.and_then(|url| Some((url, url.get_text().ok()?)));
        // A login, a proxy or a node's path may contain commas.
        let is_list = |text: &str| {
            text.contains(',') && !text.contains(['@', '|']) && text.split(',').all(is_address)
        };
        let Some((url, text)) = list.filter(|(_, text)| is_list(text)) else {
            expanded.extend_from_slice(segment);
            continue;
        };
        let mut pools: Vec<_> = text.split(',').map(|item| vec![url.with_text(item)]).collect();
        for flag in segment.iter().filter(|flag| !is_url(flag)) {
            let Some(items) = split_pool_values(flag) else {
                leading.push(flag.clone());
                continue;
            };
            if items.len() != 1 && items.len() != pools.len() {
                let message = format!("expected 1 or {} values, one for each pool", pools.len());
                return Err(flag.origin.create_error(message));
            }
            pools.iter_mut().zip(items.iter().cycle()).for_each(|(pool, it)| pool.push(it.clone()));
        }
        expanded.extend(pools.into_iter().flatten());
    }
    leading.extend(expanded);
    Ok(leading)
}

/// The values of `flag` for the pools of a list. `None` if it is not specific to them.
fn split_pool_values(flag: &Node) -> Option<Vec<Node>> {
    match flag.get_text() {
        Ok(text) if flag.is_one_of(&POOL_LIST_FLAGS) => {
            Some(text.split(',').map(|item| flag.with_text(item)).collect())
        }
        // `!` separates passwords, and `#!` is a literal `!`. No argument can contain a NUL.
        Ok(text) if flag.is_one_of(&PASSWORD_FLAGS) => {
            let escaped = text.replace("#!", "\0").replace("#;", ";");
            Some(escaped.split('!').map(|item| flag.with_text(&item.replace('\0', "!"))).collect())
        }
        _ => (flag.is_one_of(&POOL_LIST_FLAGS) || flag.is_one_of(&["algorithm", "devices"]))
            .then(|| vec![flag.clone()]),
    }
}

/// Converts `--disable-gpu-VENDOR` to the platform of the remaining vendor. With only Intel's and
/// one other left, the other is selected.
pub fn apply_vendor_exclusions(flags: &[Node], layer: &mut Layer, diagnostics: &mut Diagnostics) {
    let find_flag = |vendor: &&str| {
        let flag = flags.iter().rfind(|flag| flag.has_key(&format!("disable-gpu-{vendor}")));
        flag.filter(|flag| !flag.is_unset())
    };
    let Some(Node { origin, .. }) = VENDORS.iter().find_map(find_flag) else { return };
    match Vec::from_iter(VENDORS.into_iter().filter(|vendor| find_flag(vendor).is_none()))[..] {
        [] => layer.set(Key::NoGpu, true, origin),
        [vendor] => layer.set(Key::OpenclPlatform, vendor, origin),
        [vendor, "Intel"] => {
            diagnostics.add_warning(origin, &format!("only {vendor}'s GPUs mine, not Intel's"));
            layer.set(Key::OpenclPlatform, vendor, origin);
        }
        _ => diagnostics.add_unsupported(origin, "GPUs of two vendors are selected with --devices"),
    }
}
