//! The output of `adit config`: the effective configuration as TOML or JSON.

use adit_core::JobFormat;
use pools::PoolConfig;
use serde_json::{Map, Value};
use toml_writer::ToTomlValue;

use crate::error::Result;
use crate::import::FORMAT_VERSION;
use crate::merge::{Layer, MergedConfig};
use crate::schema::Key;
use crate::setting::Setting;
use crate::validate::Config;

/// The flags that select the output, and so are not part of it.
const OUTPUT_KEYS: [Key; 3] = [Key::Json, Key::WithSecrets, Key::DryRun];

/// Whether passwords and tokens are printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    /// Each is replaced by `<hidden>`.
    Redacted,
    /// They are printed unchanged.
    Included,
}

/// The settings that are set, with canonical algorithm names and URLs.
pub struct EffectiveConfig {
    common: Layer,
    pools: Vec<(Layer, PoolConfig)>,
}

impl EffectiveConfig {
    /// Fails if [`Config::resolve_pools`] does.
    pub fn new(config: &Config) -> Result<Self> {
        let MergedConfig { mut common, mut pools } = config.merged.clone();
        hoist_equal_device_settings(&mut common, &mut pools);
        common.extract_if(|setting| OUTPUT_KEYS.contains(&setting.key));
        let canonicalize = |(mut layer, pool): (Layer, PoolConfig)| {
            if pool.is_algorithm_named {
                layer.replace_text(Key::Algorithm, pool.algorithm.info().name);
            }
            // A node's formatted URL omits its path.
            if !pool.url.is_http() {
                layer.replace_text(Key::Url, &pool.url.to_string());
            }
            let url = layer.remove(Key::Url);
            (url.into_iter().chain(layer.iter().cloned()).collect(), pool)
        };
        let pools = pools.into_iter().zip(config.resolve_pools()?).map(canonicalize).collect();
        Ok(Self { common, pools })
    }

    /// Whether [`Secrets::Redacted`] changes the output.
    pub fn has_secrets(&self) -> bool {
        let layers = self.pools.iter().map(|(layer, _)| layer).chain([&self.common]);
        layers.flat_map(Layer::iter).any(|setting| setting.redact_secret().is_some())
    }

    /// An equivalent config file.
    pub fn to_toml(&self, secrets: Secrets) -> String {
        let pools: String = (self.pools.iter())
            .map(|(layer, _)| format!("\n[[pools]]\n{}", format_table(layer, secrets)))
            .collect();
        format!("version = {FORMAT_VERSION}\n{}{pools}", format_table(&self.common, secrets))
    }

    /// An object with the same keys. A switch is `true`, `param` is an array, and any other value
    /// is a string.
    pub fn to_json(&self, secrets: Secrets) -> Value {
        let pools = self.pools.iter().map(|(layer, pool)| build_pool_object(layer, pool, secrets));
        let mut object = build_object(&self.common, secrets);
        object.insert("pools".into(), pools.collect());
        object.into()
    }
}

/// Moves each device setting that is equal in all pools to `common`.
fn hoist_equal_device_settings(common: &mut Layer, pools: &mut [Layer]) {
    for key in Key::iter_public().filter(|key| key.is_pool_device_key()) {
        if pools.iter().all(|pool| pool.get_text(key) == pools[0].get_text(key)) {
            pools.iter_mut().filter_map(|pool| pool.remove(key)).for_each(|it| common.push(it));
        }
    }
}

/// `None` for a switch.
fn format_value(setting: &Setting, secrets: Secrets) -> Option<String> {
    let redacted = setting.redact_secret().filter(|_| secrets == Secrets::Redacted);
    redacted.or(setting.get_text().map(str::to_owned))
}

fn format_table(layer: &Layer, secrets: Secrets) -> String {
    let to_toml = |setting: &Setting| match format_value(setting, secrets) {
        None => "true".to_owned(),
        Some(text) if text.parse::<u32>().is_ok_and(|number| number.to_string() == text) => text,
        Some(text) => text.to_toml_value(),
    };
    let format_line = |key: Key, value: String| format!("{} = {value}\n", key.get_name());
    let (parameters, others): (Vec<_>, Vec<_>) = layer.iter().partition(|it| it.key == Key::Param);
    let parameters: Vec<_> = parameters.into_iter().map(to_toml).collect();
    let parameter_line = (!parameters.is_empty())
        .then(|| format_line(Key::Param, format!("[{}]", parameters.join(", "))));
    let lines = others.into_iter().map(|setting| format_line(setting.key, to_toml(setting)));
    lines.chain(parameter_line).collect()
}

fn build_object(layer: &Layer, secrets: Secrets) -> Map<String, Value> {
    let mut object = Map::new();
    for setting in layer.iter() {
        let value = format_value(setting, secrets).map_or(Value::Bool(true), Value::String);
        let initial =
            if setting.key == Key::Param { Value::Array(Vec::new()) } else { Value::Null };
        match object.entry(setting.key.get_name()).or_insert(initial) {
            Value::Array(values) => values.push(value),
            single => *single = value,
        }
    }
    object
}

/// The object always has the `url` that is tried first, the `user` and the `algorithm`.
fn build_pool_object(layer: &Layer, pool: &PoolConfig, secrets: Secrets) -> Value {
    let mut object = Value::Object(build_object(layer, secrets));
    let mut url = pool.url.to_string();
    let may_be_stratum = pool.algorithm.info().job_format == JobFormat::BitcoinHeader
        && pool.payout_address.is_none();
    if pool.url.is_http() && may_be_stratum {
        let transport = if pool.uses_tls() { "ssl" } else { "tcp" };
        object["else-getwork"] = url.into();
        url = format!("stratum+{transport}://{}", pool.url.authority());
    }
    object["url"] = url.into();
    object["user"] = pool.user.as_str().into();
    object["algorithm"] = pool.algorithm.info().name.into();
    if !pool.is_algorithm_named {
        object["algorithm-from-pool"] = true.into();
    }
    object
}
