//! The tuning parameters of a stage.

/// How a stage is turned into a kernel. No value changes a digest.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Loops are unrolled while their body has at most this many IR nodes.
    pub max_unrolled_nodes: usize,
    /// Whether the last round of each loop is peeled.
    pub peels_last_round: bool,
    /// Whether the next stage runs in the same kernel.
    pub fuses_next_stage: bool,
    /// The maximum local memory for tables that have a copy for each bank.
    pub max_table_kib: usize,
    /// Whether a subgroup of four work-items computes each hash, with one element of a quad each.
    pub uses_quad_subgroups: bool,
    /// How many rounds of `repeat_with_loads` issue their loads together.
    pub load_batch_size: usize,
    /// Of sixteen 32-bit additions, how many are emitted as a multiply-add.
    pub multiplied_additions: usize,
    /// Of sixteen 32-bit rotations, how many are emitted as a wide product.
    pub multiplied_rotations: usize,
    /// Of sixteen additions of unreduced field limbs, how many run on the FP64 unit.
    pub fp64_additions: usize,
    /// Whether constant matrices over a field are multiplied on the tensor cores.
    pub uses_tensor_cores: bool,
    /// Whether `codegen`, and not the driver, selects the three-input logic instructions.
    pub combines_logic_ops: bool,
    /// The work-group size, if local memory allows it.
    pub group_size: usize,
    /// For persistent work-groups: the number of work-items on each compute unit.
    pub work_items_per_unit: usize,
    /// How much of the start of a dataset is kept in the cache, by evicting the rest first.
    pub cached_mib: usize,
    /// Whether it runs as one small work-group on each compute unit, concurrently with the kernels
    /// of another command queue.
    pub runs_concurrently: bool,
    /// The number of command queues. With two, the launches of one overlap those of the other.
    pub queues: u32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            max_unrolled_nodes: 600,
            peels_last_round: false,
            fuses_next_stage: false,
            max_table_kib: 192,
            uses_quad_subgroups: false,
            load_batch_size: 1,
            multiplied_additions: 0,
            multiplied_rotations: 0,
            fp64_additions: 0,
            uses_tensor_cores: false,
            combines_logic_ops: false,
            group_size: 128,
            work_items_per_unit: 1024,
            cached_mib: 0,
            runs_concurrently: false,
            queues: 1,
        }
    }
}

impl Tuning {
    /// Returns the number of work-items that compute one hash.
    pub fn get_subgroup_size(&self) -> usize {
        if self.uses_quad_subgroups { 4 } else { 1 }
    }
}
