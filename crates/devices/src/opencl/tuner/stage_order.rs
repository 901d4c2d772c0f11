//! Forces one stage order on all headers. Where the header selects the order, its variance would
//! dominate a short measurement.

use std::collections::HashSet;
use std::sync::Arc;

use adit_core::{Algorithm, Batch, Work};

use crate::error::DeviceError;
use crate::worker::{BatchAllocation, KernelProfile, WorkSource, Worker};

/// The offsets and values of the header bytes that select a stage order. The other bytes stay
/// random, or every job would have the same solutions.
pub(super) struct FixedStageOrder(Vec<(usize, u8)>);

impl FixedStageOrder {
    /// Finds an order with the most distinct stages. `stages` has the stage name of each kernel.
    pub fn find_most_diverse(algorithm: Algorithm, stages: &[&str]) -> Self {
        let mut header = vec![0; algorithm.info().header.typical_bytes];
        let mut bytes = Vec::new();
        for offset in 0..header.len() {
            let get_order_with = |byte| {
                header[offset] = byte;
                Some((byte, algorithm.solver().compute_kernel_order(&header)?))
            };
            let stage_orders = Vec::from_iter((0..=u8::MAX).map_while(get_order_with));
            let count_distinct_stages = |(_, stage_order): &&(u8, Vec<usize>)| {
                stage_order.iter().map(|&kernel| stages.get(kernel)).collect::<HashSet<_>>().len()
            };
            if let Some((byte, most_diverse)) =
                stage_orders.iter().max_by_key(count_distinct_stages)
                && stage_orders.iter().any(|(_, stage_order)| stage_order != most_diverse)
            {
                header[offset] = *byte;
                bytes.push((offset, *byte));
            }
        }
        Self(bytes)
    }

    fn apply_to(&self, header: &mut [u8]) {
        self.0.iter().for_each(|&(offset, byte)| header[offset] = byte);
    }
}

/// Wraps a worker or a work source so that all its work has one stage order.
pub(super) struct WithStageOrder<'a, T>(pub T, pub &'a FixedStageOrder);

impl<M: Worker> Worker for WithStageOrder<'_, M> {
    fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
        self.0.mine(&WithStageOrder(work_source, self.1))
    }

    fn take_kernel_profiles(&mut self) -> Vec<KernelProfile> {
        self.0.take_kernel_profiles()
    }

    fn is_approximate(&self) -> bool {
        self.0.is_approximate()
    }
}

impl WorkSource for WithStageOrder<'_, &dyn WorkSource> {
    fn allocate_batch(&self, requested_nonce_count: u32, should_block: bool) -> BatchAllocation {
        let mut allocation = self.0.allocate_batch(requested_nonce_count, should_block);
        if let BatchAllocation::Batch(batch) = &mut allocation {
            self.1.apply_to(&mut Arc::make_mut(&mut batch.work).header);
        }
        allocation
    }

    fn report_batch(&self, batch: &Batch, solutions: &[u32]) {
        self.0.report_batch(batch, solutions);
    }

    fn is_stale(&self, work: &Work) -> bool {
        self.0.is_stale(work)
    }

    fn wait_for_supported_work(&self, work: &Work) {
        self.0.wait_for_supported_work(work);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::operations::create_generic_listing;
    use crate::opencl::settings::Settings;

    #[test]
    fn every_header_gets_one_order_with_all_stages() {
        let algorithm = registry::find_algorithm("x16r").unwrap();
        let kernels =
            create_generic_listing(algorithm, 0, &Settings::default()).unwrap().program.kernels;
        let stages = Vec::from_iter(kernels.iter().map(|kernel| kernel.stages[0].name));
        let stage_order = FixedStageOrder::find_most_diverse(algorithm, &stages);
        assert_eq!(stage_order.0.len(), 8);
        let [one, other] = [0x12, 0xed].map(|byte| {
            let mut header = [byte; 80];
            stage_order.apply_to(&mut header);
            algorithm.solver().compute_kernel_order(&header).unwrap()
        });
        assert_eq!(one, other);
        let visited: HashSet<_> = one.iter().map(|&kernel| stages[kernel]).collect();
        assert_eq!(visited, HashSet::from_iter(stages));
    }
}
