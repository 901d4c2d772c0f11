use std::collections::HashSet;

use codegen::{KernelDialect, Output};

use super::*;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

fn create_gpu_limits(compute_units: u64, memory_bytes: u64) -> DeviceLimits {
    let max_buffer_bytes = memory_bytes / 4;
    DeviceLimits {
        kind: DeviceType::Gpu,
        compute_units,
        memory_bytes,
        max_buffer_bytes,
        max_group_size: 1024,
    }
}

/// A program's kernels, and whether it reads a dataset.
struct MockProgram(Vec<Kernel>, bool);

impl ProgramRequirements for MockProgram {
    fn kernels(&self) -> &[Kernel] {
        &self.0
    }

    fn state_bytes(&self) -> u64 {
        128
    }

    fn reads_dataset(&self) -> bool {
        self.1
    }
}

fn create_options(limits: &DeviceLimits) -> Options {
    Options {
        dialect: KernelDialect::Portable,
        uses_extensions: true,
        output: Output::Solutions,
        group_size: None,
        max_group_size: limits.max_group_size,
        height: 0,
        buffer_bytes: limits.max_buffer_bytes,
        lookup_gap: 1,
        tuning_overrides: Default::default(),
    }
}

fn create_kernel(options: &Options, groups_per_unit: Option<usize>, lane_bytes: u64) -> Kernel {
    let group_size = options.group_size.unwrap_or(128).min(options.max_group_size);
    Kernel {
        passes: 1,
        runs_concurrently: false,
        is_approximate: false,
        stages: Vec::new(),
        counts: Default::default(),
        arm_counter_index: None,
        keeps_scratch: false,
        name: String::new(),
        source: String::new(),
        group_size,
        nonces_per_group: group_size,
        groups_per_unit,
        scratch_bytes: lane_bytes * group_size as u64,
    }
}

/// Plans a kernel without scratch, then one with `lane_bytes` of scratch, which the lookup gap
/// divides if `has_lookup_gap`.
fn plan_two_kernels(
    limits: DeviceLimits,
    overrides: SizeOverrides,
    lane_bytes: u64,
    has_lookup_gap: bool,
) -> Result<Plan<MockProgram>, DeviceError> {
    create_plan(
        &limits,
        get_memory_budget(&limits),
        &overrides,
        create_options(&limits),
        |options| {
            let gap = if has_lookup_gap { options.lookup_gap.into() } else { 1 };
            let scratch_kernel = create_kernel(options, Some(4), lane_bytes.div_ceil(gap));
            MockProgram(vec![create_kernel(options, None, 0), scratch_kernel], false)
        },
    )
}

fn plan_without_overrides(
    limits: DeviceLimits,
    lane_bytes: u64,
    has_lookup_gap: bool,
) -> Plan<MockProgram> {
    plan_two_kernels(limits, SizeOverrides::default(), lane_bytes, has_lookup_gap).unwrap()
}

/// Returns the count and size of the work-groups that hold scratch, and the lookup gap.
fn get_geometry(plan: &Plan<MockProgram>) -> (u64, usize, u32) {
    (
        plan.layout.grids[1].get_concurrent_group_count(),
        plan.program.0[1].group_size,
        plan.options.lookup_gap,
    )
}

#[test]
fn sufficient_memory_gives_the_requested_group_count() {
    let plan = plan_without_overrides(create_gpu_limits(132, 80 * GIB), 128 << 10, true);
    assert_eq!(get_geometry(&plan), (4 * 132, 128, 1));
    assert_eq!(plan.layout.wave, 4 * 132 * 128);
    assert_eq!(plan.layout.grids[0].group_count, None);
    assert_eq!(plan.layout.fixed_nonce_count, None);
    assert!(plan.warnings.is_empty());
}

#[test]
fn two_queues_overlap_at_the_first_low_occupancy_kernels() {
    let find_overlapped_kernels = |queue_count, overlap_flags: [bool; 5], reads_dataset| {
        let (limits, overrides) = (
            create_gpu_limits(8, 8 * GIB),
            SizeOverrides { queue_count: Some(queue_count), ..SizeOverrides::default() },
        );
        let plan = create_plan(&limits, 4 * GIB, &overrides, create_options(&limits), |options| {
            let kernel =
                |runs_concurrently| Kernel { runs_concurrently, ..create_kernel(options, None, 0) };
            MockProgram(overlap_flags.map(kernel).into(), reads_dataset)
        });
        plan.unwrap().find_overlapped_kernels()
    };
    let overlap_flags = [false, true, true, false, true];
    assert_eq!(find_overlapped_kernels(2, overlap_flags, false), Some(1..3));
    assert_eq!(
        [1, 3].map(|queue_count| find_overlapped_kernels(queue_count, overlap_flags, false)),
        [None, None]
    );
    assert_eq!(
        [
            find_overlapped_kernels(2, overlap_flags, true),
            find_overlapped_kernels(2, [false; 5], false)
        ],
        [None, None]
    );
}

#[test]
fn small_memory_shortage_reduces_group_count_across_buffers() {
    let plan = plan_without_overrides(create_gpu_limits(32, 2 * GIB), 128 << 10, true);
    assert_eq!(get_geometry(&plan), (96, 128, 1));
    assert_eq!(plan.layout.scratch_bytes, [512 * MIB, 512 * MIB, 512 * MIB, 0]);
}

#[test]
fn low_occupancy_raises_lookup_gap_then_reduces_group_size() {
    assert_eq!(
        get_geometry(&plan_without_overrides(create_gpu_limits(32, 2 * GIB), 512 << 10, true)),
        (96, 128, 4)
    );
    assert_eq!(
        get_geometry(&plan_without_overrides(create_gpu_limits(32, 2 * GIB), 128 * MIB, true)),
        (3, 32, 8)
    );
    assert_eq!(
        get_geometry(&plan_without_overrides(create_gpu_limits(16, 2 * GIB), 2 * MIB, false)),
        (16, 32, 1)
    );
}

#[test]
fn cpu_runs_one_group_per_core_without_lookup_gap() {
    let cpu = DeviceLimits { kind: DeviceType::Cpu, ..create_gpu_limits(2, 64 * GIB) };
    assert_eq!(get_geometry(&plan_without_overrides(cpu, 128 << 10, true)), (2, 128, 1));
    assert_eq!(get_geometry(&plan_without_overrides(cpu, 128 * MIB, true)), (2, 4, 1));
}

/// Plans three kernels that share `lane_bytes` of persistent scratch, and one without scratch.
fn plan_persistent_kernels(
    limits: DeviceLimits,
    overrides: SizeOverrides,
    lane_bytes: u64,
) -> Plan<MockProgram> {
    let generate = |options: &Options| {
        let create_persistent_kernel = |per_unit| Kernel {
            keeps_scratch: true,
            ..create_kernel(options, Some(per_unit), lane_bytes)
        };
        MockProgram(
            vec![
                create_persistent_kernel(16),
                create_persistent_kernel(8),
                create_persistent_kernel(16),
                create_kernel(options, None, 0),
            ],
            false,
        )
    };
    create_plan(&limits, get_memory_budget(&limits), &overrides, create_options(&limits), generate)
        .unwrap()
}

#[test]
fn persistent_scratch_kernels_share_one_grid_and_hash_one_wave() {
    for limits in [create_gpu_limits(20, 2 * GIB), create_gpu_limits(132, 80 * GIB)] {
        for (overrides, lane_bytes) in
            [(SizeOverrides::default(), MIB / 4), (EXCESSIVE_OVERRIDES, 2 * MIB)]
        {
            let Plan { layout, program, .. } =
                plan_persistent_kernels(limits, overrides, lane_bytes);
            let grids =
                layout.grids[..3].iter().map(|grid| (grid.group_count, grid.groups_per_buffer));
            assert_eq!(grids.collect::<HashSet<_>>().len(), 1);
            let wave =
                layout.grids[0].get_concurrent_group_count() * program.0[0].nonces_per_group as u64;
            assert_eq!([layout.wave, layout.max_nonce_count].map(u64::from), [wave; 2]);
        }
    }
}

#[test]
fn memory_bound_plan_balances_compute_units_and_fills_memory() {
    let plan_geometry = |limits, lane_bytes| {
        get_geometry(&plan_persistent_kernels(limits, SizeOverrides::default(), lane_bytes))
    };
    assert_eq!(plan_geometry(create_gpu_limits(132, 80 * GIB), 2 * MIB), (2 * 132, 128, 1));
    assert_eq!(plan_geometry(create_gpu_limits(132, 80 * GIB), 3 * MIB), (3 * 132, 64, 1));
    assert_eq!(plan_geometry(create_gpu_limits(16, 2 * GIB), 2 * MIB), (3 * 16, 16, 1));
    assert_eq!(plan_geometry(create_gpu_limits(32, 2 * GIB), 4 * MIB), (32, 8, 1));
    assert_eq!(
        plan_geometry(
            DeviceLimits { kind: DeviceType::Cpu, ..create_gpu_limits(2, 64 * GIB) },
            2 * MIB
        ),
        (2, 8, 1)
    );
}

#[test]
fn plan_reserves_memory_for_the_dataset() {
    let limits = create_gpu_limits(32, 2 * GIB);
    let generate =
        |options: &Options| MockProgram(vec![create_kernel(options, Some(4), MIB)], true);
    let usable_bytes = get_memory_budget(&limits);
    let plan =
        create_plan(&limits, usable_bytes, &EXCESSIVE_OVERRIDES, create_options(&limits), generate)
            .unwrap();
    assert!(plan.get_total_bytes() + limits.max_buffer_bytes <= usable_bytes);
}

#[test]
fn scratch_above_the_max_buffer_size_is_rejected() {
    let result =
        plan_two_kernels(create_gpu_limits(8, 2 * GIB), SizeOverrides::default(), GIB, false);
    assert!(
        matches!(result, Err(DeviceError::TooLittleMemory { usable: usable_bytes, .. }) if usable_bytes == GIB / 2)
    );
}

#[test]
fn overrides_that_fit_apply_without_warnings() {
    let overrides = SizeOverrides {
        nonce_count: Some(12_345),
        group_size: Some(64),
        concurrency: Some(8192),
        lookup_gap: Some(2),
        queue_count: Some(2),
    };
    let plan =
        plan_two_kernels(create_gpu_limits(32, 2 * GIB), overrides, 128 << 10, true).unwrap();
    assert_eq!(get_geometry(&plan), (128, 64, 2));
    assert_eq!((plan.layout.fixed_nonce_count, plan.queue_count), (Some(12_345), 2));
    assert!(plan.warnings.is_empty(), "{:?}", plan.warnings);
}

const EXCESSIVE_OVERRIDES: SizeOverrides = SizeOverrides {
    nonce_count: Some(u64::MAX),
    group_size: Some(4096),
    concurrency: Some(u32::MAX as u64),
    lookup_gap: Some(1),
    queue_count: Some(1000),
};

#[test]
fn each_excessive_override_is_reduced_with_a_warning() {
    let plan =
        plan_two_kernels(create_gpu_limits(8, 2 * GIB), EXCESSIVE_OVERRIDES, GIB, true).unwrap();
    let settings: Vec<_> =
        plan.warnings.iter().map(|warning| warning.split(' ').next().unwrap()).collect();
    assert_eq!(
        settings,
        ["intensity", "worksize", "thread-concurrency", "lookup-gap", "gpu-threads"]
    );
}

#[test]
fn no_plan_exceeds_a_limit() {
    for limits in [
        create_gpu_limits(1, 128 * MIB),
        create_gpu_limits(20, 2 * GIB),
        create_gpu_limits(132, 80 * GIB),
    ] {
        for overrides in [SizeOverrides::default(), EXCESSIVE_OVERRIDES] {
            for lane_bytes in (7..=31).map(|power| 1 << power).chain([0, 96_000]) {
                let plan = plan_two_kernels(limits, overrides, lane_bytes, true).unwrap();
                assert!(plan.get_total_bytes() <= get_memory_budget(&limits));
                let Plan { layout, program, .. } = plan;
                let mut buffers = layout.scratch_bytes.into_iter().chain([layout.state_bytes]);
                assert!(buffers.all(|bytes| bytes <= limits.max_buffer_bytes));
                assert!(0 < layout.wave && layout.wave <= layout.max_nonce_count);
                assert!(layout.max_nonce_count <= MAX_NONCES);
                assert!(layout.state_bytes >= u64::from(layout.max_nonce_count) * 128);

                let (grid, kernel) = (layout.grids[1], &program.0[1]);
                assert!(kernel.group_size <= limits.max_group_size);
                let per_buffer = u64::from(grid.groups_per_buffer);
                for group in 0..grid.get_concurrent_group_count() {
                    let end = (group % per_buffer + 1) * kernel.scratch_bytes;
                    assert!(end <= layout.scratch_bytes[(group / per_buffer) as usize]);
                }
            }
        }
    }
}
