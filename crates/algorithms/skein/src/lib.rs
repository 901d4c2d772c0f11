//! Skein.

mod skein;

use stages::{Tuning, export_stages};

pub use self::skein::{Skein256, Skein512};

export_stages! {
    /// Skein-512-256.
    pub static SKEIN256: HashAdapter<Skein256> = {
        digests: [32, 200],
        variants: [words Skein256],
        tuning: |context| Tuning {
            fuses_next_stage: context.next_stage == Some("cubehash256"),
            ..Tuning::default()
        },
    };

    /// Skein-512.
    pub static SKEIN512: HashAdapter<Skein512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Skein512],
        tuning: |context| Tuning {
            group_size: context.select_for_hopper(256, 128),
            ..Tuning::default()
        },
    };
}
