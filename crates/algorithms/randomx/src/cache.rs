//! The cache (7.1): 256 MiB derived from a key, and shared by all hashers with that key.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use argon2::{Algorithm, Argon2, Block, Version};
use platform::Pages;

use crate::error::RandomxError;
use crate::items::generator::ItemGenerator;
use crate::memory::{CACHE_BYTES, Line, allocate_pages};
use crate::parameters::{Argon2Parameters, RandomxParameters};
use crate::superscalar::instruction::SuperscalarProgram;
use crate::superscalar::{MAX_KEY_BYTES, PROGRAM_COUNT, generate_programs};

/// The cache and the SuperscalarHash programs of one key, which are all that light mode needs.
pub struct Cache {
    argon: Argon2Parameters,
    key: Vec<u8>,
    memory: Pages,
    programs: [SuperscalarProgram; PROGRAM_COUNT],
    /// `None` if the system forbids executable memory.
    #[cfg(target_arch = "x86_64")]
    pub(crate) compiled: Option<crate::superscalar::jit::CompiledSuperscalarHash>,
}

/// The caches in use. The lock also prevents two threads from filling the same cache.
static IN_USE: Mutex<Vec<Weak<Cache>>> = Mutex::new(Vec::new());

impl Cache {
    /// Returns the process-wide cache of `key`. If none is in use, it is filled, in under a second.
    pub fn get_or_create(
        parameters: &RandomxParameters,
        key: &[u8],
    ) -> Result<Arc<Self>, RandomxError> {
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|cache| cache.strong_count() > 0);
        let mut live_caches = in_use.iter().filter_map(Weak::upgrade);
        if let Some(cache) = live_caches.find(|cache| cache.matches_key(parameters, key)) {
            return Ok(cache);
        }
        let cache = Arc::new(Self::new(parameters.argon, key)?);
        in_use.push(Arc::downgrade(&cache));
        Ok(cache)
    }

    /// Stores the cache of `key` in `slot`. Another key's cache is released first, so that both are
    /// never allocated at once.
    pub fn reuse_or_replace<'a>(
        slot: &'a mut Option<Arc<Self>>,
        parameters: &RandomxParameters,
        key: &[u8],
    ) -> Result<&'a Self, RandomxError> {
        let reusable = slot.take().filter(|cache| cache.matches_key(parameters, key));
        Ok(slot.insert(reusable.map_or_else(|| Self::get_or_create(parameters, key), Ok)?))
    }

    fn new(argon: Argon2Parameters, key: &[u8]) -> Result<Self, RandomxError> {
        if key.len() > MAX_KEY_BYTES {
            return Err(RandomxError::KeyTooLong(key.len()));
        }
        let mut memory = allocate_pages(CACHE_BYTES)?;
        argon2::Params::new((CACHE_BYTES / Block::SIZE) as u32, argon.passes, 1, None)
            .map(|argon2_parameters| {
                Argon2::new(Algorithm::Argon2d, Version::V0x13, argon2_parameters)
            })
            .and_then(|argon2| argon2.fill_memory(key, argon.salt, as_blocks(&mut memory)))
            .expect("every fork's Argon2 parameters are valid, and the key length was checked");
        let programs = generate_programs(key);
        Ok(Self {
            argon,
            key: key.to_vec(),
            memory,
            #[cfg(target_arch = "x86_64")]
            compiled: crate::superscalar::jit::CompiledSuperscalarHash::new(&programs).ok(),
            programs,
        })
    }

    pub(crate) fn matches_key(&self, parameters: &RandomxParameters, key: &[u8]) -> bool {
        self.argon == parameters.argon && self.key == key
    }

    pub(crate) fn item_generator(&self) -> ItemGenerator<'_> {
        ItemGenerator { lines: bytemuck::cast_slice(&self.memory), programs: &self.programs }
    }

    /// Computes the item at `index`, with the fastest implementation for a single item.
    pub(crate) fn compute_item(&self, index: u64) -> Line {
        #[cfg(target_arch = "x86_64")]
        if let Some(compiled) = &self.compiled {
            return compiled.compute_item(self.item_generator().lines, index);
        }
        self.item_generator().compute_item(index)
    }
}

#[allow(unsafe_code)]
fn as_blocks(memory: &mut Pages) -> &mut [Block] {
    // SAFETY: a block is 128 words without padding, and every bit pattern is valid.
    unsafe { memory.align_to_mut().1 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Backend;
    use crate::items::compute_batch;
    use crate::items::generator::BATCH_ITEMS;
    use crate::parameters::{ARQMA, MONERO, MONERO_V2};

    #[test]
    fn every_backend_computes_the_published_words_and_items() {
        let cache = Cache::get_or_create(&MONERO, b"test key 000").unwrap();
        let words = cache.item_generator().lines.as_flattened();
        let expected_words = [0x191e0e1d23c02186, 0xf1b62fe6210bf8b1, 0x1f47f056d05cd99b];
        assert_eq!([0, 1568413, 33554431].map(|i| words[i]), expected_words);

        let expected_words =
            [0x680588a85ae222db, 0x7943a1f6186ffb72, 0x9035244d718095e1, 0x145a5091f7853099];
        for (first_index, word) in (0..).step_by(10_000_000).zip(expected_words) {
            let expected: [Line; BATCH_ITEMS] = std::array::from_fn(|i| {
                cache.item_generator().compute_item(first_index + i as u64)
            });
            assert_eq!(expected[0][0], word);
            assert_eq!(
                std::array::from_fn(|i| cache.compute_item(first_index + i as u64)),
                expected
            );
            for backend in Backend::detect_available() {
                let mut batch = [[0; 8]; BATCH_ITEMS];
                compute_batch(cache.item_generator(), backend, first_index, &mut batch);
                assert_eq!(batch, expected, "{backend:?}");
            }
        }
        assert!(Arc::ptr_eq(&cache, &Cache::get_or_create(&MONERO_V2, b"test key 000").unwrap()));
    }

    #[test]
    fn cache_is_released_with_its_last_reference() {
        let mut slot = Some(Cache::get_or_create(&ARQMA, b"old").unwrap());
        let old = slot.as_ref().map(Arc::downgrade).unwrap();
        Cache::reuse_or_replace(&mut slot, &ARQMA, b"old").unwrap();
        assert_eq!(old.strong_count(), 1);
        assert!(
            Cache::reuse_or_replace(&mut slot, &ARQMA, b"new").unwrap().matches_key(&ARQMA, b"new")
        );
        assert_eq!(old.strong_count(), 0);
        assert_eq!(
            Cache::get_or_create(&ARQMA, &[0; 61]).err(),
            Some(RandomxError::KeyTooLong(61))
        );
    }
}
