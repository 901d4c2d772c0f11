//! The layout of the device memory that the kernels share.

use adit_core::{TemplateTarget, Workspace};

use super::product::ProductKernel;
use crate::matrix::Matrix;
use crate::parameters::Parameters;

/// The maximum number of matrices A in one launch.
pub(super) const MAX_MATRIX_COUNT: u64 = 256;
/// The size of the dense noise factors that one work-group generates at a time.
const FACTOR_BYTES: u64 = 8 << 10;
/// Each region starts at a multiple of this, and at least this many bytes follow the last.
const ALIGNMENT: u64 = 2048;

/// The dimensions of the packed matrices, and the byte offset of each region.
pub(super) struct WorkspaceLayout {
    /// The macros that describe it to the kernels.
    pub definitions: Vec<(&'static str, u64)>,
    /// Whether a tile spans several subtiles.
    pub has_split_tiles: bool,
    pub workspace: Workspace,
}

impl WorkspaceLayout {
    /// Lays out as many matrices A as fit in `matrix_budget_bytes` and in the device's limit, and
    /// at least two, so that a launch can cross from one to the next.
    pub fn new(
        parameters: &Parameters,
        product: &ProductKernel,
        target: &TemplateTarget,
        matrix_budget_bytes: u64,
    ) -> Self {
        let (tile_rows, tile_columns) = parameters.get_tile_shape();
        let (packed_rows, packed_columns) =
            (tile_rows.next_multiple_of(8), tile_columns.next_multiple_of(16));
        let has_split_tiles = (packed_rows, packed_columns) != (8, 16);
        let (block_rows, block_columns) =
            (product.block_rows as u64, product.get_block_columns() as u64);
        let m =
            u64::from(parameters.get_row_tile_count() * packed_rows).next_multiple_of(block_rows);
        let n = u64::from(parameters.get_column_tile_count() * packed_columns)
            .next_multiple_of(block_columns);
        let k = u64::from(parameters.get_step_count() * parameters.rank);
        let noise_rows = FACTOR_BYTES / u64::from(parameters.rank);

        let mut initial_bytes = Vec::new();
        let mut append_region = |bytes: Vec<u8>| {
            let offset = initial_bytes.len();
            initial_bytes.extend(bytes);
            initial_bytes.resize(initial_bytes.len().next_multiple_of(ALIGNMENT as usize), 0);
            offset as u64
        };
        // The digest.
        append_region(vec![0; 32]);
        let tags_offset = append_region(vec![0; (n / noise_rows * 32) as usize]);
        let [a_signal_offset, b_signal_offset] =
            Matrix::create_operands(parameters).map(|matrix| {
                let stored_bytes = matrix.get_prefix_entries(0, usize::MAX).len();
                append_region(matrix.read_bytes(0, stored_bytes))
            });

        let b_offset = initial_bytes.len() as u64;
        let a_offset = b_offset + n * k;
        // A transcript has 64 bytes for 128 sums, and an index pair 4 bytes.
        let (transcript_bytes, pair_bytes) = (if has_split_tiles { m * n / 2 } else { 0 }, 4 * k);
        let free_bytes =
            target.max_workspace_bytes.saturating_sub(a_offset + pair_bytes + ALIGNMENT);
        let budget_bytes =
            if target.outputs_digest { 0 } else { matrix_budget_bytes.min(free_bytes) };
        let matrix_count =
            (budget_bytes / (m * k + transcript_bytes + pair_bytes)).clamp(2, MAX_MATRIX_COUNT);
        let transcripts_offset = a_offset + matrix_count * m * k;
        let pairs_offset = transcripts_offset + matrix_count * transcript_bytes;

        let max_nonce_count = (matrix_count - 1) * u64::from(parameters.get_tiles_per_matrix());
        let strips_per_block = (block_columns as u32).div_ceil(packed_columns);
        let workspace = Workspace {
            bytes: pairs_offset + (1 + matrix_count) * pair_bytes + ALIGNMENT,
            initial_bytes,
            nonce_granularity: strips_per_block * parameters.get_row_tile_count(),
            max_nonce_count: max_nonce_count.try_into().unwrap_or(u32::MAX),
        };
        let definitions = vec![
            ("PACKED_M", m),
            ("PACKED_N", n),
            ("K", k),
            ("BLOCK_ROWS", block_rows),
            ("BLOCK_COLUMNS", block_columns),
            ("NOISE_ROWS", noise_rows),
            ("FACTOR_HASHES", FACTOR_BYTES / 32),
            ("HAS_STORED_SIGNALS", parameters.matrix_seed.is_some().into()),
            ("SIGNAL_ROW_BYTES", parameters.k.into()),
            ("TAGS_OFFSET", tags_offset),
            ("A_SIGNAL_OFFSET", a_signal_offset),
            ("B_SIGNAL_OFFSET", b_signal_offset),
            ("B_OFFSET", b_offset),
            ("A_OFFSET", a_offset),
            ("TRANSCRIPTS_OFFSET", transcripts_offset),
            ("PAIRS_OFFSET", pairs_offset),
        ];
        Self { definitions, has_split_tiles, workspace }
    }
}
