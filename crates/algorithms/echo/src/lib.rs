//! ECHO.

mod echo;

use stages::{TABLE_GROUP_SIZE, Tuning, export_stages};

pub use self::echo::Echo512;

export_stages! {
    /// ECHO-512.
    pub static ECHO512: HashAdapter<Echo512> = {
        headers: [(80, 76)],
        digests: [64],
        variants: [aes Echo512],
        tuning: |context| Tuning {
            peels_last_round: context.next_stage.is_none(),
            group_size: TABLE_GROUP_SIZE,
            ..Tuning::default()
        },
    };
}
