//! The `CpuHasher` of pearlhash.

use adit_core::{
    AlgorithmError, AlgorithmInfo, Context, CpuHasher, Digest, Level, Solution, top_word,
};

use super::kernel::PanelKernel;
use super::tile_multiplier::TileMultiplier;
use crate::commitment::JobCommitment;
use crate::header::WorkHeader;
use crate::parameters::Parameters;

pub(crate) struct PearlHasher {
    info: &'static AlgorithmInfo,
    parameters: &'static Parameters,
    /// `None` for the reference implementation.
    multiplier: Option<TileMultiplier>,
}

impl PearlHasher {
    pub fn new(
        info: &'static AlgorithmInfo,
        parameters: &'static Parameters,
        level: Level,
    ) -> Self {
        let kernel = PanelKernel::list_available(level).pop().filter(|_| level != Level::SCALAR);
        Self { info, parameters, multiplier: kernel.map(TileMultiplier::new) }
    }

    /// Returns the digests of `nonce_count` nonces from `first_nonce`, which share a column tile.
    fn compute_digests(
        &mut self,
        job: &JobCommitment,
        extra_nonce: u32,
        first_nonce: u32,
        nonce_count: u32,
    ) -> Vec<Digest> {
        match &mut self.multiplier {
            Some(multiplier) => {
                multiplier.compute_digests(job, extra_nonce, first_nonce, nonce_count)
            }
            None => (0..nonce_count)
                .map(|index| job.create_attempt(extra_nonce, first_nonce + index).compute_digest())
                .collect(),
        }
    }
}

impl CpuHasher for PearlHasher {
    fn set_context(&mut self, _context: &Context) {}

    fn granularity(&self) -> u32 {
        self.multiplier.as_ref().map_or(1, |_| self.parameters.get_row_tile_count())
    }

    fn describe_backend(&self) -> &'static str {
        self.multiplier.as_ref().map_or("scalar", |multiplier| multiplier.kernel.name)
    }

    fn search_nonces(
        &mut self,
        header: &[u8],
        first_nonce: u32,
        nonce_count: u32,
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError> {
        let Self { info, parameters, .. } = *self;
        let header = WorkHeader::parse_bytes(info, header)?;
        let job = JobCommitment::get_or_build(parameters, &header.block_header);
        let row_tile_count = parameters.get_row_tile_count();
        let (mut nonce, mut remaining_count) = (first_nonce, nonce_count);
        while remaining_count > 0 {
            let count = (row_tile_count - nonce % row_tile_count)
                .min(remaining_count)
                .min((u32::MAX - nonce).saturating_add(1));
            for digest in self.compute_digests(&job, header.extra_nonce, nonce, count) {
                if top_word(&digest) <= threshold {
                    nonces.push(nonce);
                }
                nonce = nonce.wrapping_add(1);
            }
            remaining_count -= count;
        }
        Ok(())
    }

    fn compute_solution(&mut self, header: &[u8]) -> Result<Solution, AlgorithmError> {
        let WorkHeader { block_header, nonce, extra_nonce } =
            WorkHeader::parse_bytes(self.info, header)?;
        let job = JobCommitment::get_or_build(self.parameters, &block_header);
        let digest = self.compute_digests(&job, extra_nonce, nonce, 1)[0];
        Ok(Solution { digest, proof: job.build_proof(extra_nonce, nonce) })
    }
}
