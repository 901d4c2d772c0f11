//! pearlhash's kernel templates against the CPU, with models in place of the matrix instructions.

use std::sync::Arc;

use adit_core::{Context, Level};
use codegen::{KernelDialect, Output};

use super::setup::DeviceSetup;
use super::test_support::find_device;
use super::{DeviceType, Dialect};
use crate::nonce_search::NonceSearch;

/// Each file of PTX, with its model.
const MODELS: [(&str, &str); 2] = [
    (include_str!("../../../../algorithms/pearl/src/gpu/mma_ptx.cl"), include_str!("mma.cl")),
    (include_str!("../../../../algorithms/pearl/src/gpu/wgmma_ptx.cl"), include_str!("wgmma.cl")),
];
const GROUP_COUNT: u64 = 2;

/// Returns `source` with the models, for a driver whose kernels can use the host memory at `arena`.
/// Loops stay rolled, since PoCL takes minutes to compile unrolled barriers.
fn insert_models(source: &str, arena: *mut u8, macros: &[&str]) -> String {
    let replacements = [
        ("asm volatile(", "IGNORE("),
        ("asm(", "IGNORE("),
        ("_Pragma(\"unroll\")", "_Pragma(\"unroll 1\")"),
        ("#pragma unroll 4", "#pragma unroll 1"),
    ];
    let source = (MODELS.iter().chain(&replacements))
        .fold(source.to_owned(), |text, (original, replacement)| {
            text.replace(original, replacement)
        });
    let macros = String::from_iter(macros.iter().map(|name| format!("#define {name}\n")));
    let models = concat!(include_str!("subgroup.cl"), include_str!("fragments.cl"));
    format!("#define IGNORE(...)\n#define ARENA {arena:p}ul\n{macros}{models}{source}")
}

/// Searches with the kernels for a compute `capability`, which must contain `instruction`. `macros`
/// are those that the modelled device's compiler defines.
fn assert_solutions(capability: Option<(u64, u64)>, macros: &[&str], instruction: &str) {
    let Some(mut device) = find_device() else { return };
    if device.info.limits.kind != DeviceType::Cpu {
        return;
    }
    device.info.limits.compute_units = GROUP_COUNT;
    device.info.nvidia_capability = capability;
    device.settings.dialect = capability.map(|_| Dialect::Nvidia);
    // Neither dimension is a whole number of blocks, and the 17 steps wrap the transcript.
    let mut algorithm = registry::find_algorithm("pearlhash").unwrap();
    for (key, value) in [("m", "200"), ("n", "272"), ("k", "2176")] {
        algorithm = algorithm.with_parameter(key, value).unwrap();
    }
    let setup = DeviceSetup::new(&device, algorithm, Output::Solutions);
    let mut plan = setup.create_first_plan().unwrap();
    assert!(plan.program.kernels.iter().any(|kernel| kernel.source.contains(instruction)));
    let arena = vec![0u8; (GROUP_COUNT as usize + 1) << 18].leak().as_mut_ptr();
    let arena = arena.wrapping_add(arena.align_offset(64));
    // The first kernel is the same for all, and PoCL caches it.
    for kernel in &mut plan.program.kernels[usize::from(capability.is_none())..] {
        kernel.source = insert_models(&kernel.source, arena, macros);
    }
    plan.options.dialect = KernelDialect::Portable;
    let launcher = &mut setup.try_plan(&Arc::new(plan)).unwrap()[0];

    let mut hasher = algorithm.solver().create_cpu_hasher(Level::SCALAR, 0).unwrap();
    // A matrix has 425 nonces. The ranges cross into the next, change the job, and end the nonces.
    for (fill, first_nonce, nonce_count) in [(1, 3 * 425 - 10, 440), (2, u32::MAX - 29, 30)] {
        let header = &vec![fill; algorithm.info().header.typical_bytes];
        let (context, threshold, mut expected) = (&Context::default(), 1 << 31, Vec::new());
        hasher.search_nonces(header, first_nonce, nonce_count, threshold, &mut expected).unwrap();
        let search = NonceSearch { header, context, first_nonce, nonce_count, threshold };
        let mut solutions = launcher.search_nonces(search).unwrap();
        solutions.sort_unstable();
        assert!(!expected.is_empty());
        assert_eq!(solutions, expected);
    }
}

#[test]
fn dot_product_kernel_matches_the_cpu() {
    assert_solutions(None, &[], "DOT4");
}

#[test]
fn mma_kernel_matches_the_cpu() {
    assert_solutions(Some((8, 9)), &[], "m16n8k32");
}

#[test]
fn wgmma_kernel_matches_the_cpu() {
    assert_solutions(Some((9, 0)), &[], "m64n256k32");
}

#[test]
fn amd_wmma_kernels_match_the_cpu() {
    assert_solutions(None, &["__GFX11__"], "iu8_w32(");
    assert_solutions(None, &["__GFX12__"], "iu8_w32_gfx12(");
}

#[test]
fn intel_matrix_kernels_match_the_cpu() {
    let extensions = [
        "cl_intel_subgroup_matrix_multiply_accumulate",
        "cl_intel_subgroup_split_matrix_multiply_accumulate",
    ];
    assert_solutions(None, &extensions[..1], "matrix_mad_k32");
    assert_solutions(None, &extensions, "matrix_mad_k32");
}
