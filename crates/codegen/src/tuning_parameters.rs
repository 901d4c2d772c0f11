//! The tuning parameters of a stage by key, for the tuner and the tuning file.

use std::collections::BTreeMap;

use ir::Tuning;

/// One tuning parameter of a stage. No value changes a digest.
#[derive(Debug)]
pub struct TuningParameter {
    /// Its key in the tuning file, which is a stored format.
    pub name: &'static str,
    /// The allowed values. For many stages, all of them give the same kernel.
    pub values: &'static [u32],
    pub(crate) get: fn(&Tuning) -> u32,
    set: fn(&mut Tuning, u32),
}

/// Overrides of the default values, by stage name and then by parameter key. A key or value that
/// [`TUNING_PARAMETERS`] does not list is ignored.
pub type TuningOverrides = BTreeMap<String, BTreeMap<String, u32>>;

macro_rules! tuning_parameters {
    ($($key:literal => $field:ident: $values:expr,)*) => {
        &[$(TuningParameter {
            name: $key,
            values: &$values,
            get: |tuning| tuning.$field as u32,
            set: |tuning, value| tuning.$field = FromU32::from_u32(value),
        },)*]
    };
}

/// Every tuning parameter, in search order.
pub const TUNING_PARAMETERS: &[TuningParameter] = tuning_parameters! {
    "teams" => uses_quad_subgroups: [0, 1],
    "group_size" => group_size: [32, 64, 128, 256, 384, 512, 768, 1024],
    "items_per_unit" => work_items_per_unit: [128, 256, 384, 512, 768, 1024, 1536, 2048],
    "table_kib" => max_table_kib: [0, 32, 64, 128, 192],
    "reads_at_once" => load_batch_size: [1, 2, 4, 8, 16],
    "cached_mib" => cached_mib: [0, 4, 16, 24, 32],
    "unroll_nodes" => max_unrolled_nodes: [0, 600, 1500, 3000],
    "separate_last_round" => peels_last_round: [0, 1],
    "gather_logic" => combines_logic_ops: [0, 1],
    "multiplied_additions" => multiplied_additions: [0, 8, 16],
    "multiplied_rotations" => multiplied_rotations: [0, 1, 2, 4],
    "fp64_additions" => fp64_additions: [0, 8, 16],
    "tensor_cores" => uses_tensor_cores: [0, 1],
    "leaves_room" => runs_concurrently: [0, 1],
    "fuse" => fuses_next_stage: [0, 1],
};

trait FromU32 {
    fn from_u32(value: u32) -> Self;
}

impl FromU32 for bool {
    fn from_u32(value: u32) -> Self {
        value != 0
    }
}

impl FromU32 for usize {
    fn from_u32(value: u32) -> Self {
        value as usize
    }
}

/// Applies the overrides of `stage` to `tuning`.
pub(crate) fn apply_overrides(tuning: &mut Tuning, stage: &str, overrides: &TuningOverrides) {
    for parameter in TUNING_PARAMETERS {
        let override_value = overrides.get(stage).and_then(|values| values.get(parameter.name));
        if let Some(&value) = override_value.filter(|value| parameter.values.contains(value)) {
            (parameter.set)(tuning, value);
        }
    }
}

/// A stage of a kernel, with its resolved tuning.
#[derive(Clone, Copy, Debug)]
pub struct TunedStage {
    /// Its name in [`TuningOverrides`]. A chain may have two stages of one name, which share their overrides.
    pub name: &'static str,
    pub(crate) tuning: Tuning,
}

impl TunedStage {
    /// Returns the value of `parameter`.
    pub fn value(&self, parameter: &TuningParameter) -> u32 {
        (parameter.get)(&self.tuning)
    }
}
