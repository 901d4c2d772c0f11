//! The precedence rules: from the sources to the effective settings of the run and of each pool.

mod conversions;
mod layer;
mod multiplier;
mod partial_config;

use std::net::IpAddr;

pub use conversions::reconcile_coin;
pub use layer::Layer;
pub use partial_config::PartialConfig;

use crate::diagnostics::Diagnostics;
use crate::schema::Key;
use crate::setting::Setting;

const LOOPBACK_HOST: &str = "127.0.0.1";

#[derive(Clone)]
pub struct MergedConfig {
    /// The global settings. If there is no pool, the pool-scoped ones too.
    pub common: Layer,
    /// In order of use, each with every pool-scoped setting that applies to it.
    pub pools: Vec<Layer>,
}

/// Merges `sources`, of which a later one overrides an earlier one.
pub fn merge_sources(sources: Vec<PartialConfig>, diagnostics: &mut Diagnostics) -> MergedConfig {
    let merge = |merged: PartialConfig, later| merged.with_overrides(later, diagnostics);
    let PartialConfig { defaults, common, pools, .. } =
        sources.into_iter().fold(PartialConfig::default(), merge);
    let mut common = defaults.with_overrides(common);
    let shared = common.extract_if(|setting| !pools.is_empty() && setting.key.is_pool_scoped());
    let shared = Layer::from_iter(shared);
    let mut pools: Vec<_> =
        pools.into_iter().map(|pool| shared.clone().with_overrides(pool)).collect();

    let result = multiplier::convert_to_factors(&mut common, &mut pools, diagnostics);
    diagnostics.record_error(result);
    diagnostics.record_error(conversions::convert_resume_temperature(&mut common));
    conversions::check_device_order(&mut common, &pools, diagnostics);
    restrict_tls_api_to_loopback(&mut common, diagnostics);
    if !pools.is_empty() && pools.iter().all(Layer::needs_dag) {
        // `--threads` requests CPU mining of a DAG algorithm. A count that was derived from another
        // miner's CPU profile or limit does not.
        let is_derived =
            |setting: &Setting| !["threads", "t", "cpu-threads"].contains(&&*setting.origin.key);
        for pool in &mut pools {
            pool.extract_if(|setting| setting.key == Key::Threads && is_derived(setting));
        }
    }

    let is_n_factor_used = pools.iter().any(has_n_factor_parameter);
    for layer in pools.iter_mut().chain([&mut common]) {
        layer.extract_if(Setting::is_default);
        // sgminer saves an N-factor for every algorithm.
        if layer.get_algorithm().is_some() && !has_n_factor_parameter(layer) {
            layer.extract_if(|setting| {
                setting.key == Key::NFactor && (is_n_factor_used || setting.origin.is_file())
            });
        }
        let result = reconcile_coin(layer, diagnostics);
        diagnostics.record_error(result);
        conversions::apply_ethash_scheme(layer);
        for unused in layer.extract_if(|setting| Key::iter_public().all(|key| key != setting.key)) {
            match &unused.value {
                Some(Err(message)) => diagnostics.add_error(unused.origin.create_error(message)),
                _ => diagnostics.add_ignored_key(&unused.origin),
            }
        }
    }
    MergedConfig { common, pools }
}

fn has_n_factor_parameter(layer: &Layer) -> bool {
    layer.get_algorithm().is_some_and(|algorithm| algorithm.has_parameter("n_factor"))
}

/// Binds the HTTP API to loopback if a source expects it to use TLS.
fn restrict_tls_api_to_loopback(common: &mut Layer, diagnostics: &mut Diagnostics) {
    let is_loopback = |host: &str| {
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    if let Some(api_tls) = common.remove(Key::ApiTls).filter(|setting| !setting.is_default())
        && common.get_text(Key::HttpHost).is_some_and(|host| !is_loopback(host))
    {
        let warning = format!(
            "Adit's HTTP API has no TLS, so it listens only on {LOOPBACK_HOST}; \
             use a TLS reverse proxy for remote access"
        );
        diagnostics.add_warning(&api_tls.origin, &warning);
        common.replace_text(Key::HttpHost, LOOPBACK_HOST);
    }
}
