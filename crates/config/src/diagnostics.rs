//! Errors, warnings and ignored keys, collected so that one run reports all of them.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Origin, Result};

/// Prefixes of ignored keys, with the feature that replaces those keys.
const REPLACEMENT_HINTS: [(&[&str], &str); 3] = [
    (
        &["hamsi-", "keccak-unroll", "blake-compact", "luffa-parallel", "vectors"],
        "`adit tune` selects kernel variants",
    ),
    (&["kernelfile"], "--kernel-override loads edited kernels"),
    (&["api-bind", "api-enable", "apiport", "cm_api"], "--http-port serves Adit's APIs"),
];

#[derive(Default)]
pub struct Diagnostics {
    ignored_keys_by_source: BTreeMap<String, BTreeSet<String>>,
    warnings: Vec<String>,
    errors: Vec<Error>,
    /// Settings of other miners that Adit cannot apply, each with the reason.
    unsupported: Vec<(Origin, &'static str)>,
}

impl Diagnostics {
    pub fn add_ignored_key(&mut self, origin: &Origin) {
        let keys = self.ignored_keys_by_source.entry(origin.format_source()).or_default();
        keys.insert(origin.format_key(&origin.key));
    }

    pub fn add_warning(&mut self, origin: &Origin, warning: &str) {
        let warning = format!("{origin}: {warning}");
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn add_error(&mut self, error: Error) {
        self.errors.push(error);
    }

    pub fn add_unsupported(&mut self, origin: &Origin, reason: &'static str) {
        self.unsupported.push((origin.clone(), reason));
    }

    /// Returns the value of `result`, or records its error.
    pub fn record_error<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add_error(error)).ok()
    }

    /// Converts the unsupported settings to warnings if `is_ignored`, and otherwise to errors.
    pub fn resolve_unsupported(&mut self, is_ignored: bool) {
        for (origin, reason) in std::mem::take(&mut self.unsupported) {
            match is_ignored {
                true => self.add_warning(&origin, &format!("ignored: {reason}")),
                false => self.add_error(origin.create_error(format!(
                    "{reason}; remove this setting, or add --ignore-unsupported"
                ))),
            }
        }
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Fails with all errors. Otherwise returns one line for each source with ignored keys, then
    /// the warnings.
    pub fn into_notices(self) -> Result<Vec<String>> {
        if self.has_errors() {
            return Err(self.errors.into_iter().collect());
        }
        let lines = self.ignored_keys_by_source.into_iter().map(|(source, keys)| {
            let is_ignored = |prefix: &&str| {
                keys.iter().any(|key| key.trim_start_matches('-').starts_with(prefix))
            };
            let hints: String = (REPLACEMENT_HINTS.iter())
                .filter(|(prefixes, _)| prefixes.iter().any(is_ignored))
                .map(|(_, hint)| format!("; {hint}"))
                .collect();
            format!("{source}: ignoring {}{hints}", Vec::from_iter(keys).join(", "))
        });
        Ok(lines.chain(self.warnings).collect())
    }
}
