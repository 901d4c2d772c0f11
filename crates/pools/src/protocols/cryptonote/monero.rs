//! Monero's algorithm for each block version. Other coins number their versions independently.

use adit_core::{Algorithm, Catalog, ContextInput};

use crate::config::pool_config::PoolConfig;

/// With an account name as the login, a higher version is more likely another coin's.
const MAX_VERSION_FOR_UNKNOWN_COIN: u8 = 18;
/// Standard addresses and subaddresses, and integrated addresses.
const MONERO_ADDRESS_LENGTHS: [usize; 2] = [95, 106];
/// The first base58 digit of the network prefixes of mainnet, stagenet and testnet.
const MONERO_ADDRESS_INITIALS: [char; 7] = ['4', '8', '5', '7', '9', 'A', 'B'];
/// Two keys, a checksum and a prefix of one byte, in base58.
const MIN_ADDRESS_LENGTH: usize = 95;

enum Coin {
    Monero,
    Other,
    /// The login is an account name.
    Unknown,
}

/// Identifies the coin by the address in `login`, which may also hold a worker or a difficulty.
fn identify_coin(login: &str) -> Coin {
    let mut words = login.split(|character: char| !character.is_ascii_alphanumeric());
    match words.find(|word| word.len() >= MIN_ADDRESS_LENGTH) {
        Some(address)
            if MONERO_ADDRESS_LENGTHS.contains(&address.len())
                && address.starts_with(MONERO_ADDRESS_INITIALS) =>
        {
            Coin::Monero
        }
        Some(_) => Coin::Other,
        None => Coin::Unknown,
    }
}

fn find_monero_algorithm(catalog: Catalog, version: u8) -> Option<Algorithm> {
    let get_first_version = |algorithm: &Algorithm| algorithm.info().first_monero_version;
    let is_activated =
        |algorithm: &Algorithm| get_first_version(algorithm).is_some_and(|first| first <= version);
    catalog.iter().filter(is_activated).max_by_key(get_first_version)
}

/// Returns the algorithm of a node's template, or `None` for an unknown Monero `version`. The node
/// accepts only a `payout_address` of its own chain, so that identifies the coin.
pub(crate) fn select_template_algorithm(
    config: &PoolConfig,
    payout_address: &str,
    version: u8,
) -> Option<Algorithm> {
    let is_monero_algorithm = config.algorithm.info().first_monero_version.is_some();
    match identify_coin(payout_address) {
        Coin::Monero if is_monero_algorithm => find_monero_algorithm(config.catalog, version),
        _ => Some(select_job_algorithm(config, payout_address, version)),
    }
}

/// Returns the algorithm of a pool's job without `algo`. A pool may pay in Monero for another
/// coin's work, so `version` only selects between the two versions of RandomX.
pub(super) fn select_job_algorithm(config: &PoolConfig, login: &str, version: u8) -> Algorithm {
    let configured = config.algorithm;
    let Some(scheduled) = find_monero_algorithm(config.catalog, version) else { return configured };
    if !is_monero_randomx(configured) || !is_monero_randomx(scheduled) {
        return configured;
    }
    let is_upgrade = scheduled.info().first_monero_version > configured.info().first_monero_version;
    match identify_coin(login) {
        Coin::Monero => scheduled,
        Coin::Unknown if is_upgrade && version <= MAX_VERSION_FOR_UNKNOWN_COIN => scheduled,
        _ => configured,
    }
}

/// Returns Monero's algorithm for a job that has a seed hash, if `login` is a Monero address and
/// blocks of `version` use RandomX.
pub(super) fn find_randomx_algorithm(
    catalog: Catalog,
    login: &str,
    version: u8,
) -> Option<Algorithm> {
    let is_monero = matches!(identify_coin(login), Coin::Monero);
    find_monero_algorithm(catalog, version).filter(|&found| is_monero && is_monero_randomx(found))
}

fn is_monero_randomx(algorithm: Algorithm) -> bool {
    let info = algorithm.info();
    info.first_monero_version.is_some() && info.context_input == Some(ContextInput::SeedHash)
}
