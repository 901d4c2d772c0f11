//! Assembles the kernels of a launch from their templates.

use std::fmt::Display;

use adit_core::{TemplateInstance, TemplateKernel, TemplateTarget};

use super::product::ProductKernel;
use super::workspace::WorkspaceLayout;
use crate::attempt::{TRANSCRIPT_ROTATION, TRANSCRIPT_WORDS};
use crate::matrix::{A_FILL, B_FILL, COUNTER_ENTRY_COUNT};
use crate::noise::{Operand, Seed};
use crate::parameters::Parameters;

/// The size of one matrix's entry in the job buffer.
pub(super) const JOB_ENTRY_BYTES: usize = size_of::<Seed>() + COUNTER_ENTRY_COUNT;
/// The memory for matrices A with and without tensor cores. Each lasts the fastest such GPU for
/// about one launch of 20 ms.
const MATRIX_BUDGET_BYTES: [u64; 2] = [512 << 20, 128 << 20];
/// The minimum size of a band of A. Smaller bands would reread B too often.
const MIN_BAND_MIB: usize = 4;
/// The work-group size and count of the kernels other than the product.
const GROUP_SIZE: usize = 256;
const GROUPS_PER_UNIT: usize = 8;

/// Creates the kernels that add the noise, multiply, and hash the transcripts.
pub(super) fn instantiate_kernels(
    parameters: &Parameters,
    target: &TemplateTarget,
) -> TemplateInstance {
    let product = ProductKernel::select(target);
    let budget_bytes = MATRIX_BUDGET_BYTES[usize::from(target.nvidia_generation < 7)];
    let layout = WorkspaceLayout::new(parameters, &product, target, budget_bytes);
    let band_bytes = target.tuning.cached_mib.max(MIN_BAND_MIB) << 20;
    let band_blocks = band_bytes.div_ceil(product.block_rows * parameters.k as usize);
    let mut common = format_definitions(parameters, target);
    common.extend(layout.definitions.iter().map(|(name, value)| format_definition(name, value)));

    let create_kernel = |name, sources: &[&str]| TemplateKernel {
        name,
        source: format!(
            "{common}{}\n{}\n{}",
            format_definition("BAND_BLOCKS", &band_blocks),
            include_str!("common.cl"),
            sources.join("\n")
        ),
        group_size: GROUP_SIZE.min(target.max_group_size),
        nonces_per_group: 1,
        groups_per_unit: GROUPS_PER_UNIT,
    };
    let mut kernels = vec![
        create_kernel("pearl_index_pairs", &[include_str!("index_pairs.cl")]),
        create_kernel("pearl_noise", &[product.layout_source, include_str!("noise.cl")]),
        TemplateKernel {
            group_size: product.group_size,
            nonces_per_group: product.group_size,
            groups_per_unit: product.groups_per_unit,
            ..create_kernel("pearl_product", &[&product.source])
        },
    ];
    if layout.has_split_tiles {
        kernels.push(create_kernel("pearl_combine", &[include_str!("combine.cl")]));
    }
    TemplateInstance { kernels, workspace: layout.workspace }
}

fn format_definition(name: &str, value: &dyn Display) -> String {
    format!("#define {name} {value}\n")
}

/// Returns the macros for `parameters` and for the algorithm's constants.
fn format_definitions(parameters: &Parameters, target: &TemplateTarget) -> String {
    let format_list =
        |words: &[u32]| Vec::from_iter(words.iter().map(|it| format!("{it}u"))).join(", ");
    let format_label = |operand: Operand| {
        let label = u64::from_le_bytes(operand.get_label());
        format_list(&[label as u32, (label >> 32) as u32])
    };
    // The swizzle that undoes the shifts of `record_step`.
    let shift_count = parameters.get_step_count() as usize % TRANSCRIPT_WORDS;
    let format_component =
        |i| format!("{:x}", (i + TRANSCRIPT_WORDS - shift_count) % TRANSCRIPT_WORDS);
    let transcript_order = String::from_iter((0..TRANSCRIPT_WORDS).map(format_component));
    let (tile_rows, tile_columns) = parameters.get_tile_shape();
    let definitions: &[(&str, &dyn Display)] = &[
        ("NVIDIA_GENERATION", &target.nvidia_generation),
        ("USES_EXTENSIONS", &u8::from(target.uses_extensions)),
        ("OUTPUTS_DIGEST", &u8::from(target.outputs_digest)),
        ("JOB_ENTRY_WORDS", &(JOB_ENTRY_BYTES / 4)),
        ("TRANSCRIPT_ROTATION", &TRANSCRIPT_ROTATION),
        ("TRANSCRIPT_ORDER", &format!("s{transcript_order}")),
        ("A_LABEL", &format_label(Operand::A)),
        ("B_LABEL", &format_label(Operand::B)),
        ("A_FILL", &A_FILL),
        ("B_FILL", &B_FILL),
        ("RANK", &parameters.rank),
        ("TILE_ROWS", &tile_rows),
        ("TILE_COLUMNS", &tile_columns),
        ("ROW_TILES", &parameters.get_row_tile_count()),
        ("COLUMN_TILES", &parameters.get_column_tile_count()),
        ("ROW_PATTERN", &format_list(parameters.row_pattern.list_progressions().as_flattened())),
        (
            "COLUMN_PATTERN",
            &format_list(parameters.column_pattern.list_progressions().as_flattened()),
        ),
    ];
    definitions.iter().map(|(name, value)| format_definition(name, value)).collect()
}
