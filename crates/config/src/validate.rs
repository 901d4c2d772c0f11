//! From the merged settings to the typed [`Config`].

use adit_core::Algorithm;

use crate::diagnostics::Diagnostics;
use crate::error::{Error, Result};
use crate::merge::{Layer, MergedConfig};
use crate::schema::{AlgorithmSelection, AlgorithmSettings, Key, Settings};
use crate::setting::{REDACTED, Setting};

/// The validated configuration of a run.
pub struct Config {
    /// The global settings, with the pool-scoped ones of the first pool that has an algorithm.
    pub settings: Settings,
    /// The settings of each pool in order of use, the global ones included.
    pub pools: Vec<Settings>,
    /// Warnings about the sources, for the log.
    pub notices: Vec<String>,
    pub(crate) merged: MergedConfig,
}

/// Fails with the errors in `diagnostics` and those of every value.
pub fn validate(merged: MergedConfig, mut diagnostics: Diagnostics) -> Result<Config> {
    let global = apply_layer(Settings::default(), &merged.common, &mut diagnostics);
    let apply_pool = |pool| apply_layer(global.clone(), pool, &mut diagnostics);
    let pools: Vec<_> = merged.pools.iter().map(apply_pool).collect();
    diagnostics.resolve_unsupported(global.run.ignore_unsupported);
    let settings = pools.iter().find(|pool| pool.algorithm.is_set()).or(pools.first());
    let settings = settings.cloned().unwrap_or(global);

    let config = Config { settings, pools, notices: Vec::new(), merged };
    config.add_pool_diagnostics(&mut diagnostics);
    Ok(Config { notices: diagnostics.into_notices()?, ..config })
}

fn apply_layer(mut settings: Settings, layer: &Layer, diagnostics: &mut Diagnostics) -> Settings {
    for setting in layer.iter() {
        diagnostics.record_error(apply_setting(&mut settings, setting));
    }
    settings
}

fn apply_setting(settings: &mut Settings, setting: &Setting) -> Result<()> {
    let Setting { key, origin, .. } = setting;
    let is_binary = |text: &str| text.contains(['\0', char::REPLACEMENT_CHARACTER]);
    if origin.is_file() && setting.get_text().is_some_and(is_binary) {
        return Err(origin.create_error("the value is not valid text; save the file as UTF-8"));
    }
    // The placeholder would be sent as a password, or accepted as the API's token.
    if origin.is_file() && setting.get_text().is_some_and(|text| text.contains(REDACTED)) {
        return Err(origin.create_error(format!("replace {REDACTED} with the secret")));
    }
    match setting.value.clone() {
        None => {}
        Some(Ok(value)) => settings.assign(value),
        // These have the exit code of a failure, not that of a usage error.
        Some(Err(message)) if matches!(key, Key::Algorithm | Key::Url | Key::Proxy) => {
            return Err(Error::new(origin.create_error(message)));
        }
        Some(Err(message)) => return Err(origin.create_error(message)),
    }
    Ok(())
}

impl AlgorithmSettings {
    /// Whether `algorithm` or `coin` is set.
    pub fn is_set(&self) -> bool {
        self.get_selection().is_some()
    }

    /// Whether [`Self::get_algorithms`] returns the whole registry.
    pub fn selects_all(&self) -> bool {
        matches!(self.get_selection(), None | Some(AlgorithmSelection::All))
    }

    pub(crate) fn get_selection(&self) -> Option<AlgorithmSelection> {
        self.selection
            .clone()
            .or(self.coin.map(|algorithm| AlgorithmSelection::List(vec![algorithm])))
    }

    /// The one selected algorithm, with its N-factor but without its other parameters.
    pub fn get_algorithm(&self) -> Result<Algorithm> {
        let algorithm = match self.get_selection() {
            None | Some(AlgorithmSelection::FromPool) => return Err(create_no_algorithm_error()),
            Some(selection) => selection.get_single(),
        };
        self.apply_n_factor(
            algorithm
                .ok_or_else(|| Error::new("this command requires exactly one algorithm in -a"))?,
        )
    }

    /// The selected algorithms, or all if none is selected. Among several, the N-factor applies to
    /// those that have that parameter.
    pub fn get_algorithms(&self) -> Result<Vec<Algorithm>> {
        let algorithms = match self.get_selection() {
            Some(AlgorithmSelection::List(algorithms)) => algorithms,
            Some(AlgorithmSelection::FromPool) => return Err(create_no_algorithm_error()),
            None | Some(AlgorithmSelection::All) => registry::get_catalog().iter().collect(),
        };
        let apply = |&algorithm: &Algorithm| match algorithms.len() == 1
            || algorithm.has_parameter("n_factor")
        {
            true => self.apply_n_factor(algorithm),
            false => Ok(algorithm),
        };
        algorithms.iter().map(apply).collect()
    }

    pub(crate) fn apply_n_factor(&self, algorithm: Algorithm) -> Result<Algorithm> {
        let Some(n_factor) = &self.n_factor else { return Ok(algorithm) };
        algorithm.with_parameter("n_factor", n_factor).map_err(Error::new)
    }

    /// The keys and values of `param`, `param-n`, `param-r` and `param-key`.
    pub fn iter_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let shorthands =
            [("n", &self.parameter_n), ("r", &self.parameter_r), ("pers", &self.personalization)];
        (self.parameters.iter().map(|(key, value)| (key.as_str(), value.as_str())))
            .chain(shorthands.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?))))
    }

    /// `algorithm` with each of [`Self::iter_parameters`].
    pub fn apply_parameters(&self, mut algorithm: Algorithm) -> Result<Algorithm> {
        let mut diagnostics = Diagnostics::default();
        for (key, value) in self.iter_parameters() {
            let changed = diagnostics.record_error(apply_parameter(algorithm, key, value));
            algorithm = changed.unwrap_or(algorithm);
        }
        diagnostics.record_error(algorithm.solver().check_parameters().map_err(Error::new));
        diagnostics.into_notices().map(|_| algorithm)
    }
}

/// `algorithm` with one parameter. If it has an N-factor, `n` is 2 to that power, as in cpuminer.
pub fn apply_parameter(algorithm: Algorithm, key: &str, value: &str) -> Result<Algorithm> {
    if !key.eq_ignore_ascii_case("n") || !algorithm.has_parameter("n_factor") {
        return algorithm.with_parameter(key, value).map_err(Error::new);
    }
    let n = value.trim().parse().ok().filter(|&n: &u64| n.is_power_of_two());
    let n = n.ok_or_else(|| Error::new(format!("N must be a power of two, not {value:?}")))?;
    algorithm.with_parameter("n_factor", &n.ilog2().to_string()).map_err(Error::new)
}

pub(crate) fn create_no_algorithm_error() -> Error {
    Error::new("choose an algorithm with -a; `adit algorithms` lists them")
}
