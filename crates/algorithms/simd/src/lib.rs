//! The SIMD hash function.

mod simd;

use stages::{Tuning, export_stages};

pub use self::simd::Simd512;

export_stages! {
    /// SIMD-512.
    pub static SIMD512: HashAdapter<Simd512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Simd512],
        tuning: |_| Tuning { combines_logic_ops: true, group_size: 256, ..Tuning::default() },
    };
}
