//! HAVAL.

mod haval;

use stages::{Tuning, export_stages};

pub use self::haval::Haval256;

export_stages! {
    /// HAVAL-256 with five passes.
    pub static HAVAL256: HashAdapter<Haval256> = {
        digests: [64],
        variants: [words Haval256],
        tuning: |_| Tuning { combines_logic_ops: true, ..Tuning::default() },
    };
}
