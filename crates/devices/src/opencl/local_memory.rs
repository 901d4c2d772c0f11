//! Keeps the local memory that a kernel declares below the device's limit.

use adit_core::GpuSolver;
use codegen::{KernelDialect, Options};

use super::generation::generate_program;

/// Local memory left to the driver's compiler, which adds variables of its own to a kernel's
/// (NVIDIA's up to 4 bytes) and pads them to its alignment. Below 1 KiB, so that a dialect's name
/// still gives the chip's capacity.
const RESERVED_BYTES: usize = 256;
/// The maximum that a kernel in the portable dialect declares.
const MAX_PORTABLE_BYTES: usize = 32 << 10;

/// Returns the NVIDIA dialect for a chip on which a work-group can have `capacity_bytes`.
pub(super) const fn create_nvidia_dialect(capacity_bytes: usize, generation: u64) -> KernelDialect {
    KernelDialect::Nvidia { local_bytes: capacity_bytes.saturating_sub(RESERVED_BYTES), generation }
}

/// Selects plain lookup tables if the portable dialect's replicated ones, which take all of
/// `MAX_PORTABLE_BYTES`, would leave less than `RESERVED_BYTES` of `local_bytes`.
pub(super) fn limit_portable_tables(
    local_bytes: usize,
    gpu: &dyn GpuSolver,
    options: &mut Options,
) {
    if options.dialect == KernelDialect::Portable
        && local_bytes < MAX_PORTABLE_BYTES + RESERVED_BYTES
    {
        for stage in generate_program(gpu, options).kernels.iter().flat_map(|kernel| &kernel.stages)
        {
            options
                .tuning_overrides
                .entry(stage.name.into())
                .or_default()
                .insert("table_kib".into(), 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use adit_core::Algorithm;
    use codegen::Kernel;

    use super::*;
    use crate::opencl::device_info::H100_DIALECT;
    use crate::opencl::dialect::get_dialect_name;
    use crate::opencl::generation::generate_dag_program;
    use crate::opencl::test_support::{create_device_info, create_options, list_gpu_algorithms};

    /// Sums the `__local TYPE NAME[LENGTH];` declarations in the source.
    fn count_declared_bytes(kernel: &Kernel) -> usize {
        let parse_factor = |factor: &str| -> usize {
            let prefix = format!("#define {factor} ");
            let definition = kernel.source.lines().find_map(|line| line.strip_prefix(&prefix));
            definition.unwrap_or(factor).parse().unwrap()
        };
        let parse_declaration = |line| {
            let declaration = str::trim(line).strip_prefix("__local ")?.strip_suffix("];")?;
            let element_bytes = match declaration.split(' ').next()? {
                "uint" => 4,
                "ulong" => 8,
                "uint4" => 16,
                "uint8" => 32,
                other => panic!("unknown element type {other}"),
            };
            let length: usize =
                declaration.split_once('[')?.1.split(" * ").map(parse_factor).product();
            Some(element_bytes * length)
        };
        kernel.source.lines().filter_map(parse_declaration).sum()
    }

    fn generate_kernels(algorithm: Algorithm, options: &Options) -> Vec<Kernel> {
        let programs = [generate_program(algorithm.require_gpu().unwrap(), options)]
            .into_iter()
            .chain(generate_dag_program(algorithm, options));
        programs.flat_map(|program| program.kernels).collect()
    }

    /// Returns algorithms that together contain every kernel that uses local memory. Most share
    /// their kernels, and generating all of them for each device would take a minute.
    fn select_covering_algorithms() -> Vec<Algorithm> {
        let options = create_options(H100_DIALECT);
        let mut programs = Vec::from_iter(
            list_gpu_algorithms()
                .map(|algorithm| (algorithm, generate_kernels(algorithm, &options))),
        );
        programs.sort_by_key(|(_, kernels)| kernels.len());
        let mut covered = HashSet::new();
        programs.retain(|(_, kernels)| {
            let previous_count = covered.len();
            let keys =
                kernels.iter().map(|kernel| (kernel.name.clone(), count_declared_bytes(kernel)));
            covered.extend(keys.filter(|&(_, bytes)| bytes > 0));
            covered.len() > previous_count
        });
        programs.into_iter().map(|(algorithm, _)| algorithm).collect()
    }

    #[test]
    fn every_kernel_leaves_the_reserve_on_every_gpu_generation() {
        let algorithms = select_covering_algorithms();
        for (device, capability, reported_kib, capacity_kib) in [
            ("Pascal", Some((6, 1)), 48, 48),
            ("Volta", Some((7, 0)), 48, 96),
            ("Turing", Some((7, 5)), 48, 64),
            ("A100", Some((8, 0)), 48, 163),
            ("Ampere and Ada", Some((8, 6)), 48, 99),
            ("Hopper", Some((9, 0)), 48, 227),
            ("B200", Some((10, 0)), 48, 227),
            ("Blackwell", Some((12, 0)), 48, 99),
            ("AMD with 32 KiB", None, 32, 32),
            ("AMD and Intel with 64 KiB", None, 64, 64),
        ] {
            let device_info = create_device_info(capability, reported_kib << 10);
            let kernel_dialect = capability
                .map_or(KernelDialect::Portable, |_| device_info.list_nvidia_dialects()[0]);
            let mut max_bytes = 0;
            for &algorithm in &algorithms {
                let mut options = create_options(kernel_dialect);
                limit_portable_tables(
                    device_info.local_bytes,
                    algorithm.require_gpu().unwrap(),
                    &mut options,
                );
                for kernel in generate_kernels(algorithm, &options) {
                    let (name, bytes) = (&kernel.name, count_declared_bytes(&kernel));
                    let fits = bytes + RESERVED_BYTES <= capacity_kib << 10;
                    assert!(fits, "{device}: {name} of {algorithm} declares {bytes} bytes");
                    max_bytes = max_bytes.max(bytes);
                }
            }
            assert!(max_bytes >= capacity_kib << 9, "{device}: at most {max_bytes} bytes are used");
        }
    }

    #[test]
    fn tuning_file_keys_name_the_capacity() {
        let dialects = create_device_info(Some((8, 9)), 48 << 10).list_nvidia_dialects();
        let names = Vec::from_iter(dialects.into_iter().map(get_dialect_name));
        assert_eq!(names, ["nvidia, 99 KiB", "nvidia, 48 KiB"]);
    }
}
