//! Lyra2.

mod lyra2;

use stages::{Tuning, export_stages};

pub use self::lyra2::{Lyra2Large, Lyra2Small};

export_stages! {
    /// Lyra2 with a matrix of 4 × 4 cells.
    pub static LYRA2_4X4: MemoryHardAdapter<Lyra2Small> = {
        digests: [32],
        variants: [words Lyra2Small],
        tuning: |_| Tuning {
            uses_quad_subgroups: true,
            load_batch_size: 4,
            group_size: 512,
            queues: 2,
            ..Tuning::default()
        },
    };

    /// Lyra2 with 8 × 8 cells. The eight matrices of an AVX-512 vector would overflow the L1 cache.
    pub static LYRA2_8X8: MemoryHardAdapter<Lyra2Large> = {
        digests: [32],
        variants: [short_words Lyra2Large],
        tuning: |_| Tuning {
            uses_quad_subgroups: true,
            max_unrolled_nodes: 3000,
            load_batch_size: 4,
            queues: 2,
            ..Tuning::default()
        },
    };
}
