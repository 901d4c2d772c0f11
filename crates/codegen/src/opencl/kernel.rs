//! Lays out a kernel's memory, and assembles its source.

use ir::graph::{Graph, Node, NodeId, Op, Variability};

use super::body::BodyEmitter;
use super::dataset::DatasetLayout;
use super::emit_line;
use super::field::FieldEmitter;
use super::kernel_spec::KernelSpec;
use super::scratch::{ScratchLayout, WARP_SIZE};
use super::tables::Tables;
use crate::simplify::{count_uses, merge_uniform_terms};
use crate::{InstructionCounts, Kernel, KernelDialect, Options, logic};

const PORTABLE_LOCAL_BYTES: usize = 32 << 10;

/// Returns the local memory that one work-group may declare.
pub fn get_local_bytes(dialect: KernelDialect) -> usize {
    match dialect {
        KernelDialect::Portable => PORTABLE_LOCAL_BYTES,
        KernelDialect::Nvidia { local_bytes, .. } => local_bytes,
    }
}

/// Returns the definitions that precede every kernel.
pub fn format_prelude(dialect: KernelDialect, group_size: usize) -> String {
    let prelude = match dialect {
        KernelDialect::Portable => include_str!("portable.cl"),
        KernelDialect::Nvidia { .. } => include_str!("nvidia.cl"),
    };
    format!("#define GROUP_SIZE {group_size}\n\n{prelude}\n{}\n", include_str!("common.cl"))
}

/// Runs the passes and emits a kernel. Also returns the nodes that it reads from the job buffer.
pub fn emit_kernel(
    graph: &mut Graph,
    outputs: &[NodeId],
    spec: &KernelSpec,
    options: &Options,
) -> (Kernel, Vec<NodeId>) {
    let tuning = spec.get_tuning();
    merge_uniform_terms(graph, outputs);
    let combines_logic = |(id, node): (NodeId, &Node)| {
        !node.is_64_bit && spec.get_node_tuning(id).combines_logic_ops
    };
    let combines_logic: Vec<bool> = (0..).zip(&graph.nodes).map(combines_logic).collect();
    logic::combine_logic_ops(graph, outputs, |id| combines_logic[id as usize]);
    let uses = count_uses(graph, outputs);
    let live = graph.nodes.iter().zip(&uses).filter(|(_, uses)| **uses > 0).map(|(node, _)| node);
    let ops: Vec<&Op> =
        live.filter(|node| node.variability == Variability::PerLane).map(|node| &node.op).collect();

    let local_bytes = get_local_bytes(options.dialect);
    let tables =
        Tables::new(graph, &ops, options.dialect, local_bytes.min(tuning.max_table_kib << 10));
    let requested_size =
        options.group_size.unwrap_or(tuning.group_size).min(options.max_group_size);
    let dataset = DatasetLayout::new(&ops, spec.dataset_buffer_count, tuning.cached_mib, options);
    let uses_broadcast = ops.iter().any(|op| matches!(op, Op::SubgroupBroadcast { .. }));
    let field = FieldEmitter::new(graph, &ops, options);
    let needs_full_warps = field.tiles.is_used()
        || tuning.uses_quad_subgroups
        || uses_broadcast
        || dataset.uses_row_transfers;
    let requested_size = requested_size.clamp(1, dataset.max_work_group_size(local_bytes));
    let requested_size =
        requested_size.next_multiple_of(if needs_full_warps { WARP_SIZE } else { 1 });
    let free_local_bytes = local_bytes.saturating_sub(tables.local_bytes());
    let scratch = ScratchLayout::new(
        &graph.regions,
        options.dialect,
        tuning.get_subgroup_size(),
        free_local_bytes,
        requested_size,
    );
    let mut body = BodyEmitter::emit(graph, &uses, spec, &tables, &scratch, &dataset, &field);
    let counts = InstructionCounts::from_graph(graph, outputs, |region| scratch.is_local(region));
    let outputs: Vec<_> = outputs.iter().map(|&id| body.format_operand(id)).collect();

    // Work-groups are persistent (they loop over the nonces) if they have memory to set up, or if
    // the host does not know the nonce count.
    let group_local_bytes = tables.local_bytes()
        + scratch.local_bytes()
        + dataset.persistent_local_bytes()
        + field.tiles.count_local_bytes(scratch.work_group_size);
    let is_persistent = group_local_bytes + scratch.device_bytes() > 0 || spec.branch_arm.is_some();
    let mut work_group_count = tuning.work_items_per_unit / scratch.work_group_size;
    if options.dialect != KernelDialect::Portable {
        work_group_count = work_group_count.min(local_bytes / group_local_bytes.max(1));
    }

    let mut source = format_prelude(options.dialect, scratch.work_group_size);
    field.emit_definitions(&mut source);
    tables.emit_constants(&mut source);
    spec.emit_signature(&mut source);
    scratch.emit_setup(&mut source);
    tables.emit_setup(&mut source);
    dataset.emit_setup(&mut source);
    field.tiles.emit_setup(&mut source);
    let is_portable = options.dialect == KernelDialect::Portable;
    if uses_broadcast && is_portable {
        emit_line!(source, "    __local uint asked[GROUP_SIZE];");
    }
    // NVIDIA keeps counters and constants in uniform registers only under convergent control flow.
    let is_convergent = !is_portable || needs_full_warps;
    spec.emit_prologue(&mut source, &ops, is_persistent, is_convergent);
    if scratch.uses_row_transfers() {
        // Memory throughput is higher while the warps of a compute unit all write, or all read.
        emit_line!(source, "        barrier(CLK_LOCAL_MEM_FENCE);");
    }
    source.push_str(&body.source);
    spec.emit_epilogue(&mut source, &outputs);

    let kernel = Kernel {
        name: spec.name.clone(),
        source,
        group_size: scratch.work_group_size,
        nonces_per_group: scratch.work_group_size / tuning.get_subgroup_size(),
        groups_per_unit: is_persistent.then_some(work_group_count.max(1)),
        scratch_bytes: scratch.device_bytes() as u64,
        passes: spec.pass_count,
        runs_concurrently: tuning.runs_concurrently,
        is_approximate: field.is_approximate,
        keeps_scratch: spec.keeps_scratch,
        stages: spec.stages.iter().map(|&(stage, _)| stage).collect(),
        counts: counts.scale(tuning.get_subgroup_size() * spec.pass_count as usize),
        arm_counter_index: spec.branch_arm.map(|arm| 1 + arm),
    };
    (kernel, body.job_values)
}
