//! Every algorithm that Adit mines: its names, metadata and known answer, and its stages.

mod bitcoin;
mod cryptonight;
mod ethash;
mod ghostrider;
mod hashes;
mod lyra2;
mod names;
mod pearl;
mod pluck;
mod quantus;
mod randomx;
mod scrypt;
mod short_chains;
mod single_hash;
mod wild_keccak;
mod x_series;
mod yescrypt;

use std::sync::LazyLock;

use adit_core::{Algorithm, AlgorithmError, Catalog};

pub use self::names::{
    find_coin_algorithms, find_unsupported_name, get_sgminer_target_factor, iter_coin_algorithms,
    iter_unsupported_names, split_parameterized_name,
};

/// One line for each family, in the order of `adit algorithms`.
const FAMILIES: &[fn() -> Vec<Algorithm>] = &[
    single_hash::create_algorithms,
    x_series::create_algorithms,
    short_chains::create_algorithms,
    scrypt::create_algorithms,
    lyra2::create_algorithms,
    pluck::create_algorithms,
    yescrypt::create_algorithms,
    ghostrider::create_algorithms,
    cryptonight::create_algorithms,
    randomx::create_algorithms,
    wild_keccak::create_algorithms,
    ethash::create_algorithms,
    quantus::create_algorithms,
    pearl::create_algorithms,
];

/// Returns every algorithm, with its default parameters.
pub fn get_catalog() -> Catalog {
    static ALGORITHMS: LazyLock<Vec<Algorithm>> = LazyLock::new(|| {
        FAMILIES.iter().flat_map(|create_algorithms| create_algorithms()).collect()
    });
    Catalog(&ALGORITHMS)
}

/// Finds an algorithm by its name or an alias, ignoring case.
pub fn find_algorithm(name: &str) -> Result<Algorithm, AlgorithmError> {
    get_catalog().find_algorithm(name)
}

/// Returns the algorithm of a pool for which neither the user nor its jobs name one.
pub fn get_default_algorithm() -> Algorithm {
    find_algorithm("rx/0").expect("rx/0 is registered")
}
