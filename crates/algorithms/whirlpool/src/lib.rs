//! Whirlpool.

mod whirlpool;

use stages::{TABLE_GROUP_SIZE, Tuning, export_stages};

pub use self::whirlpool::{Whirlpool, WhirlpoolT};
use self::whirlpool::{WhirlpoolByteSliced, WhirlpoolTByteSliced};

export_stages! {
    /// Whirlpool.
    pub static WHIRLPOOL: HashAdapter<Whirlpool> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [aes WhirlpoolByteSliced],
        tuning: |context| Tuning {
            peels_last_round: context.next_stage.is_none(),
            group_size: TABLE_GROUP_SIZE,
            ..Tuning::default()
        },
    };

    /// Whirlpool-T.
    pub static WHIRLPOOL_T: HashAdapter<WhirlpoolT> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [aes WhirlpoolTByteSliced],
        tuning: |context| Tuning {
            peels_last_round: context.next_stage.is_none(),
            group_size: TABLE_GROUP_SIZE,
            ..Tuning::default()
        },
    };
}
