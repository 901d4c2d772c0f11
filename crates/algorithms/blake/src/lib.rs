//! BLAKE.

mod blake;

use stages::{Tuning, export_stages};

pub use self::blake::{Blake256, Blake512, compute_blake256};

export_stages! {
    /// BLAKE-256.
    pub static BLAKE256: HashAdapter<Blake256> = {
        headers: [(80, 76)],
        digests: [200],
        variants: [words Blake256],
        tuning: |_| Tuning::default(),
    };

    /// BLAKE-512.
    pub static BLAKE512: HashAdapter<Blake512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Blake512],
        tuning: |_| Tuning::default(),
    };
}
