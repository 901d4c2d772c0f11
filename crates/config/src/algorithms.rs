//! Looks up algorithm and coin names in the registry, with messages for the user.

use adit_core::{Algorithm, AlgorithmError};

/// The largest edit distance of a suggested name. A name of under five characters allows one edit.
const MAX_SUGGESTION_DISTANCE: usize = 2;

/// Why a name gives no algorithm.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum NameError {
    #[error("Adit does not mine {0}; `adit algorithms` lists what it does")]
    NotMined(&'static str),
    #[error("Adit does not know this coin; name its algorithm with -a")]
    UnknownCoin,
    #[error("{0} is a coin, not an algorithm; use --coin {0} or -a {1}")]
    Coin(String, &'static str),
    #[error("Adit does not mine two algorithms on one device; give each pool its own --devices")]
    DualMining,
    #[error("unknown algorithm {0:?}; `adit algorithms` lists the names")]
    Unknown(String),
    #[error(transparent)]
    Misspelt(AlgorithmError),
}

/// The algorithm of any name that `adit algorithms` lists.
pub fn find_algorithm(name: &str) -> Result<Algorithm, NameError> {
    registry::find_algorithm(name).map_err(|error| explain_unknown_name(name, error))
}

/// The default algorithm of a coin, by the coin's name or ticker.
pub fn find_coin_algorithm(coin: &str) -> Result<Algorithm, NameError> {
    match (registry::find_coin_algorithms(coin).next(), registry::find_unsupported_name(coin)) {
        (Some(algorithm), _) => find_algorithm(algorithm),
        (None, Some(known)) => Err(NameError::NotMined(known)),
        (None, None) => Err(NameError::UnknownCoin),
    }
}

fn explain_unknown_name(name: &str, error: AlgorithmError) -> NameError {
    if let Some(known) = registry::find_unsupported_name(name) {
        return NameError::NotMined(known);
    }
    if let Some(algorithm) = registry::find_coin_algorithms(name).next() {
        return match registry::find_unsupported_name(algorithm) {
            Some(known) => NameError::NotMined(known),
            None => NameError::Coin(name.to_owned(), algorithm),
        };
    }
    let is_similar = |nearest: &str| {
        let distance = strsim::damerau_levenshtein(nearest, &name.trim().to_lowercase());
        distance <= MAX_SUGGESTION_DISTANCE.min(name.len().saturating_sub(1) / 2)
    };
    match error {
        _ if name.contains(['+', ';']) => NameError::DualMining,
        AlgorithmError::UnknownName { nearest, .. } if is_similar(nearest) => {
            NameError::Misspelt(error)
        }
        _ => NameError::Unknown(name.to_owned()),
    }
}
