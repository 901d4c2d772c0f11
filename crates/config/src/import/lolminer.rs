//! lolMiner: its flags, its `KEY=VALUE` file, and its JSON file of profiles.

use std::path::Path;

use super::assignment::set_url;
use super::mapping::Mapping::{Convert, Direct, Ignored, Positive, Select, Unsupported};
use super::mapping::{KeyTable, reason};
use super::pool_scope::{URL_FLAGS, add_flag, is_address, share_single_values};
use super::translator::Translator;
use super::tree::Node;
use super::{ethminer, sgminer};
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("devices", Convert(convert_devices)),
        ("ethstratum", Convert(ethminer::convert_ethash_dialect)),
        ("tstop", Direct(Key::TempCutoff)),
        ("tstart", Direct(Key::ResumeTemperature)),
        (
            "tmode",
            Select(|node| match node.get_text() {
                Ok(mode) if mode.eq_ignore_ascii_case("edge") => Ignored,
                _ => Unsupported(reason::OTHER_SENSOR),
            }),
        ),
        ("nocolor", Direct(Key::NoColor)),
        ("logfile", Direct(Key::LogFile)),
        ("shortstats", Positive(Key::StatusInterval)),
    ],
    unsupported: &[
        (reason::HARDWARE_CONTROL, "cclk coff mclk moff pl fan"),
        (
            reason::DUAL_MINING,
            "dualmode dualpool dualuser dualpass dualworker dualtls dualdevices dualstratum",
        ),
        (reason::LISTING, "list-algos list-coins"),
        (
            "--devices takes PCI addresses without it, in hex as `adit devices` lists them",
            "devicesbypcie",
        ),
    ],
    redundant: "no-oc-reset",
    ignored: "basecolor pers keepfree max-latency apiport apihost longstats statsformat hstats \
        vstats digits timeprint compactaccept mode lhr* disable-dag-verify dagdelay enablezilcache \
        benchepoch dualfactor maxdualimpact watchdog watchdogscript singlethread ergo-prebuild \
        no-cl silence screen 4g-alloc-size win4galloc rebuild-defect",
};

const DEFAULTS_PROFILE: &str = "defaults";

/// Renames the flags that mean something else in Adit, where that meaning is impossible: `-p` for
/// a pool, `-c` for a coin, `--json` for a file, and `--benchmark` with an algorithm.
pub fn rename_flags(flags: &mut Vec<Node>) {
    let is_coin = |text: &str| {
        registry::find_coin_algorithms(text).next().is_some() && !Path::new(text).exists()
    };
    for flag in flags.iter_mut() {
        match (&*flag.origin.key, flag.get_text()) {
            ("c", Ok(text)) if is_coin(text) => *flag = flag.with_key("coin"),
            ("json", Ok(_)) if flag.parse_boolean().is_err() => *flag = flag.with_key("config"),
            _ => {}
        }
    }
    let has_pool_source = flags.iter().any(|flag| {
        let is_ethminer_pool = flag.origin.key == "P" && !flag.is_valueless();
        flag.is_one_of(&URL_FLAGS)
            || flag.is_one_of(&["c", "config", "O", "U", "tls-url", "pool-url", "quota"])
            || is_ethminer_pool
    });
    for flag in flags.iter_mut().filter(|flag| flag.origin.key == "p" && !has_pool_source) {
        if flag.get_text().is_ok_and(is_address) {
            *flag = flag.with_key("pool");
        }
    }
    let names_algorithm = |flag: &&Node| {
        flag.has_key("benchmark")
            && flag.get_text().is_ok_and(|text| text.starts_with(char::is_alphabetic))
            && flag.parse_boolean().is_err()
    };
    let algorithm = flags.iter().find(names_algorithm).map(|flag| flag.with_key("algorithm"));
    flags.extend(algorithm);
}

/// Whether `root`, or one of its profiles, has pools with the key `POOL`.
pub fn matches_format(root: &Node) -> bool {
    let has_pools = |table: &Node| {
        let pools = table.get("pools").map_or(&[][..], Node::get_items);
        pools.iter().any(|pool| pool.get("pool").is_some())
    };
    has_pools(root) || root.get_entries().iter().any(has_pools)
}

/// Imports `KEY=VALUE` lines, which are flags in the order of a command line.
pub fn import_flag_file(root: &Node, translator: &mut Translator) -> PartialConfig {
    let mut partial = PartialConfig::default();
    for entry in root.get_entries() {
        let translated = translator.import_entries([entry]);
        translated.iter().for_each(|setting| add_flag(setting.clone(), &mut partial));
    }
    share_single_values(&mut partial);
    partial
}

/// Imports the profile that `name` selects, or the only one, over `DEFAULTS`.
pub fn import_json_file(
    root: &Node,
    name: Option<&Node>,
    translator: &mut Translator,
) -> Result<PartialConfig> {
    let profiles: Vec<_> = root
        .get_entries()
        .iter()
        .filter(|it| it.is_table() && !it.has_key(DEFAULTS_PROFILE))
        .collect();
    let profile = match (name, &profiles[..]) {
        (Some(name), _) => (root.get(name.get_text()?))
            .ok_or_else(|| name.origin.create_error("the file has no such profile"))?,
        (None, _) if root.get("pools").is_some() => root,
        (None, [only]) => only,
        (None, _) => return Err(root.origin.create_error("select a profile with --profile")),
    };
    let mut partial = PartialConfig::default();
    for table in root.get(DEFAULTS_PROFILE).into_iter().chain([profile]) {
        let layer = translator.import_entries_except(table, &["pools", DEFAULTS_PROFILE]);
        partial.common = partial.common.with_overrides(layer);
    }
    for pool in profile.get("pools").map_or(Ok(&[][..]), Node::get_tables)? {
        let mut layer = translator.import_entries_except(pool, &["port"]);
        if let Some((host, port)) = pool.get("pool").zip(pool.get("port")) {
            let url = format!("{}:{}", host.get_text()?, port.get_text()?);
            set_url(&url, &host.origin, &mut layer);
        }
        partial.pools.push(layer);
    }
    Ok(partial)
}

/// A device list, or a vendor's name for all its GPUs.
fn convert_devices(node: &Node, layer: &mut Layer) -> Result<()> {
    match &*node.join_items()?.to_uppercase() {
        vendor @ ("AMD" | "NVIDIA" | "INTEL") => {
            layer.set(Key::OpenclPlatform, vendor, &node.origin)
        }
        _ => sgminer::convert_devices(node, layer)?,
    }
    Ok(())
}
