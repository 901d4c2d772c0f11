//! Luffa.

mod luffa;

use stages::{Tuning, export_stages};

pub use self::luffa::Luffa512;

export_stages! {
    /// Luffa-512.
    pub static LUFFA512: HashAdapter<Luffa512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Luffa512],
        tuning: |_| Tuning { combines_logic_ops: true, ..Tuning::default() },
    };
}
