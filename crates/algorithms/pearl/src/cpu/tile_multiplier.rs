//! The digests of consecutive tiles. The noised A is kept, and B's columns are generated as needed.

use adit_core::Digest;

use super::kernel::PanelKernel;
use super::panel::{ENTRIES_PER_WORD, PANEL_WIDTH, PanelWords, pack_panel};
use crate::attempt::Transcript;
use crate::commitment::JobCommitment;
use crate::matrix::Matrix;
use crate::noise::{Noise, Operand, Seed};

/// One thread's buffers, for one set of parameters.
pub(super) struct TileMultiplier {
    pub kernel: PanelKernel,
    operands: Option<Operands>,
    /// The rows of A, ordered by tile.
    row_indices: Vec<u32>,
    /// The noised A, in the order of `row_indices`. A panel is empty until a tile needs it.
    row_panels: Vec<Vec<PanelWords>>,
    column_panels: Vec<Vec<PanelWords>>,
}

/// The current A, and the noise of both matrices.
struct Operands {
    /// It depends on both commitments, so it identifies the other fields.
    a_seed: Seed,
    a: Matrix,
    a_noise: Noise,
    b_noise: Noise,
}

impl TileMultiplier {
    pub fn new(kernel: PanelKernel) -> Self {
        let (row_indices, row_panels, column_panels) = Default::default();
        Self { kernel, operands: None, row_indices, row_panels, column_panels }
    }

    /// Returns the digests of `nonce_count` nonces from `first_nonce`, which share a column tile.
    pub fn compute_digests(
        &mut self,
        job: &JobCommitment,
        extra_nonce: u32,
        first_nonce: u32,
        nonce_count: u32,
    ) -> Vec<Digest> {
        let position = job.parameters.decode_nonce(first_nonce);
        let operands = self.take_operands(job, extra_nonce, position.matrix_index);
        let column_indices = job.parameters.column_pattern.list_indices(position.column_tile);
        self.column_panels.resize(column_indices.len().div_ceil(PANEL_WIDTH), Vec::new());
        for (panel, indices) in
            self.column_panels.iter_mut().zip(column_indices.chunks(PANEL_WIDTH))
        {
            pack_panel(&job.b, &operands.b_noise, indices, self.kernel.column_bias, panel);
        }

        let height = job.parameters.row_pattern.get_index_count() as usize;
        let first_row = position.row_tile as usize * height;
        let rows = first_row..first_row + nonce_count as usize * height;
        let mut transcripts = vec![Transcript::default(); nonce_count as usize];
        for panel_index in rows.start / PANEL_WIDTH..rows.end.div_ceil(PANEL_WIDTH) {
            let row_transcripts = self.compute_row_transcripts(job, &operands, panel_index);
            let panel_rows = (panel_index * PANEL_WIDTH..).zip(&row_transcripts);
            // A transcript is linear in its steps, so a tile's is the XOR of its rows'.
            for (row, row_transcript) in panel_rows.filter(|(row, _)| rows.contains(row)) {
                let words = &mut transcripts[(row - first_row) / height].0;
                *words = std::array::from_fn(|index| words[index] ^ row_transcript.0[index]);
            }
        }
        let a_seed = &self.operands.insert(operands).a_seed;
        transcripts.iter().map(|transcript| transcript.compute_digest(a_seed)).collect()
    }

    /// Takes the stored operands if they are those requested, or else creates them and empties the
    /// row panels.
    fn take_operands(
        &mut self,
        job: &JobCommitment,
        extra_nonce: u32,
        matrix_index: u32,
    ) -> Operands {
        let parameters = &job.parameters;
        let a_seed = job.compute_a_seed(extra_nonce, matrix_index);
        if let Some(operands) = self.operands.take_if(|operands| operands.a_seed == a_seed) {
            return operands;
        }
        if self.row_indices.is_empty() {
            let list_indices = |row_tile| parameters.row_pattern.list_indices(row_tile);
            self.row_indices =
                (0..parameters.get_row_tile_count()).flat_map(list_indices).collect();
            self.row_panels.resize(self.row_indices.len().div_ceil(PANEL_WIDTH), Vec::new());
        }
        self.row_panels.iter_mut().for_each(Vec::clear);
        Operands {
            a_seed,
            a: job.create_a(extra_nonce, matrix_index),
            a_noise: Noise::new(Operand::A, a_seed, parameters.k, parameters.rank),
            b_noise: Noise::new(Operand::B, job.b_seed, parameters.k, parameters.rank),
        }
    }

    /// Returns the transcript of each row of a row panel with the packed column tile.
    fn compute_row_transcripts(
        &mut self,
        job: &JobCommitment,
        operands: &Operands,
        panel_index: usize,
    ) -> [Transcript; PANEL_WIDTH] {
        let rows = &mut self.row_panels[panel_index];
        if rows.is_empty() {
            let indices = &self.row_indices[panel_index * PANEL_WIDTH..];
            let indices = &indices[..indices.len().min(PANEL_WIDTH)];
            pack_panel(&operands.a, &operands.a_noise, indices, 0, rows);
        }
        let width = job.parameters.column_pattern.get_index_count() as usize;
        let step_length = job.parameters.rank as usize / ENTRIES_PER_WORD;
        let mut sums_xors = vec![PanelWords::default(); job.parameters.get_step_count() as usize];
        for (columns, first_column) in self.column_panels.iter().zip((0..).step_by(PANEL_WIDTH)) {
            let column_count = (width - first_column).min(PANEL_WIDTH);
            self.kernel.multiply_panels(rows, columns, column_count, step_length, &mut sums_xors);
        }
        let mut transcripts = [Transcript::default(); PANEL_WIDTH];
        for (step_index, sums_xors) in sums_xors.iter().enumerate() {
            for lane in 0..PANEL_WIDTH {
                transcripts[lane].record_step(step_index, sums_xors.0[lane]);
            }
        }
        transcripts
    }
}
