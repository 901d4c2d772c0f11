//! Fugue.

mod fugue;

use stages::{TABLE_GROUP_SIZE, Tuning, export_stages};

pub use self::fugue::{Fugue256, Fugue512};
use self::fugue::{Fugue256ByteSliced, Fugue512ByteSliced};

export_stages! {
    /// Fugue-256.
    pub static FUGUE256: HashAdapter<Fugue256> = {
        headers: [(80, 76)],
        variants: [aes Fugue256ByteSliced],
        tuning: |context| Tuning {
            peels_last_round: true,
            combines_logic_ops: true,
            group_size: context.select_for_hopper(1024, TABLE_GROUP_SIZE),
            ..Tuning::default()
        },
    };

    /// Fugue-512.
    pub static FUGUE512: HashAdapter<Fugue512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [aes Fugue512ByteSliced],
        tuning: |_| Tuning {
            combines_logic_ops: true,
            group_size: TABLE_GROUP_SIZE,
            ..Tuning::default()
        },
    };
}
