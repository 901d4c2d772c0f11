//! xmr-stak: one configuration in up to four files.

use std::path::{Path, PathBuf};

use super::assignment::set_url;
use super::gpu_threads::GpuList;
use super::mapping::KeyTable;
use super::mapping::Mapping::{Convert, Direct, Positive};
use super::translator::Translator;
use super::tree::{Node, Value};
use super::{cpu_threads, files};
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("currency", Convert(convert_currency)),
        ("pool_address", Direct(Key::Url)),
        ("wallet_address", Direct(Key::User)),
        ("pool_password", Direct(Key::Pass)),
        ("rig_id", Direct(Key::RigId)),
        ("rigid", Direct(Key::RigId)),
        ("use_nicehash", Direct(Key::Nicehash)),
        ("use-nicehash", Direct(Key::Nicehash)),
        ("nicehash_nonce", Direct(Key::Nicehash)),
        ("use_tls", Direct(Key::Tls)),
        ("tls_fingerprint", Direct(Key::TlsFingerprint)),
        ("tls-url", Convert(convert_tls_url)),
        ("pool_weight", Convert(convert_weight)),
        ("platform_index", Direct(Key::OpenclPlatform)),
        ("openclvendor", Direct(Key::OpenclPlatform)),
        ("httpd_port", Positive(Key::HttpPort)),
        ("httpd", Positive(Key::HttpPort)),
        ("h_print_time", Positive(Key::StatusInterval)),
        ("output_file", Direct(Key::LogFile)),
        ("nocpu", Direct(Key::NoCpu)),
        ("noamdcache", Direct(Key::OpenclNoCache)),
        ("noamd", Convert(|node, layer| select_platform("NVIDIA", node, layer))),
        ("nonvidia", Convert(|node, layer| select_platform("AMD", node, layer))),
    ],
    unsupported: &[],
    redundant: "pool_list gpu_threads_conf cpu_threads_conf giveup_limit gpu_thread_num \
        cpu_thread_num",
    ignored: "call_timeout retry_time verbose_level print_motd aes_override use_slow_memory \
        tls_secure_algo daemon_mode flush_stdout http_login http_pass prefer_ipv4 auto_tune \
        nouac notest nvidia amdcachedir benchwait benchwork",
};

/// Each file's name, and a key that is unique to that file.
const FILE_KEYS: [(&str, &str); 4] = [
    ("config.txt", "call_timeout"),
    ("pools.txt", "pool_list"),
    ("amd.txt", "gpu_threads_conf"),
    ("cpu.txt", "cpu_threads_conf"),
];
const DEFAULT_RETRY_SECONDS: u64 = 30;

pub fn matches_format(root: &Node) -> bool {
    root.get_entries().iter().any(|entry| KEY_TABLE.find_mapping(&entry.get_key()).is_some())
}

/// A directory resolves to its `pools.txt`, from which [`combine_files`] finds the other files.
pub fn resolve_path(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("pools.txt") } else { path.to_owned() }
}

/// Merges `roots` into one tree, and reads each missing file from the first root's directory.
pub fn combine_files(roots: Vec<Node>) -> Result<Option<Node>> {
    let Some(origin) = roots.first().map(|first| first.origin.clone()) else { return Ok(None) };
    let mut entries: Vec<Node> = roots.iter().flat_map(Node::get_entries).cloned().collect();
    let contains_key = |entries: &[Node], key| entries.iter().any(|entry| entry.has_key(key));
    let is_single_file = contains_key(&entries, "pool_address");
    for (name, key) in FILE_KEYS {
        let sibling_path = origin.file.as_ref().map(|file| file.with_file_name(name));
        let is_missing = !is_single_file && !contains_key(&entries, key);
        if let Some(path) = sibling_path.filter(|path| is_missing && path.is_file()) {
            let (_, sibling) = files::read_file(&path)?;
            entries.splice(..0, sibling.get_entries().iter().cloned());
        }
    }
    Ok(Some(Node { origin, value: Value::Table(entries) }))
}

pub fn import_file(root: &Node, translator: &mut Translator) -> Result<PartialConfig> {
    let mut partial = PartialConfig {
        common: translator.import_entries(root.get_entries()),
        ..PartialConfig::default()
    };
    for pool in root.get("pool_list").map_or(Ok(&[][..]), Node::get_tables)? {
        partial.pools.push(translator.import_entries(pool.get_entries()));
    }
    for layer in partial.pools.iter_mut().chain([&mut partial.common]) {
        // In Adit a fingerprint would enable TLS.
        if layer.iter().any(|setting| setting.key == Key::Tls && setting.is_default()) {
            layer.remove(Key::TlsFingerprint);
        }
    }
    if let Some(list) = root.get("gpu_threads_conf") {
        GpuList::import_list(list, translator)?.apply_to_layer(&mut partial.common);
    }
    if let Some(list) = root.get("cpu_threads_conf") {
        match list.get_items().len() {
            0 => partial.common.set(Key::NoCpu, true, &list.origin),
            _ => cpu_threads::convert_thread_list(list, &mut partial.common)?,
        }
    }
    if let Some(limit) = root.get("giveup_limit").filter(|limit| !limit.is_unset()) {
        let retry_seconds =
            root.get("retry_time").map_or(Ok(DEFAULT_RETRY_SECONDS), Node::parse_number)?;
        let seconds = limit.parse_number::<u64>()?.saturating_mul(retry_seconds.max(1));
        partial.common.set(Key::GiveUpAfter, seconds.to_string(), &limit.origin);
    }
    if let Some(address) = root.get("pool_address") {
        partial.defaults.set(Key::Algorithm, "cn/0", &address.origin);
    }
    Ok(partial)
}

/// `--noAMD` with `--noNVIDIA` disables all GPUs.
pub fn merge_vendor_exclusions(flags: &[Node], layer: &mut Layer) {
    let find_flag = |key| flags.iter().find(|node| node.has_key(key));
    if let (Some(node), Some(_)) = (find_flag("noAMD"), find_flag("noNVIDIA")) {
        layer.remove(Key::OpenclPlatform);
        layer.set(Key::NoGpu, true, &node.origin);
    }
}

pub fn convert_tls_url(node: &Node, layer: &mut Layer) -> Result<()> {
    set_url(node.get_text()?, &node.origin, layer);
    layer.set(Key::Tls, true, &node.origin);
    Ok(())
}

/// `currency` is the name of a coin or of an algorithm.
fn convert_currency(node: &Node, layer: &mut Layer) -> Result<()> {
    let name = node.get_text()?;
    let algorithm = registry::find_coin_algorithms(name).next().unwrap_or(name);
    layer.set(Key::Algorithm, algorithm, &node.origin);
    Ok(())
}

fn convert_weight(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::Priority, (-node.parse_number::<f64>()?).to_string(), &node.origin);
    Ok(())
}

fn select_platform(vendor: &str, node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::OpenclPlatform, vendor, &node.origin);
    Ok(())
}
