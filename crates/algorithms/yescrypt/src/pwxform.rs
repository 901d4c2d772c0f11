//! The functions that BlockMix applies to each sub-block: Salsa20, and pwxform over the S-boxes.

use arx::salsa::{Chunk, salsa20};
use lanes::{NarrowBackend, Quad, Region, Scratch, Word, array, lane};

/// 64 bytes in SIMD-shuffled order: position `i` holds 32-bit word 5i mod 16.
pub type SubBlock<B> = Quad<<B as NarrowBackend>::Pair>;

#[lane]
pub fn shuffle_words<B: NarrowBackend>(backend: B, words: Chunk<B>) -> SubBlock<B> {
    let [first, second] = array(|i| {
        Quad::new(array(|pair| {
            backend.join(words[(20 * pair + 10 * i) % 16], words[(20 * pair + 10 * i + 5) % 16])
        }))
    });
    first.zip(second, |first, second| backend.join_pair([first, second]))
}

/// Returns element `word` (0 or 1) of each pair.
#[lane]
pub fn extract_column<B: NarrowBackend>(
    backend: B,
    block: SubBlock<B>,
    word: usize,
) -> [B::U64; 4] {
    block.map(|pair| backend.split_pair(pair)[word]).to_words()
}

#[lane]
pub fn unshuffle_words<B: NarrowBackend>(backend: B, block: SubBlock<B>) -> Chunk<B> {
    let columns: [_; 2] = array(|word| extract_column(backend, block, word));
    // 13 is the inverse of 5 modulo 16.
    array(|i| backend.split(columns[13 * i % 4 / 2][13 * i % 16 / 4])[i % 2])
}

/// The differences between the BlockMix of yescrypt 0.5 and that of yespower 1.0.
#[lane]
pub trait PwxformVersion {
    const SALSA_ROUNDS: usize;
    /// The total size of the S-boxes.
    const SBOX_BYTES: usize;
    /// The region of the S-boxes, including the two extra rows that their initialisation needs.
    const SBOXES: Region;

    /// Applies pwxform to `x`. `call_count` is the number of previous calls.
    fn pwxform<B: NarrowBackend>(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        x: SubBlock<B>,
        call_count: B::U64,
    ) -> SubBlock<B>;

    fn apply_salsa20<B: NarrowBackend>(backend: B, block: SubBlock<B>) -> SubBlock<B> {
        backend.call_outlined(|| {
            shuffle_words(
                backend,
                salsa20(backend, unshuffle_words(backend, block), Self::SALSA_ROUNDS),
            )
        })
    }

    /// Applies one pwxform round to `pair`, with the S-boxes at offsets `s0` and `s1`.
    fn apply_pwxform_round<B: NarrowBackend>(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        pair: B::Pair,
        mask: u64,
        [s0, s1]: [B::U64; 2],
    ) -> B::Pair {
        let [first, _] = backend.split_pair(pair);
        let a = backend.join_pair(scratch.load(Self::SBOXES, (first & mask) + s0));
        let b = backend.join_pair(scratch.load(Self::SBOXES, (first >> 32 & mask) + s1));
        (backend.multiply_halves(pair) + a) ^ b
    }
}

/// yescrypt 0.5: two read-only S-boxes of 4 KiB.
pub struct ReadOnlySboxes;

#[lane]
impl PwxformVersion for ReadOnlySboxes {
    const SALSA_ROUNDS: usize = 8;
    const SBOX_BYTES: usize = 8 << 10;
    const SBOXES: Region = Region::new(Self::SBOX_BYTES + 256, 16);

    fn pwxform<B: NarrowBackend>(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        mut x: SubBlock<B>,
        _: B::U64,
    ) -> SubBlock<B> {
        // If unrolled, the compiler groups the rounds by pair, and a CPU cannot overlap the pairs.
        backend.repeat(6, &mut x, |_, x| {
            *x = x.map_with_effects(backend, |pair| {
                Self::apply_pwxform_round(
                    backend,
                    scratch,
                    pair,
                    0xff0,
                    backend.splat_all(&[0u64, 4096]),
                )
            });
        });
        x
    }
}

/// yespower 1.0: three S-boxes of 32 KiB, which pwxform writes and rotates. The pairs therefore
/// depend on each other, and cannot be distributed over work-items.
pub struct WritableSboxes;

#[lane]
impl PwxformVersion for WritableSboxes {
    const SALSA_ROUNDS: usize = 2;
    const SBOX_BYTES: usize = 96 << 10;
    // A power of two, so that the compiler can prove that every offset is in bounds.
    const SBOXES: Region = Region::new(128 << 10, 16);

    fn pwxform<B: NarrowBackend>(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        Quad(mut x): SubBlock<B>,
        call_count: B::U64,
    ) -> SubBlock<B> {
        // The fraction of `call_count / 3` gives the remainder: each call rotates S0 and S1 back by
        // one S-box.
        let thirds =
            backend.widening_multiply(call_count, backend.splat(0x5555_5555_5555_5556u64))[0] >> 62;
        let sbox_offsets: [_; 2] = array(|i| {
            let sbox_indices = backend.splat([0b01_10_00u64, 0b10_00_01][i]);
            let (is_one, is_two) =
                (backend.splat(0u64) - (thirds & 1), backend.splat(0u64) - (thirds >> 1));
            (is_two.select_bits(
                sbox_indices >> 4,
                is_one.select_bits(sbox_indices >> 2, sbox_indices),
            ) & 3)
                << 15
        });
        let write_offset = (call_count << 6) & 0x7fc0;
        for round in 0..3 {
            for i in 0..4 {
                x[i] = Self::apply_pwxform_round(backend, scratch, x[i], 0x7ff0, sbox_offsets);
                if round == 0 || i < 2 {
                    let entry = if round == 0 { i / 2 } else { round + 1 } as u64;
                    scratch.store(
                        Self::SBOXES,
                        sbox_offsets[i % 2] + write_offset + 16 * entry,
                        backend.split_pair(x[i]),
                    );
                }
            }
        }
        Quad(x)
    }
}
