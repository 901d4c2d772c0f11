//! SMix: the table V, whose rows are blocks, and the two loops over it.

use std::marker::PhantomData;

use lanes::{NarrowBackend, Quad, Region, Scratch, Word, lane};

use crate::pwxform::{PwxformVersion, SubBlock, extract_column};

/// A table of blocks. Its rows are followed by the working block X and a row of zeros.
pub struct BlockTable<V> {
    pub region: Region,
    pub row_count: usize,
    pub sub_block_count: usize,
    version: PhantomData<V>,
}

#[lane]
impl<V: PwxformVersion> BlockTable<V> {
    /// Returns the S-boxes as a table of 128-byte rows, in which they are initialised.
    pub fn for_sboxes() -> Self {
        Self {
            region: V::SBOXES,
            row_count: V::SBOX_BYTES / 128,
            sub_block_count: 2,
            version: PhantomData,
        }
    }

    /// Returns the table V, with `n` rows of `128 * r` bytes.
    pub fn new(n: usize, r: usize) -> Self {
        let region = V::SBOXES.next_region((n + 2) * 128 * r, 64);
        Self { region, row_count: n, sub_block_count: 2 * r, version: PhantomData }
    }

    /// Returns the index of sub-block `k` of `row` in the whole table.
    fn get_sub_block_index<B: NarrowBackend>(&self, backend: B, row: B::U64, k: B::U64) -> B::U64 {
        backend.widening_multiply(row, backend.splat(self.sub_block_count as u64))[0] + k
    }

    /// Loads sub-block `k` of `row`.
    pub fn load<B: NarrowBackend>(
        &self,
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        row: B::U64,
        k: B::U64,
    ) -> SubBlock<B> {
        scratch
            .load_pairs(self.region, self.get_sub_block_index(backend, row, k) << 6)
            .map(|words| backend.join_pair(words))
    }

    pub fn store<B: NarrowBackend>(
        &self,
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        row: B::U64,
        k: B::U64,
        block: SubBlock<B>,
    ) {
        let words = block.map(|pair| backend.split_pair(pair));
        scratch.store_pairs(self.region, self.get_sub_block_index(backend, row, k) << 6, words);
    }

    /// Applies BlockMix to the sub-blocks that `input` returns, stores the result in `output_row`,
    /// and returns its Integerify. It uses pwxform if `call_count`, the number of previous pwxform
    /// calls, is given, and otherwise Salsa20. The input is copied to `input_copy_row`, if given.
    fn block_mix<B: NarrowBackend, S: Scratch<B::U64>>(
        &self,
        backend: B,
        scratch: &mut S,
        call_count: Option<B::U64>,
        (output_row, input_copy_row): (B::U64, Option<B::U64>),
        input: impl Fn(&mut S, B::U64) -> SubBlock<B> + Copy,
    ) -> B::U64 {
        let last = backend.splat(self.sub_block_count as u64 - 1);
        let mut t = input(scratch, last);
        backend.repeat_with_loads(
            self.sub_block_count,
            (&mut t, scratch),
            |k, scratch| input(scratch, B::U64::from_index(backend, k)),
            |k, t, scratch, sub_block| {
                let k = B::U64::from_index(backend, k);
                if let Some(row) = input_copy_row {
                    self.store(backend, scratch, row, k, sub_block);
                }
                *t = match call_count {
                    Some(call_count) => {
                        V::pwxform(backend, scratch, *t ^ sub_block, call_count + k)
                    }
                    None => V::apply_salsa20(backend, *t ^ sub_block),
                };
                self.store(backend, scratch, output_row, k, *t);
            },
        );
        if call_count.is_some() {
            t = V::apply_salsa20(backend, t);
            self.store(backend, scratch, output_row, last, t);
        }
        extract_column(backend, t, 0)[0]
    }

    /// Returns sub-block `k` of the XOR of rows `a` and `b`.
    fn xor_rows<B: NarrowBackend>(
        &self,
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        [a, b]: [B::U64; 2],
        k: B::U64,
    ) -> SubBlock<B> {
        self.load(backend, scratch, a, k) ^ self.load(backend, scratch, b, k)
    }

    /// Derives each 128 bytes of the first row from the previous 128. Returns the number of pwxform
    /// calls.
    pub fn expand_first_row<B: NarrowBackend>(
        &self,
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
    ) -> usize {
        let (chunks, zero) = (Self { sub_block_count: 2, ..*self }, backend.splat(0u64));
        backend.repeat(self.sub_block_count / 2 - 1, &mut [zero; 0], |chunk_index, _| {
            let chunk_index = B::U64::from_index(backend, chunk_index);
            chunks.block_mix(
                backend,
                scratch,
                Some(chunk_index << 1),
                (chunk_index + 1, None),
                |scratch, k| chunks.load(backend, scratch, chunk_index, k),
            );
        });
        self.sub_block_count - 2
    }

    /// SMix1: fills every row, starting from the first, and returns Integerify(X).
    pub fn run_smix1<B: NarrowBackend, S: Scratch<B::U64>, const USES_PWXFORM: bool>(
        &self,
        backend: B,
        scratch: &mut S,
        call_count: usize,
    ) -> B::U64 {
        let (zero_row, mut selector) =
            (backend.splat(self.row_count as u64 + 1), backend.splat(0u64));
        backend.repeat(self.sub_block_count, &mut [selector; 0], |k, _| {
            self.store(
                backend,
                scratch,
                zero_row,
                B::U64::from_index(backend, k),
                Quad([backend.join_pair([selector; 2]); 4]),
            );
        });
        backend.repeat(self.row_count, &mut selector, |i, selector| {
            let i = B::U64::from_index(backend, i);
            // The largest power of two in `i`, minus 1. The first two rows read no earlier row.
            let mut window = i >> 1;
            for step in 0..5 {
                window |= window >> (1 << step);
            }
            let has_earlier_row = backend.splat(0u64) - (window & 1);
            let rows =
                [i, has_earlier_row.select_bits((*selector & window) + (i & window), zero_row)];
            let call_count = if USES_PWXFORM {
                Some(self.get_sub_block_index(backend, i, backend.splat(call_count as u64)))
            } else {
                None
            };
            *selector =
                self.block_mix(backend, scratch, call_count, (i + 1, None), |scratch, k| {
                    self.xor_rows(backend, scratch, rows, k)
                });
        });
        selector
    }

    /// SMix2: mixes rows that X selects into X. The iteration count is a third of the row count,
    /// rounded up to an even number. Each iteration writes its row back, except that with
    /// `HAS_READ_ONLY_TAIL` only that third rounded down to an even number do.
    pub fn run_smix2<B: NarrowBackend, S: Scratch<B::U64>, const HAS_READ_ONLY_TAIL: bool>(
        &self,
        backend: B,
        scratch: &mut S,
        call_count: usize,
        mut selector: B::U64,
    ) {
        let (x, iteration_count) =
            (backend.splat(self.row_count as u64), self.row_count.div_ceil(6) * 2);
        let write_count = self.row_count.div_ceil(3) & !1;
        backend.repeat(iteration_count, &mut selector, |iteration, selector| {
            let (j, iteration) =
                (*selector & (self.row_count as u64 - 1), B::U64::from_index(backend, iteration));
            // A read-only iteration writes to X instead, which is overwritten next.
            let write_mask = backend.splat(0u64) - ((iteration - write_count as u64) >> 63);
            let written_row = if HAS_READ_ONLY_TAIL { write_mask.select_bits(j, x) } else { j };
            let call_count =
                self.get_sub_block_index(backend, x + iteration, backend.splat(call_count as u64));
            *selector = self.block_mix(
                backend,
                scratch,
                Some(call_count),
                (x, Some(written_row)),
                |scratch, k| self.xor_rows(backend, scratch, [x, j], k),
            );
        });
    }

    /// Initialises the S-boxes from the first 128 bytes of the table, and updates those bytes.
    pub fn initialize_sboxes<B: NarrowBackend, S: Scratch<B::U64>>(
        &self,
        backend: B,
        scratch: &mut S,
    ) {
        let (sboxes, start) = (Self::for_sboxes(), backend.splat(0u64));
        for k in 0..2 {
            let block = self.load(backend, scratch, start, backend.splat(k as u64));
            sboxes.store(backend, scratch, start, backend.splat(k as u64), block);
        }
        backend.call_outlined(|| Self::for_sboxes().run_smix1::<B, S, false>(backend, scratch, 0));
        for k in 0..2 {
            let block = sboxes.load(
                backend,
                scratch,
                backend.splat(sboxes.row_count as u64),
                backend.splat(k as u64),
            );
            self.store(backend, scratch, start, backend.splat(k as u64), block);
        }
    }
}
