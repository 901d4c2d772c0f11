//! scrypt (RFC 7914) with r = p = 1, and an 80-byte header as both password and salt.

use adit_sha2::pbkdf2::{CompactSha256, Hmac};
use arx::salsa::{block_mix, salsa20};
use lanes::{Backend, Region, Scratch, Word, Word32, array, lane};
use stages::{Hash, MemoryHard, primitive};

use crate::parameters::ScryptParameters;

/// scrypt, with any N.
pub struct Scrypt;

primitive! {
    Scrypt: "scrypt", 32, ScryptParameters;
}

/// Returns the region of ROMix's table V, for blocks of `block_words` words.
#[lane]
pub(crate) fn get_table_region(block_words: usize, parameters: ScryptParameters) -> Region {
    Region::new(
        4 * block_words * (1usize << parameters.n_factor).div_ceil(parameters.lookup_gap as usize),
        4 * block_words,
    )
}

/// ROMix, with `mix` as its BlockMix.
#[lane]
pub(crate) fn ro_mix<B: Backend, const WORDS: usize>(
    backend: B,
    scratch: &mut impl Scratch<B::U32>,
    parameters: ScryptParameters,
    x: &mut [B::U32; WORDS],
    mix: impl Fn(&mut [B::U32; WORDS]) + Copy,
) {
    let (n, lookup_gap) = (1usize << parameters.n_factor, parameters.lookup_gap as usize);
    let (table, row_bytes) = (get_table_region(WORDS, parameters), 4 * WORDS);
    backend.repeat(n / lookup_gap, x, |row, x| {
        scratch.store(table, B::U32::from_index(backend, row * row_bytes), *x);
        backend.repeat(lookup_gap, x, |_, x| mix(x));
    });
    if n % lookup_gap != 0 {
        scratch.store(table, backend.splat((n / lookup_gap * row_bytes) as u32), *x);
        backend.repeat(n % lookup_gap, x, |_, x| mix(x));
    }
    backend.repeat(n, x, |_, x| {
        let j = x[WORDS - 16] & (n as u32 - 1);
        let row = if lookup_gap == 1 { j } else { j.divide(backend.splat(lookup_gap as u32)) };
        let mut v = scratch.load(table, row * row_bytes as u32);
        // Lanes cannot branch, so each computes every step and selects the result that it needs.
        backend.repeat(lookup_gap - 1, &mut v, |step, v| {
            let is_needed =
                (B::U32::from_index(backend, step) + row * lookup_gap as u32 - j).shr_signed(31);
            let mut next = *v;
            mix(&mut next);
            *v = array(|i| is_needed.select_bits(next[i], v[i]));
        });
        *x = array(|i| x[i] ^ v[i]);
        mix(x);
    });
}

#[lane]
impl<B: Backend> MemoryHard<B> for Scrypt {
    type Word = B::U32;
    type Digest = [B::U32; 8];

    fn scratch_bytes(parameters: ScryptParameters) -> usize {
        get_table_region(32, parameters).end()
    }

    fn hash(
        backend: B,
        scratch: &mut impl Scratch<B::U32>,
        parameters: ScryptParameters,
        header: &[B::U32],
    ) -> Self::Digest {
        let mut keyed_hmac = Hmac::new(backend, CompactSha256::hash::<80>(backend, header));
        let mut salted_hmac = keyed_hmac;
        let tail = salted_hmac.absorb(backend, header);
        let mut x = [backend.splat(0u32); 32];
        backend.repeat(4, &mut x, |block, x| {
            let next = salted_hmac.derive_block::<{ 80 + 68 }>(
                backend,
                tail,
                B::U32::from_index(backend, block + 1),
            );
            *x = array(|i| if i < 24 { x[i + 8] } else { next[i - 24] });
        });
        ro_mix(backend, scratch, parameters, &mut x, |x| {
            backend.call_outlined(|| block_mix(x, |chunk| salsa20(backend, chunk, 8)))
        });
        keyed_hmac.absorb(backend, &x);
        keyed_hmac.derive_block::<{ 128 + 68 }>(backend, &[], backend.splat(1u32))
    }
}
