//! pearlhash on GPUs.
//!
//! The host commits to the matrices, which takes microseconds for each A, and passes their noise
//! seeds. A launch generates the noised matrices in the layout that its product kernel reads,
//! multiplies them, and hashes each tile's transcript in the work-item that accumulated it.

mod blake3;
mod kernels;
mod product;
mod workspace;

use std::ops::RangeInclusive;

use adit_core::{AlgorithmError, Context, GpuProgram, GpuSolver, ProgramTemplate};
use ir::{IrStage, Tuning, TuningContext};

use self::kernels::{JOB_ENTRY_BYTES, instantiate_kernels};
use self::workspace::MAX_MATRIX_COUNT;
use crate::commitment::JobCommitment;
use crate::header::WorkHeader;
use crate::solver::PearlSolver;

fn get_default_tuning(context: TuningContext) -> Tuning {
    let has_tensor_cores = context.nvidia_generation >= 7;
    Tuning {
        group_size: context.select_for_hopper(384, if has_tensor_cores { 256 } else { 128 }),
        work_items_per_unit: if has_tensor_cores { 256 } else { 1024 },
        cached_mib: context.select_for_hopper(16, 4),
        ..Tuning::default()
    }
}

impl GpuSolver for PearlSolver {
    fn describe_program(&self, _height: u64, _lookup_gap: u32) -> GpuProgram {
        let parameters = self.parameters;
        GpuProgram::Template(ProgramTemplate {
            stage: IrStage {
                name: "pearl",
                part: None,
                takes_header: false,
                digest_words: 8,
                default_tuning: get_default_tuning,
                emit_ir: Box::new(|builder, words| {
                    blake3::hash_block(builder, &words[..8], &words[8..]).to_vec()
                }),
            },
            input_word_count: 24,
            instantiate: Box::new(move |target| instantiate_kernels(&parameters, target)),
        })
    }

    fn encode_input(
        &self,
        header: &[u8],
        _context: &Context,
        nonces: RangeInclusive<u32>,
    ) -> Result<Vec<u8>, AlgorithmError> {
        let WorkHeader { block_header, extra_nonce, .. } =
            WorkHeader::parse_bytes(&self.info, header)?;
        let job = JobCommitment::get_or_build(&self.parameters, &block_header);
        let [first_matrix, last_matrix] = [nonces.start(), nonces.end()]
            .map(|&nonce| self.parameters.decode_nonce(nonce).matrix_index);
        let mut input = job.b_seed.to_vec();
        input.resize(JOB_ENTRY_BYTES, 0);
        for matrix_index in first_matrix..=last_matrix {
            input.extend(job.compute_a_seed(extra_nonce, matrix_index));
            input.extend(
                job.compute_counter_entries(extra_nonce, matrix_index).map(i8::cast_unsigned),
            );
        }
        input.resize((1 + MAX_MATRIX_COUNT as usize) * JOB_ENTRY_BYTES, 0);
        Ok(input)
    }
}
