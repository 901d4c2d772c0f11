//! The [`Solver`], which converts each header to the input of the search stage.

use std::ops::RangeInclusive;

use adit_core::{
    AlgorithmError, AlgorithmInfo, Context, CpuHasher, CpuMemory, Digest, GpuProgram, GpuSolver,
    HeaderLayout, Level, Solution, Solver,
};
use chain::Chain;

use crate::SEARCH;
use crate::header::Header;
use crate::search::{COUNTER_INDEX, encode_input};
use crate::sponge::hash_message;

/// The solver of Quantus. A [`Solution::proof`] is the nonce that was hashed, and then the 64-byte
/// digest.
pub struct QuantusSolver {
    info: AlgorithmInfo,
    search: Chain,
}

impl QuantusSolver {
    /// Creates the solver. `info` must have [`HEADER_LAYOUT`](crate::HEADER_LAYOUT).
    pub fn new(info: AlgorithmInfo) -> Self {
        let header = HeaderLayout::with_fixed_length(8 * (COUNTER_INDEX + 1), 8 * COUNTER_INDEX);
        Self { info, search: Chain::new(AlgorithmInfo { header, ..info }).add_stages(&[SEARCH]) }
    }
}

impl Solver for QuantusSolver {
    fn info(&self) -> &AlgorithmInfo {
        &self.info
    }

    fn get_cpu_memory(&self, level: Level) -> CpuMemory {
        self.search.get_cpu_memory(level)
    }

    fn create_cpu_hasher(
        &'static self,
        level: Level,
        cache_bytes: usize,
    ) -> Result<Box<dyn CpuHasher>, AlgorithmError> {
        let search = self.search.create_cpu_hasher(level, cache_bytes)?;
        Ok(Box::new(QuantusHasher { info: &self.info, search }))
    }

    fn gpu(&self) -> Option<&dyn GpuSolver> {
        Some(self)
    }

    fn expand_header(&self, block_header: &[u8]) -> Result<Vec<u8>, AlgorithmError> {
        Header::parse_bytes(&self.info, block_header)?;
        Ok(block_header.to_vec())
    }

    fn expand_digest(&self, header: &[u8], digest: Digest) -> Result<Vec<u8>, AlgorithmError> {
        let whole_digest =
            hash_message(&Header::parse_bytes(&self.info, header)?.compute_message());
        Ok([&self.info.convert_byte_order(digest), &whole_digest[digest.len()..]].concat())
    }
}

impl GpuSolver for QuantusSolver {
    fn describe_program(&self, height: u64, lookup_gap: u32) -> GpuProgram {
        self.search.describe_program(height, lookup_gap)
    }

    fn encode_input(
        &self,
        header: &[u8],
        _: &Context,
        _: RangeInclusive<u32>,
    ) -> Result<Vec<u8>, AlgorithmError> {
        Ok(encode_input(&Header::parse_bytes(&self.info, header)?))
    }
}

struct QuantusHasher {
    info: &'static AlgorithmInfo,
    search: Box<dyn CpuHasher>,
}

impl CpuHasher for QuantusHasher {
    fn set_context(&mut self, _: &Context) {}

    fn granularity(&self) -> u32 {
        self.search.granularity()
    }

    fn describe_backend(&self) -> &'static str {
        self.search.describe_backend()
    }

    fn search_nonces(
        &mut self,
        header: &[u8],
        first_nonce: u32,
        nonce_count: u32,
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError> {
        let input = encode_input(&Header::parse_bytes(self.info, header)?);
        self.search.search_nonces(&input, first_nonce, nonce_count, threshold, nonces)
    }

    fn compute_solution(&mut self, header: &[u8]) -> Result<Solution, AlgorithmError> {
        let header = Header::parse_bytes(self.info, header)?;
        let digest = self.search.compute_solution(&encode_input(&header))?.digest;
        let message = header.compute_message();
        let nonce = message[1..].as_flattened().iter().flat_map(|word| word.to_le_bytes());
        Ok(Solution { digest, proof: nonce.chain(hash_message(&message)).collect() })
    }
}
