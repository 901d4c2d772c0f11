//! The algorithms that a pool is offered, and the one that it is asked for.

use adit_core::{Algorithm, JobFormat};

use super::pool_config::PoolConfig;
use super::url::Scheme;

/// The pool that switching is enabled for by default.
const MONEROOCEAN_DOMAIN: &str = "moneroocean.stream";
/// The algorithms that MoneroOcean has coins for, which bounds the duration of a calibration.
const MONEROOCEAN_ALGORITHMS: [&str; 7] =
    ["rx/0", "rx/arq", "cn/r", "cn/half", "ghostrider", "kawpow", "etchash"];

impl PoolConfig {
    /// Whether the login reports hashrates, from which the pool selects an algorithm.
    pub fn switches_algorithms(&self) -> bool {
        let is_default = !self.is_algorithm_named && self.is_moneroocean();
        self.can_switch() && self.switching.is_enabled.unwrap_or(is_default)
    }

    /// Returns the algorithms whose hashrate the login needs and the settings lack.
    pub fn list_uncalibrated_algorithms(&self) -> Vec<Algorithm> {
        if !self.switches_algorithms() {
            return Vec::new();
        }
        let known = MONEROOCEAN_ALGORITHMS.iter().filter_map(|name| self.find_algorithm(name));
        let mut algorithms = vec![self.algorithm];
        algorithms.extend(known.filter(|&algorithm| algorithm != self.algorithm));
        let has_hashrate = |algorithm: &Algorithm| {
            self.switching.hashrates.iter().any(|(other, _)| have_same_name(*algorithm, *other))
        };
        algorithms.retain(|algorithm| !has_hashrate(algorithm));
        algorithms
    }

    /// Adds calibrated `hashrates`. Devices prepare [`Self::algorithm`] before the first job, so it
    /// is replaced if the login does not offer it.
    pub fn add_hashrates(&mut self, hashrates: impl IntoIterator<Item = (Algorithm, f64)>) {
        self.switching.hashrates.extend(hashrates);
        let offered = self.list_switching_hashrates();
        if let Some(&(first, _)) = offered.first()
            && !offered.iter().any(|&(algorithm, _)| have_same_name(algorithm, self.algorithm))
        {
            self.set_algorithm(first);
        }
    }

    /// Returns the algorithms that the pool may switch between, each with its hashrate.
    pub fn list_switching_hashrates(&self) -> Vec<(Algorithm, f64)> {
        let hashrates = self.switching.hashrates.iter().copied();
        hashrates.filter(|&(_, hashrate)| hashrate > 0.0 && self.switches_algorithms()).collect()
    }

    /// Whether the pool sends jobs for [`Self::algorithm`] only after a CryptoNote login that
    /// requests it. After a Stratum login, MoneroOcean sends KawPow's.
    pub(crate) fn requests_algorithm_at_login(&self) -> bool {
        let format = self.algorithm.info().job_format;
        let needs_request =
            matches!(format, JobFormat::BitcoinHeader | JobFormat::HeaderHashAndSeed);
        self.switches_algorithms() || (needs_request && self.is_moneroocean() && self.can_switch())
    }

    /// Finds an algorithm by a pool's name for it, with the parameters that these settings give it.
    pub(crate) fn find_algorithm(&self, name: &str) -> Option<Algorithm> {
        let found = self.catalog.find_algorithm(name).ok()?;
        let offered = self.switching.hashrates.iter().map(|&(algorithm, _)| algorithm);
        let mut configured = [self.algorithm].into_iter().chain(offered);
        Some(configured.find(|&algorithm| have_same_name(algorithm, found)).unwrap_or(found))
    }

    /// Changes the algorithm, and resets the settings whose defaults depend on it.
    pub(crate) fn set_algorithm(&mut self, algorithm: Algorithm) {
        if algorithm != self.algorithm {
            self.algorithm = algorithm;
            self.difficulty_factor = algorithm.info().difficulty_factor;
            self.coinbase_hash = algorithm.info().coinbase_hash;
        }
    }

    fn is_moneroocean(&self) -> bool {
        self.url.is_in_domain(MONEROOCEAN_DOMAIN)
    }

    fn can_switch(&self) -> bool {
        let info = self.algorithm.info();
        let is_offered = MONEROOCEAN_ALGORITHMS.contains(&info.name)
            || self.switching.hashrates.iter().any(|&(other, _)| other == self.algorithm);
        self.url.scheme == Scheme::Stratum
            && (info.job_format == JobFormat::CryptoNoteBlob || is_offered)
    }
}

fn have_same_name(first: Algorithm, second: Algorithm) -> bool {
    first.info().name == second.info().name
}
