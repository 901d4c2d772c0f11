//! Lookup of algorithms by name.

use crate::{Algorithm, AlgorithmError};

/// A list of algorithms. Crates that must not depend on the registry receive it as an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Catalog(pub &'static [Algorithm]);

impl Catalog {
    /// Iterates over the algorithms, with their default parameters.
    pub fn iter(self) -> impl Iterator<Item = Algorithm> {
        self.0.iter().copied()
    }

    /// Finds an algorithm by its name or an alias, ignoring case.
    pub fn find_algorithm(self, name: &str) -> Result<Algorithm, AlgorithmError> {
        let key = name.trim().to_lowercase();
        let list_names = || {
            self.iter().flat_map(|algorithm| {
                let info = algorithm.info();
                std::iter::once(&info.name).chain(info.aliases).map(move |name| (*name, algorithm))
            })
        };
        if let Some((_, algorithm)) = list_names().find(|(name, _)| *name == key) {
            return Ok(algorithm);
        }
        let nearest = list_names()
            .map(|(name, _)| name)
            .min_by_key(|name| strsim::damerau_levenshtein(name, &key))
            .unwrap_or_default();
        Err(AlgorithmError::UnknownName { name: name.to_owned(), nearest })
    }
}
