//! Emits a kernel's accesses to the shared dataset.

use ir::graph::Op;
use lanes::HEAD_WORDS;

use super::emit_line;
use super::scratch::{ROW_BYTES, TILE_BYTES, emit_tiles};
use crate::{KernelDialect, Options};

const HEAD_BYTES: usize = 4 * HEAD_WORDS;

pub struct DatasetLayout {
    buffer_count: usize,
    /// The number of 16-byte chunks in each buffer but the last.
    chunks_per_buffer: u64,
    /// The number of copies of the head in local memory. Each occupies its own banks and serves a
    /// subset of the lanes, which reduces bank conflicts.
    head_copy_count: usize,
    /// The length of the dataset prefix to keep in the L2 cache.
    cached_bytes: usize,
    /// Whether fences keep the instructions between an entry's load and its first use in that
    /// position.
    pub fences_loads: bool,
    /// Whether entries are whole cache lines, which a warp loads cooperatively.
    pub uses_row_transfers: bool,
}

impl DatasetLayout {
    pub fn new(ops: &[&Op], buffer_count: usize, cached_mib: usize, options: &Options) -> Self {
        let reads_head = ops.iter().any(|op| matches!(op, Op::DatasetHeadLoad(_)));
        let copy_count = match options.dialect {
            KernelDialect::Portable => 1,
            KernelDialect::Nvidia { local_bytes, .. } => [8, 4]
                .into_iter()
                .find(|copy_count| copy_count * HEAD_BYTES <= local_bytes)
                .unwrap_or(1),
        };
        let is_row = |op: &&Op| matches!(op, Op::DatasetLoad { word_count, .. } if 4 * word_count == ROW_BYTES);
        Self {
            buffer_count,
            chunks_per_buffer: options.buffer_bytes / 16,
            head_copy_count: if reads_head { copy_count } else { 0 },
            cached_bytes: cached_mib << 20,
            fences_loads: reads_head && options.dialect != KernelDialect::Portable,
            uses_row_transfers: ops.iter().any(is_row),
        }
    }

    /// Returns the head's size in local memory if it is too large to fill for a single round of
    /// nonces, and otherwise 0.
    pub fn persistent_local_bytes(&self) -> usize {
        if self.head_copy_count > 1 { self.head_copy_count * HEAD_BYTES } else { 0 }
    }

    /// Returns the largest work-group size whose row tiles fit in `local_bytes`.
    pub fn max_work_group_size(&self, local_bytes: usize) -> usize {
        if self.uses_row_transfers {
            1 << (local_bytes / TILE_BYTES).max(1).ilog2()
        } else {
            usize::MAX
        }
    }

    /// Emits the `DATASET` address macro and the local memory initialization, at the top of the
    /// kernel.
    pub fn emit_setup(&self, source: &mut String) {
        let Some(last) = self.buffer_count.checked_sub(1) else { return };
        let chunk_count = self.chunks_per_buffer;
        let address = |n: usize| format!("dataset{n} + ((piece) - {}u)", n as u64 * chunk_count);
        let choice = |n| format!("(piece) < {}u ? {} : ", (n as u64 + 1) * chunk_count, address(n));
        let choices: String = (0..last).map(choice).collect();
        emit_line!(source, "    #define DATASET(piece) ({choices}{})", address(last));
        if let bytes @ 1.. = self.cached_bytes {
            emit_line!(source, "    KEEP_CACHED(policy, dataset0, {bytes});");
        }
        if self.uses_row_transfers {
            emit_tiles(source);
        }
        if let copy_count @ 1.. = self.head_copy_count {
            let word_count = copy_count * HEAD_WORDS;
            let word = format!(
                "((__global const uint *)DATASET(i / {}))[i / {copy_count} % 4]",
                4 * copy_count
            );
            emit_line!(source, "    __local uint head[{word_count}];");
            emit_line!(
                source,
                "    for (uint i = id; i < {word_count}; i += GROUP_SIZE) head[i] = {word};"
            );
            emit_line!(source, "    barrier(CLK_LOCAL_MEM_FENCE);");
        }
    }

    /// Returns statements that declare the array `name` and load an entry of `word_count` words
    /// into it.
    pub fn format_load(&self, name: &str, index: &str, word_count: usize) -> Vec<String> {
        let chunk_count = word_count / 4;
        if 4 * word_count == ROW_BYTES {
            let load = format!("LOAD_ROWS({name}, *DATASET(piece), {index} * {chunk_count}, tile)");
            return vec![format!("uint4 {name}[{chunk_count}];"), load];
        }
        let chunk = |i| match format!("DATASET({index} * {chunk_count}) + {i}") {
            address if self.fences_loads => format!("read_now({address})"),
            address if self.cached_bytes > 0 => format!("read_under(policy, {address})"),
            address => format!("*({address})"),
        };
        let chunks: Vec<_> = (0..chunk_count).map(chunk).collect();
        vec![format!("const uint4 {name}[] = {{{}}};", chunks.join(", "))]
    }

    /// Returns the expression for word `index` of the head.
    pub fn format_head(&self, index: &str) -> String {
        match self.head_copy_count {
            1 => format!("head[{index} % {HEAD_WORDS}]"),
            copy_count => {
                let offset =
                    format!("dot_low({index} * 16, {}, id % {copy_count} * 4)", copy_count / 4);
                format!("*(__local uint *)((__local char *)head + {offset})")
            }
        }
    }
}
