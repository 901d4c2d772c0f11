//! Selects the kernel that multiplies the matrices, and its block size.

use adit_core::TemplateTarget;

/// Turing's local memory. Volta has the same major compute capability, more local memory, and no
/// INT8 tensor cores.
const TURING_LOCAL_BYTES: usize = 64 << 10;
const WGMMA_COLUMNS: usize = 256;
const WGMMA_STAGE_COUNT: usize = 4;
/// Room for the barriers, and for aligning the stages to 1 KiB.
const WGMMA_EXTRA_BYTES: usize = 1024 + 16 * WGMMA_STAGE_COUNT;
/// The number of sums that a work-item accumulates: one subtile.
const SUM_COUNT: usize = 128;

/// Leaves the choice between two files to the preprocessor, since only the device's compiler knows
/// its matrix instructions.
macro_rules! select_by_instructions {
    ($with_fragments:literal, $without:literal) => {
        concat!(
            include_str!("fragment_instructions.cl"),
            "\n#ifdef HAS_FRAGMENTS\n",
            include_str!($with_fragments),
            "#else\n",
            include_str!($without),
            "#endif\n"
        )
    };
}

const PORTABLE_LAYOUT_SOURCE: &str = select_by_instructions!("fragment_layout.cl", "dot_layout.cl");
const PORTABLE_SOURCE: &str = select_by_instructions!("fragment_product.cl", "dot_product.cl");
const MMA_SOURCE: &str = concat!(include_str!("mma_ptx.cl"), "\n", include_str!("mma_product.cl"));

/// One implementation of the product.
pub(super) struct ProductKernel {
    /// Defines `store_words`, with which the noise kernel writes the matrices.
    pub layout_source: &'static str,
    /// Defines the kernel `pearl_product`.
    pub source: String,
    /// The work-group size, which is also the number of subtiles in a block.
    pub group_size: usize,
    pub groups_per_unit: usize,
    pub block_rows: usize,
}

impl ProductKernel {
    /// Returns the fastest implementation that `target` has for its tuned work-group size.
    pub fn select(target: &TemplateTarget) -> Self {
        let TemplateTarget { nvidia_generation, local_bytes, tuning, .. } = *target;
        let group_size = tuning.group_size.min(target.max_group_size);
        let has_mma = match nvidia_generation {
            7 => local_bytes <= TURING_LOCAL_BYTES,
            generation => generation > 7,
        };
        let wgmma = (nvidia_generation == 9 && group_size >= 256)
            .then(|| Self::create_wgmma(group_size.min(384) / 128 * 128, local_bytes));
        wgmma.flatten().unwrap_or_else(|| {
            let (layout_source, source, block_rows) = match has_mma {
                true => (include_str!("mma_layout.cl"), MMA_SOURCE, 128),
                false => (PORTABLE_LAYOUT_SOURCE, PORTABLE_SOURCE, 64),
            };
            // A block has a multiple of 64 columns, and 256 work-items fill a register file.
            let group_size = 1 << group_size.clamp(block_rows / 2, 256).ilog2();
            let groups_per_unit = (tuning.work_items_per_unit / group_size).max(1);
            Self { layout_source, source: source.into(), group_size, groups_per_unit, block_rows }
        })
    }

    /// Returns `None` if the stages do not fit in `local_bytes`.
    fn create_wgmma(group_size: usize, local_bytes: usize) -> Option<Self> {
        let block_rows = group_size * SUM_COUNT / WGMMA_COLUMNS;
        let bytes = WGMMA_STAGE_COUNT * (block_rows + WGMMA_COLUMNS) * 128 + WGMMA_EXTRA_BYTES;
        let list_sums = |format: fn(usize) -> String| Vec::from_iter((0..SUM_COUNT).map(format));
        let source = format!(
            "#define STAGE_COUNT {WGMMA_STAGE_COUNT}\n#define LOCAL_CHUNKS {}\n\
             #define SUM_REGISTERS \"{}\"\n#define SUM_OPERANDS {}\n\n{}\n{}",
            bytes / 16,
            list_sums(|index| format!("%{index}")).join(", "),
            list_sums(|index| format!("\"+r\"(sums[{index}])")).join(", "),
            include_str!("wgmma_ptx.cl"),
            include_str!("wgmma_product.cl"),
        );
        let layout_source = include_str!("wgmma_layout.cl");
        let kernel = Self { layout_source, source, group_size, groups_per_unit: 1, block_rows };
        (bytes <= local_bytes).then_some(kernel)
    }

    /// Returns the number of columns in a block.
    pub fn get_block_columns(&self) -> usize {
        self.group_size * SUM_COUNT / self.block_rows
    }
}
