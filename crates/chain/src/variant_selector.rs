//! Runs the fastest of a stage's implementation variants.

use std::time::Instant;

use adit_core::LaneCountSelector;
use lanes::Batch;

use crate::step::CpuVariant;

pub struct VariantSelector {
    /// The widest first. No two have the same lane count.
    variants: Vec<CpuVariant>,
    selector: LaneCountSelector,
}

impl VariantSelector {
    /// `variants` is not empty.
    pub fn new(variants: Vec<CpuVariant>) -> Self {
        let selector = LaneCountSelector::new(variants.iter().map(|variant| variant.lane_count));
        Self { variants, selector }
    }

    /// The lane count of the widest variant, which is a multiple of the others'.
    pub fn max_lane_count(&self) -> usize {
        self.variants[0].lane_count
    }

    pub fn run_batch(&mut self, batch: &mut Batch, height: u64) {
        let widest = &self.variants[0];
        if self.variants.len() == 1 || !batch.lane_count.is_multiple_of(widest.lane_count) {
            return (widest.run_batch)(batch, height);
        }
        let (lane_count, start) = (self.selector.lanes(), Instant::now());
        let selected = self.variants.iter().find(|variant| variant.lane_count == lane_count);
        (selected.unwrap_or(widest).run_batch)(batch, height);
        self.selector.record(batch.lane_count as u32, start.elapsed());
    }
}
