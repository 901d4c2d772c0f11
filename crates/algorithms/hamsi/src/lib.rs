//! Hamsi.

mod constants;
mod hamsi;

use stages::{Tuning, export_stages};

pub use self::hamsi::{Hamsi256, Hamsi512};

export_stages! {
    /// Hamsi-256.
    pub static HAMSI256: HashAdapter<Hamsi256> = {
        digests: [64],
        variants: [words Hamsi256],
        tuning: |_| Tuning { combines_logic_ops: true, ..Tuning::default() },
    };

    /// Hamsi-512.
    pub static HAMSI512: HashAdapter<Hamsi512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Hamsi512],
        tuning: |_| Tuning { combines_logic_ops: true, group_size: 256, ..Tuning::default() },
    };
}
