//! CubeHash.

mod cubehash;

use stages::{Tuning, export_stages};

pub use self::cubehash::{CubeHash256, CubeHash512};

export_stages! {
    /// CubeHash-256.
    pub static CUBEHASH256: HashAdapter<CubeHash256> = {
        digests: [32],
        variants: [words CubeHash256],
        tuning: |context| Tuning {
            max_unrolled_nodes: context.select_for_hopper(600, 0),
            multiplied_rotations: context.select_for_hopper(1, 0),
            ..Tuning::default()
        },
    };

    /// CubeHash-512.
    pub static CUBEHASH512: HashAdapter<CubeHash512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words CubeHash512],
        tuning: |context| Tuning {
            max_unrolled_nodes: 0,
            multiplied_rotations: context.select_for_hopper(1, 0),
            ..Tuning::default()
        },
    };
}
