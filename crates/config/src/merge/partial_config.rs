//! The settings of one source, and the rules by which a source overrides another.

use super::layer::{GLOBAL_SELECTION_KEYS, Layer};
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::schema::{Key, Value};
use crate::setting::Setting;

const MAX_POOL_COUNT: usize = 100;

#[derive(Clone, Default)]
pub struct PartialConfig {
    /// Settings that apply only if no source overrides them.
    pub defaults: Layer,
    /// Global settings, and pool-scoped settings for all pools.
    pub common: Layer,
    pub pools: Vec<Layer>,
    /// A command line's default profile. It overrides a file's top level, but not its pools.
    pub default_profile: Layer,
}

impl PartialConfig {
    /// Sorts the enabled pools by priority, and moves their global settings to `common`. For those,
    /// the first pool's value applies.
    pub fn normalize_pools(mut self, diagnostics: &mut Diagnostics) -> Result<Self> {
        if let Some(url) = self.common.remove(Key::Url) {
            self.pools.insert(0, Layer::from_iter([url]));
        }
        self.add_backup_pools();
        self.bind_shared_password();
        let mut prioritized = Vec::new();
        for (index, mut pool) in self.pools.drain(..).enumerate() {
            let priority = match pool.remove(Key::Priority).and_then(|setting| setting.value) {
                Some(Ok(Value::Priority(priority))) => Some(priority),
                _ => None,
            };
            if pool.remove(Key::Disabled).is_none_or(|disabled| disabled.is_default()) {
                // An explicit priority precedes an equal index.
                prioritized.push((priority.unwrap_or(index as f64), priority.is_none(), pool));
            }
        }
        prioritized.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));

        let mut global = Layer::default();
        for (_, _, mut pool) in prioritized {
            let Some(origin) = pool.iter().next().map(|setting| setting.origin.clone()) else {
                continue;
            };
            if !pool.contains(Key::Url) {
                return Err(origin.create_error("this pool has no url"));
            }
            if self.pools.len() == MAX_POOL_COUNT {
                return Err(origin.create_error(format!("more than {MAX_POOL_COUNT} pools")));
            }
            for setting in pool.extract_if(|setting| !setting.key.is_pool_scoped()) {
                match global.get(setting.key) {
                    None => global.push(setting),
                    Some(earlier) if earlier.raw == setting.raw => {}
                    Some(_) => diagnostics.add_warning(
                        &setting.origin,
                        "ignored: this setting is global, and an earlier pool sets it",
                    ),
                }
            }
            self.pools.push(pool);
        }
        self.common = self.common.with_overrides(global);
        self.share_single_device_settings();
        Ok(self)
    }

    /// Appends a copy of each pool that has a backup URL, with that URL. A common one is the first
    /// pool's.
    fn add_backup_pools(&mut self) {
        let mut backups = Vec::new();
        for pool in &mut self.pools {
            let backup = pool.remove(Key::BackupUrl).or_else(|| self.common.remove(Key::BackupUrl));
            if let Some(Setting { raw, origin, .. }) = backup {
                backups.push_mut(pool.clone()).set(Key::Url, raw, &origin);
            }
        }
        self.pools.extend(backups);
    }

    /// A device setting that this source has only once applies to all pools.
    fn share_single_device_settings(&mut self) {
        for key in Key::iter_public().filter(|key| key.is_pool_device_key()) {
            let is_only_pool = self.pools.len() == 1;
            let mut owners = self.pools.iter_mut().filter(|pool| pool.contains(key));
            if let (Some(pool), None) = (owners.next(), owners.next())
                && (is_only_pool || !self.common.contains(key))
                && let Some(setting) = pool.remove(key)
            {
                // On a command line, `-d 0 -o URL -d 1` selects both devices.
                match setting.origin.is_file() {
                    true => self.common.push(setting),
                    false => self.common.push_flag(setting),
                }
            }
        }
    }

    /// Moves a password without a user from `common` into the pools, if each of them sets a user.
    /// It belongs to those logins, so the pools of another source must not inherit it.
    fn bind_shared_password(&mut self) {
        if !self.common.contains(Key::User)
            && !self.pools.is_empty()
            && self.pools.iter().all(|pool| pool.contains(Key::User))
            && let Some(password) = self.common.remove(Key::Pass)
        {
            for pool in self.pools.iter_mut().filter(|pool| !pool.contains(Key::Pass)) {
                pool.push(password.clone());
            }
        }
    }

    /// Merges a `later` source over this one. If `later` has pools, they replace these.
    pub(super) fn with_overrides(mut self, later: Self, diagnostics: &mut Diagnostics) -> Self {
        if let Some(replaced) = self.pools.first().filter(|_| !later.pools.is_empty()) {
            if let Some(url) = replaced.get(Key::Url) {
                diagnostics.add_warning(&url.origin, "a later source replaces this file's pools");
            }
            // The new pools inherit the replaced pool's algorithm as a default, but not its login.
            let algorithm = replaced.get_algorithm_setting().cloned().into_iter().collect();
            self.defaults = self.defaults.with_overrides(algorithm);
        }
        if later.pools.iter().any(|pool| pool.contains(Key::Devices)) {
            self.common.extract_if(|setting| GLOBAL_SELECTION_KEYS.contains(&setting.key));
        }
        if later.common.contains(Key::Threads) {
            // The CPUs of a thread list would confine more threads than it has.
            for layer in self.pools.iter_mut().chain([&mut self.common]) {
                layer.extract_if(|it| {
                    it.key == Key::CpuAffinity && it.origin.key != it.key.get_name()
                });
            }
        }
        self.common =
            self.common.with_overrides(later.default_profile).with_overrides(later.common.clone());
        if later.pools.is_empty() {
            for pool in &mut self.pools {
                override_pool(pool, later.common.clone(), &self.common, diagnostics);
            }
        } else {
            self.pools = later.pools;
        }
        self.defaults = later.defaults.with_overrides(self.defaults);
        self
    }
}

/// Removes from `pool` what `overrides`, the common settings of a later source, replace.
/// `merged_common` is the common settings of all sources so far, `overrides` included.
fn override_pool(
    pool: &mut Layer,
    mut overrides: Layer,
    merged_common: &Layer,
    diagnostics: &mut Diagnostics,
) {
    if pool.has_other_user_than(&overrides) {
        let password = pool.remove(Key::Pass).filter(|_| !overrides.contains(Key::Pass));
        if let Some(Setting { origin, .. }) = password.filter(|it| it.redact_secret().is_some()) {
            diagnostics.add_warning(&origin, "not sent, because a later source replaces its user");
        }
    } else if !overrides.contains(Key::User) && pool.has_other_user_than(merged_common) {
        // The later password is that of the common user, not of this pool's.
        overrides.remove(Key::Pass);
    }
    pool.remove_overridden_by(&overrides);
}
