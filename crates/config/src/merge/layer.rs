//! Settings of equal precedence, such as one pool's, and the rules by which a layer overrides
//! another.

use adit_core::Algorithm;

use crate::error::Origin;
use crate::schema::{Key, Kind, Value};
use crate::setting::{RawValue, Setting};

/// At most one key of each group is set.
const EXCLUSIVE_GROUPS: [&[Key]; 4] = [
    &[Key::LoadBalance, Key::RoundRobin, Key::Rotate],
    &[Key::Debug, Key::Quiet],
    &[Key::AlgoSwitch, Key::NoAlgoSwitch],
    &[Key::TempHysteresis, Key::ResumeTemperature],
];

/// The ways to select devices for all pools, which a later source's `devices` overrides.
pub(super) const GLOBAL_SELECTION_KEYS: &[Key] = &[Key::OpenclDevices, Key::NoGpu, Key::NoCpu];
const ALGORITHM_KEYS: &[Key] = &[Key::Algorithm, Key::Coin];
const INTENSITY_KEYS: &[Key] = &[Key::Intensity, Key::XIntensity, Key::RawIntensity];

/// Each key on the left overrides those on the right in lower layers.
const OVERRIDES: [(&[Key], &[Key]); 6] = [
    (ALGORITHM_KEYS, ALGORITHM_KEYS),
    (INTENSITY_KEYS, INTENSITY_KEYS),
    (&[Key::Devices], GLOBAL_SELECTION_KEYS),
    (&[Key::OpenclDevices], &[Key::Devices, Key::NoGpu]),
    (&[Key::NoGpu], &[Key::Devices]),
    (&[Key::TuningFile], &[Key::NoTuning]),
];

/// Whether `later` replaces `earlier` within one layer. `param` has one value for each parameter.
fn replaces_in_layer(later: &Setting, earlier: &Setting) -> bool {
    fn get_parameter_name(setting: &Setting) -> Option<&str> {
        setting.get_text().filter(|_| setting.key == Key::Param)?.split('=').next()
    }
    let has_both = |group: &&[Key]| group.contains(&later.key) && group.contains(&earlier.key);
    (later.key == earlier.key && get_parameter_name(later) == get_parameter_name(earlier))
        || (!later.is_default() && EXCLUSIVE_GROUPS.iter().any(has_both))
}

fn overrides_across_layers(higher: &Setting, lower: &Setting) -> bool {
    let applies = |(higher_keys, lower_keys): &(&[Key], &[Key])| {
        higher_keys.contains(&higher.key) && lower_keys.contains(&lower.key)
    };
    replaces_in_layer(higher, lower) || (!higher.is_default() && OVERRIDES.iter().any(applies))
}

/// Settings in source order.
#[derive(Clone, Default)]
pub struct Layer(Vec<Setting>);

impl Layer {
    pub fn iter(&self) -> impl Iterator<Item = &Setting> {
        self.0.iter()
    }

    /// The setting of `key`, unless it restores the default.
    pub fn get(&self, key: Key) -> Option<&Setting> {
        self.iter().find(|setting| setting.key == key && !setting.is_default())
    }

    pub fn contains(&self, key: Key) -> bool {
        self.get(key).is_some()
    }

    pub fn get_text(&self, key: Key) -> Option<&str> {
        self.get(key)?.get_text()
    }

    /// Removes and returns the settings that match `predicate`.
    pub fn extract_if(&mut self, mut predicate: impl FnMut(&Setting) -> bool) -> Vec<Setting> {
        self.0.extract_if(.., |setting| predicate(setting)).collect()
    }

    pub fn remove(&mut self, key: Key) -> Option<Setting> {
        self.extract_if(|setting| setting.key == key).pop()
    }

    /// Changes the value of `key` if it is set, and keeps its position and origin.
    pub fn replace_text(&mut self, key: Key, text: &str) {
        for setting in self.0.iter_mut().filter(|setting| setting.key == key) {
            *setting = Setting::new(key, text, &setting.origin);
        }
    }

    pub fn set(&mut self, key: Key, raw: impl Into<RawValue>, origin: &Origin) {
        self.push(Setting::new(key, raw, origin));
    }

    /// Adds `setting`, and removes those that it replaces. A replaced user's password is removed
    /// too, unless it comes from another file than that user and so is meant for the new one.
    pub fn push(&mut self, setting: Setting) {
        if setting.key == Key::User
            && let Some((user, password)) = self.get(Key::User).zip(self.get(Key::Pass))
            && user.raw != setting.raw
            && user.origin.file == password.origin.file
        {
            self.remove(Key::Pass);
        }
        self.0.retain(|earlier| !replaces_in_layer(&setting, earlier));
        self.0.push(setting);
    }

    /// Like [`Self::push`], but a repeated list flag extends its list.
    pub fn push_flag(&mut self, setting: Setting) {
        let Setting { key, origin, .. } = &setting;
        match (key.get_definition().kind, self.get_text(*key), setting.get_text()) {
            (Kind::List, Some(earlier), Some(later)) => {
                self.set(*key, format!("{earlier},{later}"), origin);
            }
            _ => self.push(setting),
        }
    }

    pub fn remove_overridden_by(&mut self, higher: &Self) {
        self.0.retain(|lower| !higher.iter().any(|it| overrides_across_layers(it, lower)));
    }

    /// Merges `higher` over this layer. A user in `higher` inherits neither another user's password
    /// nor a cookie file. A password in a layer without a user is inherited.
    pub fn with_overrides(mut self, higher: Self) -> Self {
        if self.has_other_user_than(&higher) {
            self.remove(Key::Pass);
        }
        if higher.get_text(Key::User).is_some_and(|user| self.get_text(Key::User) != Some(user)) {
            self.remove(Key::RpcCookie);
        }
        self.remove_overridden_by(&higher);
        self.0.extend(higher.0);
        self
    }

    /// Whether both layers set a user, and the users differ.
    pub fn has_other_user_than(&self, other: &Self) -> bool {
        self.get_text(Key::User).zip(other.get_text(Key::User)).is_some_and(|(a, b)| a != b)
    }

    /// `algorithm`, or else `coin`.
    pub fn get_algorithm_setting(&self) -> Option<&Setting> {
        self.get(Key::Algorithm).or(self.get(Key::Coin))
    }

    /// The selected algorithm, if it is valid.
    pub fn get_algorithm(&self) -> Option<Algorithm> {
        match self.get_algorithm_setting()?.get_value()? {
            Value::Algorithm(selection) => selection.get_single(),
            Value::Coin(algorithm) => Some(*algorithm),
            _ => None,
        }
    }

    pub fn needs_dag(&self) -> bool {
        self.get_algorithm().is_some_and(|algorithm| algorithm.has_generated_dataset())
    }
}

impl FromIterator<Setting> for Layer {
    fn from_iter<I: IntoIterator<Item = Setting>>(settings: I) -> Self {
        let mut layer = Self::default();
        settings.into_iter().for_each(|setting| layer.push(setting));
        layer
    }
}
