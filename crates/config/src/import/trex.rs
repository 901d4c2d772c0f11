//! T-Rex: `pools`, and long flags as keys.

use super::mapping::Mapping::{Direct, Positive, Select};
use super::mapping::{KeyTable, reason};
use super::translator::Translator;
use super::tree::Node;
use crate::error::Result;
use crate::merge::PartialConfig;
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("no-strict-ssl", Direct(Key::TlsNoVerify)),
        ("temperature-limit", Direct(Key::TempCutoff)),
        ("temperature-start", Direct(Key::ResumeTemperature)),
        ("pci-indexing ab-indexing", Direct(Key::DeviceOrder)),
        ("gpu-report-interval", Positive(Key::StatusInterval)),
        ("log-path", Direct(Key::LogFile)),
        // Files have a zero for no limit.
        (
            "time-limit",
            Select(|node| match node.origin.is_file() {
                true => Positive(Key::TimeLimit),
                false => Direct(Key::TimeLimit),
            }),
        ),
    ],
    unsupported: &[
        (reason::HARDWARE_CONTROL, "cclock mclock lock-cclock cv lock-cv mt pstate"),
        (reason::DUAL_MINING, "dual-algo url2 user2 pass2 worker2"),
        (reason::DNS_OVER_HTTPS, "dns-https-server"),
        (reason::CONDITIONAL_MINING, "exit-on-high-power"),
        (reason::START_SCRIPT, "script-start"),
        (reason::FORK, "fork-at"),
        ("a lower load is set with --intensity", "low-load"),
        ("Adit selects the nonces itself", "nonce-start nonce-range-size"),
        ("Adit always sends the pool's host name in the TLS handshake", "no-sni"),
    ],
    redundant: "validate-shares no-hashrate-report",
    ignored: "extra-dag-epoch gpu-init-mode dag-build-mode dataset-mode keep-gpu-busy \
        dual-algo-mode profit-per-mh temperature-color* api-bind-http api-bind-telnet api-https \
        api-key api-read-only api-webserver-* json-response hashrate-avr sharerate-avr \
        gpu-report-interval-s hide-date no-watchdog watchdog-exit-mode benchmark-epoch \
        benchmark-block autoupdate back-to-main-pool-sec exit-on-cuda-error \
        exit-on-connection-lost reconnect-on-fail-shares script-exit script-epoch-change \
        script-crash script-low-hash monitoring-page no-new-block-info no-clean-job",
};

pub fn matches_format(root: &Node) -> bool {
    let is_signature = |entry: &Node| {
        entry.has_key("worker")
            || (!entry.has_key("time-limit") && KEY_TABLE.find_mapping(&entry.get_key()).is_some())
    };
    root.get("algo").is_some() && root.get_entries().iter().any(is_signature)
}

pub fn import_file(root: &Node, translator: &mut Translator) -> Result<PartialConfig> {
    let common = translator.import_entries_except(root, &["pools"]);
    let tables = root.get("pools").map_or(Ok(&[][..]), Node::get_tables)?;
    let pools = tables.iter().map(|pool| translator.import_entries(pool.get_entries())).collect();
    Ok(PartialConfig { common, pools, ..PartialConfig::default() })
}
