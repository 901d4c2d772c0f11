//! The product of two panels, generic over the dot-product instruction.

use super::panel::{PANEL_WIDTH, PanelWords};

/// Four-entry dot products, in one 32-bit lane for each row of a panel.
pub(super) trait DotProduct: Copy {
    /// The registers that hold a [`PanelWords`].
    type Vector: Copy;
    /// What the columns' words are XORed with: zero, or the sign bits if they must be unsigned.
    const COLUMN_BIAS: u32 = 0;

    fn load_vector(self, words: &PanelWords) -> Self::Vector;

    fn store_vector(self, vector: Self::Vector) -> PanelWords;

    /// Adds to each lane of `sums` the dot product of that lane of `rows` with `column`. No signed
    /// entry is -128.
    fn add_products(self, sums: Self::Vector, rows: Self::Vector, column: u32) -> Self::Vector;
}

/// The definition that the vector implementations must equal.
#[derive(Clone, Copy)]
struct Scalar;

impl DotProduct for Scalar {
    type Vector = PanelWords;

    fn load_vector(self, words: &PanelWords) -> PanelWords {
        *words
    }

    fn store_vector(self, vector: PanelWords) -> PanelWords {
        vector
    }

    fn add_products(self, mut sums: PanelWords, rows: PanelWords, column: u32) -> PanelWords {
        for (sum, row) in sums.0.iter_mut().zip(rows.0) {
            for (a, b) in row.to_le_bytes().into_iter().zip(column.to_le_bytes()) {
                *sum = sum
                    .wrapping_add_signed(i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
            }
        }
        sums
    }
}

type MultiplyPanels = fn(&[PanelWords], &[PanelWords], usize, usize, &mut [PanelWords]);

/// An implementation of the panel product that this CPU supports.
#[derive(Clone, Copy)]
pub struct PanelKernel {
    /// The name of its instruction set.
    pub name: &'static str,
    /// What each word of a column panel must be XORed with.
    pub column_bias: u32,
    pub(super) multiply: MultiplyPanels,
}

impl PanelKernel {
    pub(super) const SCALAR: Self = Self {
        name: "scalar",
        column_bias: Scalar::COLUMN_BIAS,
        multiply: |rows, columns, column_count, step_length, sums_xors| {
            multiply_panels::<_, 1>(Scalar, rows, columns, column_count, step_length, sums_xors)
        },
    };

    /// Multiplies `rows` with the first `column_count` of `columns`; any others must be zero. After
    /// each `step_length` words, XORs each row's sums into its lane of the next of `sums_xors`.
    pub fn multiply_panels(
        &self,
        rows: &[PanelWords],
        columns: &[PanelWords],
        column_count: usize,
        step_length: usize,
        sums_xors: &mut [PanelWords],
    ) {
        (self.multiply)(rows, columns, column_count, step_length, sums_xors);
    }
}

/// Implements [`PanelKernel::multiply_panels`], with the sums of `BLOCK_WIDTH` columns in registers.
#[inline(always)]
pub(super) fn multiply_panels<D: DotProduct, const BLOCK_WIDTH: usize>(
    instructions: D,
    rows: &[PanelWords],
    columns: &[PanelWords],
    column_count: usize,
    step_length: usize,
    sums_xors: &mut [PanelWords],
) {
    // Without this, LLVM keeps a second copy of the sums for an empty step.
    assert!(step_length > 0);
    let zero = instructions.load_vector(&PanelWords([0; PANEL_WIDTH]));
    for block_index in 0..column_count.min(PANEL_WIDTH).div_ceil(BLOCK_WIDTH) {
        // `bias_sums` is the product with a column of zeros, by which every sum is too large.
        let (mut sums, mut bias_sums) = ([zero; BLOCK_WIDTH], zero);
        for step_index in 0..sums_xors.len() {
            let rows = &rows[step_index * step_length..][..step_length];
            let columns = &columns[step_index * step_length..][..step_length];
            for word_index in 0..step_length {
                let rows = instructions.load_vector(&rows[word_index]);
                let block = &columns[word_index].0[block_index * BLOCK_WIDTH..][..BLOCK_WIDTH];
                for column in 0..BLOCK_WIDTH {
                    sums[column] = instructions.add_products(sums[column], rows, block[column]);
                }
                if D::COLUMN_BIAS != 0 {
                    bias_sums = instructions.add_products(bias_sums, rows, D::COLUMN_BIAS);
                }
            }
            let bias_sums = instructions.store_vector(bias_sums).0;
            let mut sums_xor = sums_xors[step_index];
            for column in 0..BLOCK_WIDTH {
                let sums = instructions.store_vector(sums[column]).0;
                for lane in 0..PANEL_WIDTH {
                    sums_xor.0[lane] ^= sums[lane].wrapping_sub(bias_sums[lane]);
                }
            }
            sums_xors[step_index] = sums_xor;
        }
    }
}
