//! SHAvite-3.

mod shavite;

use stages::{Tuning, export_stages};

pub use self::shavite::{Shavite256, Shavite512};

export_stages! {
    /// SHAvite-3-256.
    pub static SHAVITE256: HashAdapter<Shavite256> = {
        digests: [64],
        variants: [aes Shavite256],
        tuning: |_| Tuning { group_size: 1024, ..Tuning::default() },
    };

    /// SHAvite-3-512.
    pub static SHAVITE512: HashAdapter<Shavite512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [aes Shavite512],
        tuning: |_| Tuning { group_size: 1024, ..Tuning::default() },
    };
}
