//! The early Lyra2 that Vertcoin used, with a time cost of 1. It differs from the published Lyra2.

use arx::blake::{self, create_initial_state};
use lanes::{Backend, Quad, Region, Scratch, Word, array, lane};
use stages::{MemoryHard, Primitive, primitive};

/// Lyra2 with a matrix of `N` × `N` cells. Its 32-byte input is both password and salt.
pub struct Lyra2<const N: usize>;
/// Lyra2 as in Lyra2REv2.
pub type Lyra2Small = Lyra2<4>;
/// Lyra2 as in Lyra2RE.
pub type Lyra2Large = Lyra2<8>;

primitive! {
    Lyra2Small: "lyra2_4x4", 32;
    Lyra2Large: "lyra2_8x8", 32;
}

type Sponge<W> = [Quad<W>; 4];
/// Twelve words: the rate of the sponge.
type Cell<W> = [Quad<W>; 3];
const CELL_BYTES: u64 = 96;

/// The row that the setup phase revisits while it fills each of rows 2, 3, ….
static REVISITED_ROWS: [u64; 6] = [0, 1, 0, 3, 2, 1];

/// Applies `round_count` rounds of BLAKE2b, without a message.
#[lane]
fn apply_rounds<B: Backend>(backend: B, sponge: &mut Sponge<B::U64>, round_count: usize) {
    backend
        .repeat(round_count, sponge, |_, sponge| blake::round(sponge, [32, 24, 16, 63], |a, _| a));
}

#[lane]
fn xor_cell<W: Word>(a: Cell<W>, b: &[Quad<W>]) -> Cell<W> {
    array(|i| a[i] ^ b[i])
}

/// Absorbs `cell` with one round.
#[lane]
fn duplex<B: Backend>(backend: B, sponge: &mut Sponge<B::U64>, cell: Cell<B::U64>) {
    [sponge[0], sponge[1], sponge[2]] = xor_cell(cell, sponge);
    apply_rounds(backend, sponge, 1);
}

/// Returns the sponge's first twelve words, rotated so that the last one is first.
#[lane]
fn rotate_rate<B: Backend>(backend: B, sponge: &Sponge<B::U64>) -> Cell<B::U64> {
    let first_element_mask = Quad::new(backend.splat_all(&[u64::MAX, 0, 0, 0]));
    let rotated_quads: Cell<_> = array(|i| sponge[i].rotate_elements(3));
    array(|i| {
        rotated_quads[i]
            ^ (rotated_quads[i] ^ rotated_quads[(i + 2) % 3])
                .zip(first_element_mask, |word, mask| word & mask)
    })
}

#[lane]
impl<const N: usize> Lyra2<N> {
    const MATRIX: Region = Region::new(N * N * CELL_BYTES as usize, 32);

    fn get_cell_offset<W: Word<Int = u64>>(row: W, column: W) -> W {
        let cell = (row << N.ilog2()) + column;
        (cell << 6) + (cell << 5)
    }

    fn load_cell<W: Word<Int = u64>>(matrix: &mut impl Scratch<W>, row: W, column: W) -> Cell<W> {
        matrix.load_quads(Self::MATRIX, Self::get_cell_offset(row, column))
    }

    fn store_cell<W: Word<Int = u64>>(
        matrix: &mut impl Scratch<W>,
        row: W,
        column: W,
        cell: Cell<W>,
    ) {
        matrix.store_quads(Self::MATRIX, Self::get_cell_offset(row, column), cell);
    }

    /// Calls `body` with each column's index and its cells in `rows`. `body` must not modify later
    /// cells of those rows.
    fn for_each_column<B: Backend, S: Scratch<B::U64>, const ROWS: usize>(
        backend: B,
        (sponge, matrix): (&mut Sponge<B::U64>, &mut S),
        rows: [B::U64; ROWS],
        mut body: impl FnMut(B::U64, &mut Sponge<B::U64>, &mut S, [Cell<B::U64>; ROWS]),
    ) {
        let to_word = |column| B::U64::from_index(backend, column);
        backend.repeat_with_loads(
            N,
            (sponge, matrix),
            |column, matrix| array(|i| Self::load_cell(matrix, rows[i], to_word(column))),
            |column, sponge, matrix, cells| body(to_word(column), sponge, matrix, cells),
        );
    }

    /// The setup phase: fills each row from its last column to its first.
    fn run_setup_phase<B: Backend>(
        backend: B,
        matrix: &mut impl Scratch<B::U64>,
        sponge: &mut Sponge<B::U64>,
    ) {
        let (zero, last_index) = (backend.splat(0u64), N as u64 - 1);
        backend.repeat(N, sponge, |column, sponge| {
            Self::store_cell(
                matrix,
                zero,
                B::U64::from_index(backend, column) ^ last_index,
                array(|i| sponge[i]),
            );
            apply_rounds(backend, sponge, 1);
        });
        Self::for_each_column(
            backend,
            (sponge, matrix),
            [zero],
            |column, sponge, matrix, [cell]| {
                duplex(backend, sponge, cell);
                Self::store_cell(matrix, zero + 1, column ^ last_index, xor_cell(cell, sponge));
            },
        );
        backend.repeat(N - 2, sponge, |step, sponge| {
            let rows @ [previous, revisited_row] = [
                B::U64::from_index(backend, step + 1),
                backend.load_constant(&REVISITED_ROWS, step),
            ];
            Self::for_each_column(
                backend,
                (sponge, matrix),
                rows,
                |column, sponge, matrix, [p, q]| {
                    duplex(backend, sponge, array(|i| p[i] + q[i]));
                    Self::store_cell(
                        matrix,
                        previous + 1,
                        column ^ last_index,
                        xor_cell(p, sponge),
                    );
                    Self::store_cell(
                        matrix,
                        revisited_row,
                        column,
                        xor_cell(q, &rotate_rate(backend, sponge)),
                    );
                },
            );
        });
    }

    /// The wandering phase: visits every row together with a row that the sponge selects. Returns
    /// the last selected row.
    fn run_wandering_phase<B: Backend>(
        backend: B,
        matrix: &mut impl Scratch<B::U64>,
        sponge: &mut Sponge<B::U64>,
    ) -> B::U64 {
        let (stride, last_index) = (if N == 4 { 1 } else { 3 }, N as u64 - 1);
        let mut state = (*sponge, [backend.splat(last_index); 2]);
        backend.repeat(N, &mut state, |step, (sponge, [previous, revisited_row])| {
            let row = B::U64::from_index(backend, step * stride) & last_index;
            *revisited_row = sponge[0].to_words()[0] & last_index;
            // If the revisited row is `row` itself, both updates apply to the same cell.
            let same_row_mask = backend.splat(0u64) - (((row ^ *revisited_row) - 1) >> 63);
            let rows = [*previous, *revisited_row, row];
            Self::for_each_column(
                backend,
                (sponge, matrix),
                rows,
                |column, sponge, matrix, [p, q, r]| {
                    duplex(backend, sponge, array(|i| p[i] + q[i]));
                    Self::store_cell(matrix, row, column, xor_cell(r, sponge));
                    let q = array(|i| q[i] ^ sponge[i].map(|word| word & same_row_mask));
                    Self::store_cell(
                        matrix,
                        *revisited_row,
                        column,
                        xor_cell(q, &rotate_rate(backend, sponge)),
                    );
                },
            );
            *previous = row;
        });
        *sponge = state.0;
        state.1[1]
    }
}

#[lane]
impl<B: Backend, const N: usize> MemoryHard<B> for Lyra2<N>
where
    Self: Primitive,
{
    type Word = B::U64;
    type Digest = [B::U64; 4];

    fn scratch_bytes(_: Self::Parameters) -> usize {
        Self::MATRIX.end()
    }

    fn hash(
        backend: B,
        matrix: &mut impl Scratch<B::U64>,
        _: Self::Parameters,
        input: &[B::U64],
    ) -> Self::Digest {
        let apply_full_rounds = |sponge: &mut Sponge<B::U64>| {
            backend.call_outlined(|| apply_rounds(backend, sponge, 12))
        };
        let (key, initial) =
            (Quad::new(array(|i| input[i])), create_initial_state::<B, u64>(backend));
        let mut sponge =
            [key, key, Quad::new(array(|i| initial[i])), Quad::new(array(|i| initial[4 + i]))];
        apply_full_rounds(&mut sponge);
        // The original 8 × 8 code skips this parameter block, which is now part of the consensus.
        if const { N == 4 } {
            sponge[0] = sponge[0] ^ Quad::new(backend.splat_all(&[32u64, 32, 32, 1]));
            sponge[1] = sponge[1] ^ Quad::new(backend.splat_all(&[4u64, 4, 0x80, 1 << 56]));
        }
        apply_full_rounds(&mut sponge);
        Self::run_setup_phase(backend, matrix, &mut sponge);
        let revisited_row = Self::run_wandering_phase(backend, matrix, &mut sponge);
        [sponge[0], sponge[1], sponge[2]] =
            xor_cell(Self::load_cell(matrix, revisited_row, backend.splat(0u64)), &sponge);
        apply_full_rounds(&mut sponge);
        sponge[0].to_words()
    }
}
