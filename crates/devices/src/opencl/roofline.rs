//! A roofline model: the lower bound on a kernel's time, from a device's peak throughputs.

use crate::worker::KernelProfile;

/// A device's peak throughputs per second, in the units of [`codegen::InstructionCounts`].
#[derive(Clone, Copy, Debug)]
pub struct Roofline {
    /// Logic instructions and rotations.
    pub logic: f64,
    /// 32-bit multiply-adds.
    pub multiplications: f64,
    /// Instructions, in an equal mix of logic and multiply-adds.
    pub mixed_arithmetic: f64,
    /// Words of local memory, without bank conflicts.
    pub local_words: f64,
    /// Bytes of device memory, in whole cache lines.
    pub device_bytes: f64,
    /// Small reads from random addresses in device memory.
    pub scattered_accesses: f64,
}

/// The time for which a kernel occupies one resource of a device.
#[derive(Clone, Copy, Debug)]
pub struct ResourceLoad {
    /// The resource's name.
    pub resource: &'static str,
    /// The time, divided by the total number of nonces hashed.
    pub nanoseconds_per_hash: f64,
}

impl Roofline {
    /// Returns each throughput with its key in `adit bench --json`.
    pub fn list_throughputs(&self) -> [(&'static str, f64); 6] {
        [
            ("logic", self.logic),
            ("multiplications", self.multiplications),
            ("both", self.mixed_arithmetic),
            ("local_words", self.local_words),
            ("device_bytes", self.device_bytes),
            ("scattered_accesses", self.scattered_accesses),
        ]
    }

    /// Whether logic and multiplications execute in separate pipelines: the time of their mix is
    /// closer to that of the slower kind than to the sum of both.
    pub fn has_two_pipelines(&self) -> bool {
        let (logic, multiply) = (self.logic.recip(), self.multiplications.recip());
        2.0 / self.mixed_arithmetic < logic.max(multiply) + logic.min(multiply) / 2.0
    }

    /// Returns the load on each resource in descending order. The first is the kernel's bottleneck.
    pub fn compute_loads(&self, stage: &KernelProfile) -> [ResourceLoad; 6] {
        let counts = &stage.counts;
        let (logic, multiplications) =
            (counts.logic / self.logic, counts.multiplications / self.multiplications);
        let arithmetic = if self.has_two_pipelines() {
            // Additions go to whichever pipeline has spare capacity.
            (counts.logic + counts.additions + counts.multiplications)
                / (self.logic + self.multiplications)
        } else {
            logic + counts.additions / self.logic + multiplications
        };
        let mut loads = [
            ("logic", logic),
            ("multiplications", multiplications),
            ("arithmetic", arithmetic),
            ("local_words", counts.local_words / self.local_words),
            ("device_bytes", counts.device_bytes / self.device_bytes),
            ("scattered_accesses", counts.scattered_accesses / self.scattered_accesses),
        ]
        .map(|(resource, seconds)| ResourceLoad {
            resource,
            nanoseconds_per_hash: 1e9 * seconds * stage.runs_per_hash,
        });
        loads.sort_by(|a, b| b.nanoseconds_per_hash.total_cmp(&a.nanoseconds_per_hash));
        loads
    }
}

#[cfg(test)]
mod tests {
    use codegen::InstructionCounts;

    use super::*;

    const TWO_PIPELINES: Roofline = Roofline {
        logic: 16e9,
        multiplications: 16e9,
        mixed_arithmetic: 30e9,
        local_words: 8e9,
        device_bytes: 3e9,
        scattered_accesses: 0.03e9,
    };
    const ONE_PIPELINE: Roofline =
        Roofline { multiplications: 4e9, mixed_arithmetic: 6.4e9, ..TWO_PIPELINES };

    fn find_bottleneck(
        roofline: Roofline,
        runs_per_hash: f64,
        counts: InstructionCounts,
    ) -> (&'static str, f64) {
        let stage =
            KernelProfile { name: String::new(), nanoseconds_per_hash: 0.0, counts, runs_per_hash };
        let [limit, ..] = roofline.compute_loads(&stage);
        (limit.resource, limit.nanoseconds_per_hash.round())
    }

    #[test]
    fn additions_use_the_pipeline_with_spare_capacity() {
        let few = InstructionCounts { logic: 1600.0, additions: 800.0, ..Default::default() };
        assert_eq!(find_bottleneck(TWO_PIPELINES, 1.0, few), ("logic", 100.0));
        let many = InstructionCounts { additions: 4800.0, ..few };
        assert_eq!(find_bottleneck(TWO_PIPELINES, 1.0, many), ("arithmetic", 200.0));
        let products = InstructionCounts { multiplications: 4800.0, ..few };
        assert_eq!(find_bottleneck(TWO_PIPELINES, 1.0, products), ("multiplications", 300.0));
        assert_eq!(find_bottleneck(ONE_PIPELINE, 1.0, products), ("arithmetic", 1350.0));
    }

    #[test]
    fn memory_bottleneck_scales_with_runs_per_hash() {
        let tables = InstructionCounts { logic: 1600.0, local_words: 1600.0, ..Default::default() };
        assert_eq!(find_bottleneck(TWO_PIPELINES, 0.5, tables), ("local_words", 100.0));
        let lines = InstructionCounts { device_bytes: 3840.0, scattered_accesses: 30.0, ..tables };
        assert_eq!(find_bottleneck(TWO_PIPELINES, 1.0, lines), ("device_bytes", 1280.0));
        let small_reads = InstructionCounts { device_bytes: 480.0, ..lines };
        assert_eq!(
            find_bottleneck(TWO_PIPELINES, 2.0, small_reads),
            ("scattered_accesses", 2000.0)
        );
    }
}
