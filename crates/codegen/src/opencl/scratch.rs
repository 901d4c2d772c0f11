//! The layout of scratch memory, and the emission of its loads and stores.
//!
//! A region is divided into *granules*, and the corresponding granules of adjacent lanes are
//! interleaved. In local memory that avoids bank conflicts; in device memory it coalesces the
//! accesses of lanes at the same offset.

use ir::graph::{Access, ScratchRegion};

use super::emit_line;
use crate::KernelDialect;

pub const WARP_SIZE: usize = 32;
/// The size of a cooperative row transfer per lane, and of the local memory tile that a lane needs
/// for it.
pub const ROW_BYTES: usize = 128;
pub const TILE_BYTES: usize = 144;

#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Local,
    Device,
    /// In device memory, transferred cooperatively by a whole warp.
    DeviceByRows,
}

struct RegionLayout {
    placement: Placement,
    bytes: usize,
    granule: usize,
    /// The number of interleaved lanes.
    lane_count: usize,
    /// The number of work-items that share the region.
    work_item_count: usize,
}

impl RegionLayout {
    /// Lanes rarely access the same offset of a large region. There, locality within a lane matters
    /// more, unless a granule is a whole cache line.
    fn benefits_from_interleaving(&self) -> bool {
        self.granule >= ROW_BYTES || (self.granule >= 16 && self.bytes <= 16 << 10)
    }
}

pub struct ScratchLayout {
    layouts: Vec<RegionLayout>,
    pub work_group_size: usize,
}

impl ScratchLayout {
    /// Lays out `regions` for the largest work-group of at most `requested_size` work-items that
    /// fits in `local_bytes`. `subgroup_size` work-items compute each hash.
    pub fn new(
        regions: &[ScratchRegion],
        dialect: KernelDialect,
        subgroup_size: usize,
        local_bytes: usize,
        requested_size: usize,
    ) -> Self {
        // Below this work-group size, device memory is faster than local memory.
        let min_work_group_size = if dialect == KernelDialect::Portable { 64 } else { 16 };
        let layout = |&ScratchRegion { region, work_item_count }: &ScratchRegion| {
            let by_rows = dialect != KernelDialect::Portable
                && requested_size >= WARP_SIZE
                && work_item_count == 1;
            let placement = if region.bytes * min_work_group_size / work_item_count <= local_bytes {
                Placement::Local
            } else if by_rows && region.alignment >= ROW_BYTES {
                Placement::DeviceByRows
            } else {
                Placement::Device
            };
            RegionLayout {
                placement,
                bytes: region.bytes,
                granule: region.alignment,
                lane_count: 1,
                work_item_count,
            }
        };
        let mut scratch =
            Self { layouts: regions.iter().map(layout).collect(), work_group_size: subgroup_size };
        let fitting_size =
            local_bytes.checked_div(scratch.local_bytes()).unwrap_or(requested_size).max(1);
        let fitting_size = fitting_size.saturating_mul(subgroup_size).min(requested_size);
        // Subgroups are latency-bound, so every one that fits helps, even in a partial warp.
        let whole_warps = fitting_size >= WARP_SIZE
            && subgroup_size == 1
            && (fitting_size < requested_size || scratch.uses_row_transfers());
        scratch.work_group_size =
            if whole_warps { fitting_size / WARP_SIZE * WARP_SIZE } else { fitting_size };
        let work_group_size = scratch.work_group_size;
        for layout in scratch.layouts.iter_mut().filter(|layout| layout.work_item_count == 1) {
            if layout.placement == Placement::Local {
                (layout.granule, layout.lane_count) = (layout.granule.min(16), work_group_size);
            } else if work_group_size.is_multiple_of(WARP_SIZE)
                && layout.benefits_from_interleaving()
            {
                layout.lane_count = WARP_SIZE;
            } else {
                layout.placement = Placement::Device;
            }
        }
        scratch
    }

    /// Whether a region uses cooperative row transfers, which need all lanes of a warp to be
    /// active.
    pub fn uses_row_transfers(&self) -> bool {
        self.layouts.iter().any(|layout| layout.placement == Placement::DeviceByRows)
    }

    pub fn is_local(&self, region: usize) -> bool {
        self.layouts[region].placement == Placement::Local
    }

    fn count_bytes(&self, is_local: bool) -> usize {
        let layouts =
            self.layouts.iter().filter(|layout| (layout.placement == Placement::Local) == is_local);
        layouts.map(|layout| layout.bytes * self.work_group_size / layout.work_item_count).sum()
    }

    /// Local memory for each work-group.
    pub fn local_bytes(&self) -> usize {
        self.count_bytes(true)
            + usize::from(self.uses_row_transfers()) * TILE_BYTES * self.work_group_size
    }

    /// Device memory for each work-group.
    pub fn device_bytes(&self) -> usize {
        self.count_bytes(false).next_multiple_of(ROW_BYTES)
    }

    /// Emits the pointer `regionN` to this lane's part of each region, at the top of the kernel.
    pub fn emit_setup(&self, source: &mut String) {
        if let bytes @ 1.. = self.device_bytes() {
            emit_line!(source, "    __global char *const scratch = GROUP_SCRATCH({bytes}ul);");
        }
        if self.uses_row_transfers() {
            emit_tiles(source);
        }
        let mut start = 0;
        for (n, &RegionLayout { placement, bytes, granule, lane_count, work_item_count }) in
            self.layouts.iter().enumerate()
        {
            // Row transfers are addressed from the warp's base, not from each lane's.
            let lane_stride = if placement == Placement::DeviceByRows { 0 } else { granule };
            let (block, block_bytes) = (lane_count * work_item_count, lane_count * bytes);
            let total_bytes = bytes * self.work_group_size / work_item_count;
            let offset = |suffix| {
                format!("id / {block} * {block_bytes}{suffix} + id % {lane_count} * {lane_stride}")
            };
            if placement == Placement::Local {
                emit_line!(source, "    __local uint4 local{n}[{}];", total_bytes.div_ceil(16));
                emit_line!(
                    source,
                    "    __local char *const region{n} = (__local char *)local{n} + {};",
                    offset("u")
                );
            } else {
                emit_line!(
                    source,
                    "    __global char *const region{n} = scratch + {start}ul + {};",
                    offset("ul")
                );
                start += total_bytes;
            }
        }
    }

    /// Returns the bytes per load or store instruction: at most the contiguous bytes of one lane.
    fn get_access_width(&self, access: Access) -> usize {
        let RegionLayout { granule, lane_count, .. } = self.layouts[access.region];
        if lane_count > 1 { access.width.min(granule) } else { access.width }
    }

    /// Returns the expression for word `index` of the load called `name`.
    pub fn format_loaded_word(&self, access: Access, name: &str, index: usize) -> String {
        match self.get_access_width(access) / 4 {
            1 => format!("{name}[{index}]"),
            words => format!("{name}[{}].s{}", index / words, index % words),
        }
    }

    /// Returns statements that declare the array `name` and load `word_count` words into it.
    pub fn format_load(
        &self,
        access: Access,
        name: &str,
        offset: &str,
        word_count: usize,
    ) -> Vec<String> {
        let width = self.get_access_width(access);
        let chunk_count = (4 * word_count).div_ceil(width);
        let declaration = format!("{} {name}[{chunk_count}];", get_chunk_type(width));
        [declaration]
            .into_iter()
            .chain(self.format_transfer(access, name, offset, chunk_count, false))
            .collect()
    }

    /// Returns statements that store `words` through a temporary array called `name`.
    pub fn format_store(
        &self,
        access: Access,
        name: &str,
        offset: &str,
        words: &[String],
    ) -> Vec<String> {
        let width = self.get_access_width(access);
        assert!(
            (4 * words.len()).is_multiple_of(width),
            "the store size is not a multiple of the access width {width}"
        );
        let chunk = |words: &[String]| format!("({})({})", get_chunk_type(width), words.join(", "));
        let chunks: Vec<_> = words.chunks(width / 4).map(chunk).collect();
        let declaration =
            format!("const {} {name}[] = {{{}}};", get_chunk_type(width), chunks.join(", "));
        [declaration]
            .into_iter()
            .chain(self.format_transfer(access, name, offset, chunks.len(), true))
            .chain(
                (self.layouts[access.region].work_item_count > 1)
                    .then(|| "sync_warp();".to_owned()),
            )
            .collect()
    }

    fn format_transfer(
        &self,
        access: Access,
        name: &str,
        offset: &str,
        chunk_count: usize,
        is_store: bool,
    ) -> Vec<String> {
        let (region, width) = (access.region, self.get_access_width(access));
        let RegionLayout { placement, granule, lane_count, .. } = self.layouts[region];
        let distance =
            |chunk: usize| chunk * width / granule * granule * lane_count + chunk * width % granule;
        if placement == Placement::DeviceByRows {
            assert!(
                (chunk_count * width).is_multiple_of(ROW_BYTES),
                "the access size is not a multiple of {ROW_BYTES} bytes"
            );
            let row_offset =
                format!("{offset} * {} + id % {WARP_SIZE} * {}", WARP_SIZE / 16, granule / 16);
            let row = |chunk| {
                let memory = format!("(__global uint4 *)(region{region} + {})", distance(chunk));
                match is_store {
                    true => format!("store_rows({name} + {chunk}, {memory}, {row_offset}, tile);"),
                    false => {
                        format!(
                            "LOAD_ROWS({name} + {chunk}, ({memory})[piece], {row_offset}, tile)"
                        )
                    }
                }
            };
            return (0..chunk_count).step_by(ROW_BYTES / 16).map(row).collect();
        }
        let (space, suffix) =
            if placement == Placement::Local { ("__local", "u") } else { ("__global", "ul") };
        let statement = |chunk| {
            let address =
                format!("region{region} + {offset} * {lane_count}{suffix} + {}", distance(chunk));
            let memory = format!("*({space} {} *)({address})", get_chunk_type(width));
            if is_store {
                format!("{memory} = {name}[{chunk}];")
            } else {
                format!("{name}[{chunk}] = {memory};")
            }
        };
        (0..chunk_count).map(statement).collect()
    }
}

/// Declares the local memory tiles that stage this warp's row transfers.
pub fn emit_tiles(source: &mut String) {
    let chunk_count = TILE_BYTES / 16;
    emit_line!(source, "    __local uint4 tiles[GROUP_SIZE * {chunk_count}];");
    emit_line!(
        source,
        "    __local uint4 *const tile = tiles + (id - id % {WARP_SIZE}) * {chunk_count};"
    );
}

fn get_chunk_type(width: usize) -> &'static str {
    match width {
        16 => "uint4",
        8 => "uint2",
        _ => "uint",
    }
}
