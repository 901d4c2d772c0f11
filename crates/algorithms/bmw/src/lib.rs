//! Blue Midnight Wish.

mod bmw;

use stages::{Tuning, export_stages};

pub use self::bmw::{Bmw256, Bmw512};

export_stages! {
    /// BMW-256.
    pub static BMW256: HashAdapter<Bmw256> = {
        digests: [32],
        variants: [words Bmw256],
        tuning: |_| Tuning::default(),
    };

    /// BMW-512.
    pub static BMW512: HashAdapter<Bmw512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Bmw512],
        tuning: |_| Tuning::default(),
    };
}
