//! Shabal.

mod shabal;

use stages::{Tuning, export_stages};

pub use self::shabal::Shabal512;

export_stages! {
    /// Shabal-512.
    pub static SHABAL512: HashAdapter<Shabal512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Shabal512],
        tuning: |_| Tuning::default(),
    };
}
