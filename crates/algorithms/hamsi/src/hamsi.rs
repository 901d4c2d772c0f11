//! Hamsi, as in round 2 of the SHA-3 competition.

use hash_common::padding::pad_block;
use lanes::{Backend, Word, array, lane};
use stages::{Hash, Primitive, primitive};

use crate::constants::{ALPHA, FINAL_ALPHA, GENERATOR_256, GENERATOR_512};

/// Hamsi with a chaining value of `WORDS` words, and a state of four rows of `WORDS / 2` words.
pub struct Hamsi<const WORDS: usize, const COLUMNS: usize>;
/// Hamsi-256.
pub type Hamsi256 = Hamsi<8, 4>;
/// Hamsi-512.
pub type Hamsi512 = Hamsi<16, 8>;

primitive! {
    Hamsi256: "hamsi256", 32;
    Hamsi512: "hamsi512", 64;
}

/// The initial values are substrings of the designer's postal address.
const INITIAL_STATE: [&[u8]; 2] = [
    b"versiteit Leuven, Departement El",
    b"steelpark Arenberg 10, bus 2446, B-3001 Leuven-Heverlee, Belgium",
];

/// The message expansion is linear: `[nibble * WORDS + word][value]` is the term that a nibble
/// contributes to a word.
static EXPANSION_256: [[u32; 16]; 8 * 8] = build_nibble_tables(&GENERATOR_256);
static EXPANSION_512: [[u32; 16]; 16 * 16] = build_nibble_tables(&GENERATOR_512);

const fn build_nibble_tables<const WORDS: usize, const TABLES: usize>(
    generator: &[[u32; WORDS]],
) -> [[u32; 16]; TABLES] {
    let mut tables = [[0; 16]; TABLES];
    let mut i = 0;
    while i < TABLES * 16 * 4 {
        let (table, value, bit) = (i / 64, i / 4 % 16, i % 4);
        let (row, word) = (&generator[table / WORDS * 2 + bit / 2], table % WORDS);
        // The upper bit of a symbol selects the row multiplied by the field's generator.
        let times_generator =
            row[(word + WORDS / 2) % WORDS] ^ if word < WORDS / 2 { 0 } else { row[word] };
        if value >> bit & 1 == 1 {
            tables[table][value] ^= if bit % 2 == 0 { row[word] } else { times_generator };
        }
        i += 1;
    }
    tables
}

/// Serpent's S-box S₂, bit-sliced into seven three-input operations.
#[lane]
fn sbox<W: Word>([a, b, c, d]: [W; 4]) -> [W; 4] {
    let p = (a & c) ^ d;
    let q = (a | d) ^ b;
    let first = p ^ b ^ c;
    let r = a ^ first;
    let last = !r ^ (p & q);
    [first, (q | r) ^ p, (q & !last) ^ p, last]
}

/// Applies Serpent's linear transformation to the four state words at `positions`.
#[lane]
fn diffuse<W: Word, const COLUMNS: usize>(
    s: &mut [[W; COLUMNS]; 4],
    positions: [(usize, usize); 4],
) {
    let [(r0, c0), (r1, c1), (r2, c2), (r3, c3)] = positions;
    let (a, c) = (s[r0][c0].rotl(13), s[r2][c2].rotl(3));
    let (b, d) = ((s[r1][c1] ^ a ^ c).rotl(1), (s[r3][c3] ^ c ^ (a << 3)).rotl(7));
    (s[r0][c0], s[r2][c2]) = ((a ^ b ^ d).rotl(5), (c ^ d ^ (b << 7)).rotl(22));
    (s[r1][c1], s[r3][c3]) = (b, d);
}

#[lane]
impl<const WORDS: usize, const COLUMNS: usize> Hamsi<WORDS, COLUMNS> {
    fn expand_message<B: Backend>(backend: B, block: &[B::U32]) -> [B::U32; WORDS] {
        let tables: &'static [[u32; 16]] = if WORDS == 8 { &EXPANSION_256 } else { &EXPANSION_512 };
        let mut words = [backend.splat(0u32); WORDS];
        for (nibble, tables) in tables.as_chunks::<WORDS>().0.iter().enumerate() {
            let (source, shift) = (block[nibble / 8], 4 * (nibble as u32 % 8));
            words = array(|i| words[i] ^ source.lookup(&tables[i], shift));
        }
        words
    }

    fn compress<B: Backend>(
        backend: B,
        h: &mut [B::U32; WORDS],
        block: &[B::U32],
        round_count: usize,
        alpha: &[[u32; 8]; 4],
    ) {
        // The message and the chaining value alternate in pairs of words.
        let message = Self::expand_message(backend, block);
        let mut s: [[_; COLUMNS]; 4] = array(|row| {
            array(|column| {
                let index = (row * COLUMNS + column) / 4 * 2 + column % 2;
                if (column / 2 + row) % 2 == 0 { message[index] } else { h[index] }
            })
        });
        backend.repeat(round_count, &mut s, |round, s| {
            s[0][1] ^= B::U32::from_index(backend, round);
            for c in 0..COLUMNS {
                [s[0][c], s[1][c], s[2][c], s[3][c]] = sbox(array(|row| s[row][c] ^ alpha[row][c]));
            }
            for c in 0..COLUMNS {
                diffuse(s, array(|row| (row, (c + row) % COLUMNS)));
            }
            if const { COLUMNS == 8 } {
                for row in 0..4 {
                    let columns = [[0, 2, 5, 7], [1, 3, 4, 6], [0, 3, 5, 6], [1, 2, 4, 7]][row];
                    diffuse(s, array(|i| (row, columns[i])));
                }
            }
        });
        *h = array(|i| h[i] ^ s[i / COLUMNS * 2][i % COLUMNS]);
    }
}

#[lane]
impl<B: Backend, const WORDS: usize, const COLUMNS: usize> Hash<B> for Hamsi<WORDS, COLUMNS>
where
    Self: Primitive,
{
    type Word = B::U32;
    type State = [B::U32; WORDS];
    type Digest = [B::U32; WORDS];
    const BLOCK_BYTES: usize = COLUMNS;

    fn start(backend: B) -> Self::State {
        array(|i| backend.splat(u32::from_be_bytes(INITIAL_STATE[WORDS / 16].as_chunks().0[i])))
    }

    fn absorb(backend: B, h: &mut Self::State, block: &[B::U32], _: usize) {
        backend.call_outlined(|| Self::compress(backend, h, block, 3 * COLUMNS / 4, &ALPHA));
    }

    /// Loops over the many short blocks, shifting the message, to keep the kernel small.
    fn resume<const BYTES: usize>(
        backend: B,
        h: Self::State,
        message: &[B::U32],
        absorbed_blocks: usize,
    ) -> Self::Digest {
        let block_words = COLUMNS / 4;
        let shift_words = |words: &[B::U32], distance: usize| {
            array::<_, 50>(|i| words[(i + distance).min(BYTES / 4 - 1)])
        };
        let mut state = (h, shift_words(message, absorbed_blocks * block_words));
        backend.repeat(BYTES / COLUMNS - absorbed_blocks, &mut state, |_, (h, remaining_words)| {
            Self::absorb(backend, h, &remaining_words[..block_words], BYTES);
            *remaining_words = shift_words(remaining_words, block_words);
        });
        Self::finish::<BYTES>(backend, state.0, &message[BYTES / COLUMNS * block_words..])
    }

    fn finish<const BYTES: usize>(backend: B, mut h: Self::State, tail: &[B::U32]) -> Self::Digest {
        let (zero, block_words) = (backend.splat(0u32), COLUMNS / 4);
        let block: [_; 2] = pad_block(tail, backend.splat(0x80u32), zero);
        Self::absorb(backend, &mut h, &block[..block_words], BYTES);
        let length = [zero, backend.splat((8 * BYTES as u32).swap_bytes())];
        if const { COLUMNS == 4 } {
            Self::absorb(backend, &mut h, &length[..1], BYTES);
        }
        Self::compress(backend, &mut h, &length[2 - block_words..], 3 * COLUMNS / 2, &FINAL_ALPHA);
        array(|i| h[i].swap_bytes())
    }
}
