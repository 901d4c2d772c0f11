//! SHA-256, SHA-512, HMAC and PBKDF2.

pub mod pbkdf2;
mod sha2;

use stages::{Tuning, export_stages};

pub use self::sha2::{Sha256, Sha256Hardware, Sha512};

export_stages! {
    /// SHA-256.
    pub static SHA256: HashAdapter<Sha256> = {
        headers: [(80, 76), (168, 140)],
        digests: [32, 64],
        variants: [avx512 Sha256, sha Sha256Hardware, words Sha256],
        tuning: |context| Tuning {
            fuses_next_stage: context.next_stage == Some("sha256"),
            group_size: 512,
            ..Tuning::default()
        },
    };

    /// SHA-512.
    pub static SHA512: HashAdapter<Sha512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [words Sha512],
        tuning: |_| Tuning::default(),
    };
}
