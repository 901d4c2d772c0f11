//! Wild Keccak.
//!
//! The stage takes twenty 64-bit words: the blob with a zero nonce, padded to a Keccak block; the
//! nonce; the scratchpad's entry count; and its reciprocal.

mod scratchpad_spec;
mod wild_keccak;

use stages::{Tuning, export_stages};

pub use self::scratchpad_spec::ScratchpadSpec;
pub use self::wild_keccak::WildKeccak;

export_stages! {
    /// Wild Keccak.
    pub static WILD_KECCAK: DatasetAdapter<WildKeccak> = {
        headers: [(160, 136)],
        variants: [],
        tuning: |context| Tuning {
            group_size: 512,
            queues: 2,
            cached_mib: context.select_for_hopper(24, 0),
            ..Tuning::default()
        },
    };
}
