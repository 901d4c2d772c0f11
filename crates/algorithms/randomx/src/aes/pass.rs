//! The passes over a scratchpad or a program, generic over the AES implementation.

use std::sync::LazyLock;

use bytemuck::{Pod, cast};

use crate::blake2b::hash512;
use crate::memory::{Line, prefetch_line};

/// The round keys of AesGenerator1R.
pub(crate) static GENERATOR_KEYS: LazyLock<Line> =
    LazyLock::new(|| hash512(b"RandomX AesGenerator1R keys"));

/// An implementation of one AES round in each direction, as x86's `aesenc` and `aesdec` define it.
pub(crate) struct AesRounds<Encrypt, Decrypt>(pub Encrypt, pub Decrypt);

impl<E, D> AesRounds<E, D> {
    /// AesHash1R's round: encrypts the even columns and decrypts the odd ones.
    #[inline(always)]
    pub fn apply_hash_round<B: Pod>(&self, [a, b, c, d]: [B; 4], keys: [B; 4]) -> [B; 4]
    where
        E: Fn(B, B) -> B,
        D: Fn(B, B) -> B,
    {
        [self.0(a, keys[0]), self.1(b, keys[1]), self.0(c, keys[2]), self.1(d, keys[3])]
    }

    /// The generators' round: decrypts the even columns and encrypts the odd ones.
    #[inline(always)]
    fn apply_generator_round<B: Pod>(&self, state: [B; 4], keys: [B; 4]) -> [B; 4]
    where
        E: Fn(B, B) -> B,
        D: Fn(B, B) -> B,
    {
        AesRounds(&self.1, &self.0).apply_hash_round(state, keys)
    }
}

/// One AES pass over a slice of lines.
pub(crate) enum AesPass<'a> {
    /// Hashes each line into `fingerprint` (AesHash1R), then overwrites it from `generator`
    /// (AesGenerator1R).
    Scratchpad { fingerprint: Option<&'a mut Line>, generator: Option<&'a mut Line> },
    /// Overwrites each line with the output of AesGenerator4R.
    Program { generator: Line, keys: &'a [Line; 4] },
}

impl AesPass<'_> {
    #[inline(always)]
    pub fn run_with<B: Pod>(
        self,
        rounds: AesRounds<impl Fn(B, B) -> B, impl Fn(B, B) -> B>,
        lines: &mut [Line],
    ) {
        match self {
            Self::Scratchpad { fingerprint, generator } => {
                let copy_state =
                    |state: &Option<&mut Line>| cast(state.as_deref().map_or([0; 8], |s| *s));
                let (mut hash_state, mut generator_state, keys) =
                    (copy_state(&fingerprint), copy_state(&generator), cast(*GENERATOR_KEYS));
                for line in lines {
                    prefetch_ahead(line);
                    if fingerprint.is_some() {
                        hash_state = rounds.apply_hash_round(hash_state, cast(*line));
                    }
                    if generator.is_some() {
                        generator_state = rounds.apply_generator_round(generator_state, keys);
                        *line = cast(generator_state);
                    }
                }
                for (state, value) in [(fingerprint, hash_state), (generator, generator_state)] {
                    state.into_iter().for_each(|state| *state = cast(value));
                }
            }
            Self::Program { generator, keys } => {
                let mut generator_state = cast(generator);
                for line in lines {
                    for &key in keys {
                        generator_state = rounds.apply_generator_round(generator_state, cast(key));
                    }
                    *line = cast(generator_state);
                }
            }
        }
    }
}

/// Prefetches the line 4 KiB ahead, because the hardware prefetcher stops at the end of each small
/// page.
#[inline(always)]
pub(crate) fn prefetch_ahead(line: &Line) {
    prefetch_line(std::ptr::from_ref(line).wrapping_add(64));
}
