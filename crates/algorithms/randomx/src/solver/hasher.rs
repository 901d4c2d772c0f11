//! RandomX over headers and nonces.

use std::sync::Arc;

use adit_core::{AlgorithmError, Context, CpuHasher, Solution, top_word};

use crate::backend::Backend;
use crate::cache::Cache;
use crate::dataset::{Dataset, DatasetView};
use crate::hasher::{Hasher, compute_commitment};
use crate::solver::variant::RandomxSolver;

/// One thread's state. As a [`CpuHasher`] it runs in light mode, over the seed's shared cache.
pub struct RandomxHasher {
    solver: RandomxSolver,
    /// The virtual machines of the lanes.
    pub(crate) vm: Hasher,
    seed: Option<[u8; 32]>,
    cache: Option<Arc<Cache>>,
}

impl RandomxHasher {
    /// Allocates a scratchpad for each of `lane_count` lanes.
    pub fn new(
        solver: RandomxSolver,
        backend: Backend,
        lane_count: usize,
    ) -> Result<Self, AlgorithmError> {
        let vm = Hasher::new(solver.parameters, backend, lane_count)?;
        Ok(Self { solver, vm, seed: None, cache: None })
    }

    /// Returns the items of `dataset`, if it is complete and was built for the context's seed.
    pub(crate) fn get_items<'a>(&self, dataset: &'a Dataset) -> Option<DatasetView<'a>> {
        dataset.get_view(self.solver.parameters, &self.seed?)
    }

    /// As [`CpuHasher::search_nonces`], in fast mode if `dataset` was built for the context's seed.
    pub(crate) fn search_with_dataset(
        &mut self,
        dataset: Option<&Dataset>,
        header: &[u8],
        (first_nonce, nonce_count): (u32, u32),
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError> {
        self.solver.info.check_header(header)?;
        let layout = self.solver.info.header;
        let headers = (0..nonce_count)
            .map(|offset| layout.replace_nonce(header, first_nonce.wrapping_add(offset)));
        self.hash_headers(dataset, headers, |header, digest, _| {
            if top_word(&digest) <= threshold {
                nonces.push(layout.read_nonce(header));
            }
        })
    }

    /// Calls `on_solution` with each header, its digest and its proof.
    fn hash_headers<H: AsRef<[u8]>>(
        &mut self,
        dataset: Option<&Dataset>,
        headers: impl IntoIterator<Item = H>,
        mut on_solution: impl FnMut(&[u8], [u8; 32], &[u8]),
    ) -> Result<(), AlgorithmError> {
        let parameters = self.solver.parameters;
        let seed = self.seed.ok_or(AlgorithmError::MissingSeed(self.solver.info.name))?;
        let items = match dataset.and_then(|dataset| self.get_items(dataset)) {
            Some(items) => items,
            None => DatasetView::from_cache(Cache::reuse_or_replace(
                &mut self.cache,
                parameters,
                &seed,
            )?),
        };
        // With commitments, pools take the commitment as the result and the hash as the proof.
        let on_hash = |header: H, hash: [u8; 32]| match parameters.uses_commitment() {
            true => on_solution(header.as_ref(), compute_commitment(header.as_ref(), &hash), &hash),
            false => on_solution(header.as_ref(), hash, &[]),
        };
        Ok(self.vm.hash_each(items, headers, on_hash)?)
    }
}

impl CpuHasher for RandomxHasher {
    /// Releases the cache of any other seed at once.
    fn set_context(&mut self, context: &Context) {
        if self.seed != context.seed {
            (self.seed, self.cache) = (context.seed, None);
        }
    }

    fn granularity(&self) -> u32 {
        self.vm.lane_count() as u32
    }

    fn describe_backend(&self) -> &'static str {
        if self.vm.uses_jit() { "compiled" } else { "interpreted, which is many times slower" }
    }

    fn search_nonces(
        &mut self,
        header: &[u8],
        first_nonce: u32,
        nonce_count: u32,
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError> {
        self.search_with_dataset(None, header, (first_nonce, nonce_count), threshold, nonces)
    }

    fn compute_solution(&mut self, header: &[u8]) -> Result<Solution, AlgorithmError> {
        self.solver.info.check_header(header)?;
        let mut solution = Solution::default();
        self.hash_headers(None, [header], |_, digest, proof| {
            solution = Solution { digest, proof: proof.to_vec() }
        })?;
        Ok(solution)
    }
}
