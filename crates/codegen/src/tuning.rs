//! Resolves the tuning parameters of a stage. No value changes a digest.

use ir::{IrStage, Tuning, TuningContext};

use crate::opencl::supports_tiles;
use crate::tuning_parameters::apply_overrides;
use crate::{KernelDialect, Options};

/// Returns the stage's defaults, overridden by `options.tuning_overrides` and limited to what the device
/// supports. With `has_variable_order`, the stage has no fixed neighbours.
pub fn resolve_tuning(
    stage: &IrStage,
    context: TuningContext,
    has_variable_order: bool,
    options: &Options,
) -> Tuning {
    let mut tuning = (stage.default_tuning)(context);
    if options.dialect == KernelDialect::Portable {
        tuning = derive_portable_defaults(tuning);
    }
    let supports_subgroups = tuning.uses_quad_subgroups;
    apply_overrides(&mut tuning, stage.name, &options.tuning_overrides);
    tuning.uses_quad_subgroups &= supports_subgroups;
    tuning.fuses_next_stage &= !has_variable_order;
    tuning.runs_concurrently &= !has_variable_order;
    if tuning.runs_concurrently {
        // Four warps saturate the tables. More would take issue slots from the other kernels.
        (tuning.group_size, tuning.work_items_per_unit) = (128, 128);
    }
    if context.nvidia_generation < 8 {
        tuning.cached_mib = 0;
    }
    tuning.uses_tensor_cores &= supports_tiles(options.dialect);
    if options.dialect == KernelDialect::Portable {
        tuning.fp64_additions = 0;
        tuning.combines_logic_ops = false;
        (tuning.multiplied_additions, tuning.multiplied_rotations) = (0, 0);
    }
    tuning
}

/// The portable dialect has no subgroups, so a work-item keeps four times the words in registers.
fn derive_portable_defaults(nvidia: Tuning) -> Tuning {
    Tuning {
        uses_quad_subgroups: false,
        load_batch_size: 1,
        max_unrolled_nodes: nvidia.max_unrolled_nodes.min(Tuning::default().max_unrolled_nodes),
        group_size: nvidia.group_size.min(256),
        ..nvidia
    }
}
