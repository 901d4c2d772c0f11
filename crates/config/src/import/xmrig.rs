//! XMRig, from version 2 to 6, and MoneroOcean's fork.

use adit_core::{ContextInput, JobFormat};

use super::gpu_threads::GpuList;
use super::mapping::Mapping::{Convert, Direct, Negated, Positive, Redundant, Select};
use super::mapping::{KeyTable, reason};
use super::translator::Translator;
use super::tree::{Node, Value};
use super::{cpu_threads, ethminer};
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};
use crate::schema::Key;

/// A section's keys are listed as `SECTION.KEY`.
pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("enabled", Negated(Key::Disabled)),
        ("variant", Convert(convert_variant)),
        ("socks5", Convert(convert_socks5)),
        ("tls-gen", Convert(enable_api_tls)),
        ("tls-cert", Convert(enable_api_tls)),
        ("tls-cert-key", Convert(enable_api_tls)),
        ("tls-protocols", Convert(enable_api_tls)),
        ("tls-ciphers", Convert(enable_api_tls)),
        ("tls-ciphersuites", Convert(enable_api_tls)),
        ("tls-dhparam", Convert(enable_api_tls)),
        ("threads", Positive(Key::Threads)),
        ("cpu-affinity", Positive(Key::CpuAffinity)),
        ("print-time", Positive(Key::StatusInterval)),
        ("colors", Negated(Key::NoColor)),
        ("log-file", Direct(Key::LogFile)),
        ("bench", Convert(convert_benchmark)),
        ("benchmark", Convert(convert_benchmark)),
        ("stress", Convert(convert_benchmark)),
        ("print-platforms", Direct(Key::ListDevices)),
        ("cpu", Negated(Key::NoCpu)),
        ("cpu.enabled", Negated(Key::NoCpu)),
        ("cpu.max-threads-hint", Convert(cpu_threads::convert_percentage)),
        ("cpu-max-threads-hint", Convert(cpu_threads::convert_percentage)),
        ("max-cpu-usage", Convert(cpu_threads::convert_percentage)),
        (
            "cpu-priority cpu.priority",
            Select(|node| match node.get_text() {
                Ok("-1") => Redundant,
                _ => Direct(Key::CpuPriority),
            }),
        ),
        ("cuda-devices cuda.devices-hint", Convert(ethminer::convert_cuda_devices)),
        ("algo-min-time", Positive(Key::AlgoMinTime)),
        ("randomx.mode", Direct(Key::RandomxMode)),
        ("opencl", Negated(Key::NoGpu)),
        ("cuda", Negated(Key::NoGpu)),
        ("opencl.cache", Negated(Key::OpenclNoCache)),
        ("cache", Negated(Key::OpenclNoCache)),
        ("no-cache", Direct(Key::OpenclNoCache)),
        ("opencl.loader", Direct(Key::OpenclLoader)),
        ("opencl.platform", Direct(Key::OpenclPlatform)),
        ("opencl.devices-hint", Direct(Key::OpenclDevices)),
        ("http.host", Direct(Key::HttpHost)),
        ("http.port", Positive(Key::HttpPort)),
        ("http.access-token", Direct(Key::HttpAccessToken)),
        ("http.restricted", Negated(Key::HttpNoRestricted)),
        ("api.port", Positive(Key::HttpPort)),
        ("api.access-token", Direct(Key::HttpAccessToken)),
        ("api-access-token", Direct(Key::HttpAccessToken)),
        ("api.restricted", Negated(Key::HttpNoRestricted)),
        ("api-no-restricted", Direct(Key::HttpNoRestricted)),
        ("api.worker-id", Direct(Key::ApiWorkerId)),
    ],
    unsupported: &[
        (reason::CONDITIONAL_MINING, "pause-on-battery pause-on-active"),
        ("mining a node's templates for a pool is not implemented", "self-select submit-to-origin"),
        ("signing blocks is not implemented", "spend-secret-key"),
    ],
    redundant: "opencl.enabled http.enabled http-enabled huge-pages cpu.huge-pages sni",
    ignored: "donate-* autosave watch background title no-title dmi no-dmi retries retry-pause \
        health-print-time dns dns-ttl dns-ipv6 data-dir daemon-poll-interval daemon-job-timeout \
        daemon-zmq-port api-id api.* api-ipv6 av asm hw-aes safe cpu-memory-pool cpu-no-yield \
        no-huge-pages hugepage-size huge-pages-jit argon2-impl astrobwt-* randomx.* randomx-init \
        randomx-no-* randomx-1gb-pages randomx-wrmsr randomx-cache-qos cuda.* cuda-* no-nvml \
        opencl-launch opencl-affinity opencl-strided-index opencl-mem-chunk opencl-comp-mode \
        opencl-unroll opencl.adl cpu.huge-pages-jit cpu.hw-aes cpu.memory-pool cpu.yield cpu.asm \
        cpu.argon2-impl cpu.astrobwt-* submit verify seed hash export-topology ipv4 ipv6 rotation \
        bench-algo-time",
};

const SECTIONS: [&str; 6] = ["api", "http", "randomx", "cpu", "opencl", "cuda"];
/// The keys that identify XMRig's format.
const SIGNATURE_KEYS: [&str; 4] = ["autosave", "donate-level", "colors", "print-time"];
const SIGNATURE_POOL_KEYS: [&str; 8] =
    ["algo", "coin", "variant", "keepalive", "nicehash", "rig-id", "tls", "enabled"];

pub fn matches_format(root: &Node) -> bool {
    let has_any_key =
        |table: &Node, keys: &[&str]| table.get_entries().iter().any(|it| it.is_one_of(keys));
    let has_xmrig_pools = root.get("pools").is_some_and(|pools| {
        has_any_key(root, &["algo"])
            || pools.get_items().iter().any(|pool| has_any_key(pool, &SIGNATURE_POOL_KEYS))
    });
    let has_tls_section = root.get("tls").is_some_and(Node::is_table);
    let has_null_algorithm = has_any_key(root, &["algo"]) && root.get("algo").is_none();
    has_xmrig_pools
        || has_null_algorithm
        || has_tls_section
        || has_any_key(root, &SECTIONS)
        || has_any_key(root, &SIGNATURE_KEYS)
}

pub fn import_file(root: &Node, translator: &mut Translator) -> Result<PartialConfig> {
    let mut partial = PartialConfig::default();
    for entry in root.get_entries() {
        match (&*entry.get_key(), &entry.value) {
            ("pools", _) => {
                for pool in entry.get_tables()? {
                    partial.pools.push(translator.import_entries(pool.get_entries()));
                }
            }
            ("threads", Value::List(_)) => {
                import_v2_threads(entry, translator, &mut partial.common)?
            }
            (key, Value::Table(_)) if SECTIONS.contains(&key) => {
                import_section(entry, translator, &mut partial.common);
            }
            // `select_gpus`, `translate_top_level_tls` and `enable_switching` read these.
            ("opencl" | "cuda" | "tls", _) | ("algo-perf", Value::Table(_)) => {}
            _ => translator.translate_key(entry, &mut partial.common),
        }
    }
    if let Some(tls) = root.get("tls") {
        translate_top_level_tls(tls, &mut partial.common)?;
    }
    apply_variants(&mut partial);
    if let Some(hashrates) = root.get("algo-perf").filter(|node| node.is_table()) {
        enable_switching(hashrates, &mut partial);
    }
    // A pool without an algorithm does not take that of another pool.
    let has_algorithm = |layer: &Layer| layer.get_algorithm_setting().is_some();
    if !has_algorithm(&partial.common) && partial.pools.iter().any(has_algorithm) {
        for pool in partial.pools.iter_mut().filter(|pool| !has_algorithm(pool)) {
            if let Some(url) = pool.get(Key::Url).cloned() {
                pool.set(Key::Algorithm, "auto", &url.origin);
            }
        }
    }
    select_gpus(root, &mut partial)?;
    Ok(partial)
}

/// The state of a backend or of `tls`, which is a boolean or an object with `enabled`. `None` for
/// an object without that key.
fn read_enabled(section: &Node) -> Result<Option<bool>> {
    let switch = if section.is_table() { section.get("enabled") } else { Some(section) };
    switch.map(Node::parse_boolean).transpose()
}

/// The section of the backend `name`, if that is enabled.
pub fn find_enabled_backend<'a>(root: &'a Node, name: &str) -> Option<&'a Node> {
    root.get(name).filter(|section| matches!(read_enabled(section), Ok(Some(true))))
}

/// MoneroOcean's fork stores its own `hashrates`, which are not Adit's. A negative one excludes its
/// algorithm.
fn enable_switching(hashrates: &Node, partial: &mut PartialConfig) {
    let is_excluded = |entry: &&Node| {
        entry.parse_number::<f64>().is_ok_and(|hashrate| hashrate < 0.0)
            && registry::find_algorithm(&entry.origin.key).is_ok()
    };
    let excluded = hashrates.get_entries().iter().filter(is_excluded);
    let exclusions: Vec<_> = excluded.map(|entry| format!("{}=0", entry.origin.key)).collect();
    for pool in &mut partial.pools {
        let algorithm = pool.get_algorithm().or(partial.common.get_algorithm());
        if algorithm.is_none_or(|it| it.info().job_format == JobFormat::CryptoNoteBlob)
            && !pool.contains(Key::Daemon)
        {
            pool.set(Key::AlgoSwitch, true, &hashrates.origin);
            if !exclusions.is_empty() {
                pool.set(Key::AlgoPerf, exclusions.join(","), &hashrates.origin);
            }
        }
    }
}

/// GPUs mine if either backend is enabled, since Adit uses NVIDIA's through OpenCL too.
fn select_gpus(root: &Node, partial: &mut PartialConfig) -> Result<()> {
    let read_backend = |name| -> Result<_> {
        let Some(section) = root.get(name) else { return Ok(None) };
        Ok(read_enabled(section)?.map(|is_enabled| (is_enabled, section)))
    };
    match (read_backend("opencl")?, read_backend("cuda")?) {
        (Some((true, opencl)), Some((true, _))) => {
            partial.common.set(Key::NoGpu, false, &opencl.origin);
            partial.common.remove(Key::OpenclPlatform);
        }
        (Some((true, opencl)), _) => partial.common.set(Key::NoGpu, false, &opencl.origin),
        (_, Some((true, cuda))) => {
            partial.common.set(Key::NoGpu, false, &cuda.origin);
            partial.common.set(Key::OpenclPlatform, "NVIDIA", &cuda.origin);
        }
        (Some((false, opencl)), _) => partial.common.set(Key::NoGpu, true, &opencl.origin),
        // Only a default, because another file may enable OpenCL.
        (None, Some((false, cuda))) => partial.defaults.set(Key::NoGpu, true, &cuda.origin),
        (None, None) => {}
    }
    Ok(())
}

/// XMRig's top-level `tls` configures its HTTP API. It is a boolean, the host name for a generated
/// certificate, or an object whose `enabled` defaults to true.
fn translate_top_level_tls(tls: &Node, common: &mut Layer) -> Result<()> {
    let is_enabled = match tls.is_table() {
        true => read_enabled(tls)?.unwrap_or(true),
        false => tls.parse_boolean().unwrap_or(true),
    };
    // In a file without an API, a non-object value can only apply to the pools.
    if !tls.is_table() && common.get(Key::HttpPort).is_none() {
        common.set(Key::Tls, tls.parse_boolean()?, &tls.origin);
    }
    common.set(Key::ApiTls, is_enabled, &tls.origin);
    Ok(())
}

fn import_section(section: &Node, translator: &mut Translator, layer: &mut Layer) {
    let name = section.get_key();
    let is_unset = |key| section.get(key).is_some_and(Node::is_unset);
    let is_section_disabled = is_unset("enabled") || is_unset("port");
    for entry in section
        .get_entries()
        .iter()
        .filter(|entry| !is_section_disabled || entry.has_key("enabled"))
    {
        let entry = entry.with_key(&format!("{name}.{}", entry.get_key()));
        // A profile is a list, a table, or the name of an algorithm with any value.
        let name_in_section = entry.origin.key.split_once('.').map_or("", |(_, key)| key);
        let is_profile = ["cpu", "opencl", "cuda"].contains(&&*name)
            && (entry.get_text().is_err()
                || name_in_section.contains(['/', '*'])
                || registry::find_algorithm(name_in_section).is_ok()
                || registry::find_unsupported_name(name_in_section).is_some())
            && !name_in_section.ends_with("-hint");
        if !is_profile {
            translator.translate_key(&entry, layer);
        }
    }
}

/// Version 2 has separate CPU and GPU miners. Only the GPU miner's threads have an `index`.
fn import_v2_threads(list: &Node, translator: &mut Translator, layer: &mut Layer) -> Result<()> {
    if list.get_items().iter().any(|thread| thread.get("index").is_some()) {
        GpuList::import_list(list, translator)?.apply_to_layer(layer);
        layer.set(Key::NoCpu, true, &list.origin);
    } else if !list.get_items().is_empty() {
        cpu_threads::convert_thread_list(list, layer)?;
    }
    Ok(())
}

/// In version 2, `algo` selects an algorithm family, and each pool's `variant` the name's suffix.
pub fn apply_variants(partial: &mut PartialConfig) {
    let common_variant = partial.common.remove(Key::Variant);
    for pool in &mut partial.pools {
        let variant = pool.remove(Key::Variant).or(common_variant.clone());
        // Only CryptoNight has variants in that version.
        let algorithm = pool.get_algorithm().or(partial.common.get_algorithm()).map(|it| it.info());
        let family = algorithm
            .filter(|info| info.job_format == JobFormat::CryptoNoteBlob)
            .filter(|info| info.context_input != Some(ContextInput::SeedHash))
            .and_then(|info| info.name.split('/').next());
        if let Some((variant, family)) = variant.zip(family)
            && let Some(suffix) = variant.get_text()
        {
            pool.set(Key::Algorithm, format!("{family}/{suffix}"), &variant.origin);
        }
    }
}

/// With -1 the pool selects the variant.
fn convert_variant(node: &Node, layer: &mut Layer) -> Result<()> {
    if !["-1", "auto"].contains(&node.get_text()?) {
        layer.set(Key::Variant, node.get_text()?, &node.origin);
    }
    Ok(())
}

/// A port without a host is on loopback.
fn convert_socks5(node: &Node, layer: &mut Layer) -> Result<()> {
    match node.parse_number::<u16>() {
        _ if ["", "0", "false"].contains(&node.get_text()?) => {}
        Ok(port) => layer.set(Key::Proxy, format!("127.0.0.1:{port}"), &node.origin),
        Err(_) => layer.set(Key::Proxy, node.get_text()?, &node.origin),
    }
    Ok(())
}

/// Each of XMRig's `--tls-*` server flags enables TLS for the HTTP API.
fn enable_api_tls(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::ApiTls, !node.is_unset(), &node.origin);
    Ok(())
}

/// The value, a hash count or a block version, is ignored.
fn convert_benchmark(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::Benchmark, !node.is_unset(), &node.origin);
    Ok(())
}
