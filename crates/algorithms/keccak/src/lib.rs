//! Keccak.

mod keccak;

use stages::{Tuning, export_stages};

pub use self::keccak::{
    Keccak256, Keccak512, apply_round_with_parity, hash_u32_words, keccak_f, keccak_f800,
};

export_stages! {
    /// Keccak-256.
    pub static KECCAK256: HashAdapter<Keccak256> = {
        headers: [(80, 76)],
        digests: [32],
        variants: [words Keccak256],
        tuning: |_| Tuning { peels_last_round: true, group_size: 256, ..Tuning::default() },
    };

    /// Keccak-512.
    pub static KECCAK512: HashAdapter<Keccak512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Keccak512],
        tuning: |_| Tuning { peels_last_round: true, ..Tuning::default() },
    };
}
