//! Grøstl.

mod groestl;

use stages::{TABLE_GROUP_SIZE, Tuning, export_stages};

pub use self::groestl::{Groestl256, Groestl512};
use self::groestl::{Groestl256ByteSliced, Groestl512ByteSliced};

export_stages! {
    /// Grøstl-256.
    pub static GROESTL256: HashAdapter<Groestl256> = {
        digests: [32, 200],
        variants: [aes Groestl256ByteSliced],
        tuning: |_| Tuning { group_size: TABLE_GROUP_SIZE, ..Tuning::default() },
    };

    /// Grøstl-512.
    pub static GROESTL512: HashAdapter<Groestl512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [aes Groestl512ByteSliced],
        tuning: |context| Tuning {
            group_size: TABLE_GROUP_SIZE,
            runs_concurrently: context.select_for_hopper(context.step_count > 2, false),
            ..Tuning::default()
        },
    };
}
