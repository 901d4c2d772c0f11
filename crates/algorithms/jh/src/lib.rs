//! JH.

mod jh;

use stages::{Tuning, export_stages};

pub use self::jh::{Jh256, Jh512};

export_stages! {
    /// JH-256.
    pub static JH256: HashAdapter<Jh256> = {
        digests: [200],
        variants: [words Jh256],
        tuning: |_| Tuning { combines_logic_ops: true, ..Tuning::default() },
    };

    /// JH-512.
    pub static JH512: HashAdapter<Jh512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Jh512],
        tuning: |context| Tuning {
            combines_logic_ops: true,
            group_size: context.select_for_hopper(256, 128),
            ..Tuning::default()
        },
    };
}
