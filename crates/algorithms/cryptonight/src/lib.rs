//! CryptoNight.
//!
//! A first stage takes twenty 64-bit words: the blob with a zero nonce, padded to a Keccak block;
//! the nonce; and two unused words.

#[cfg(target_arch = "x86_64")]
mod compiler;
mod cryptonight;
mod layout;
mod main_loop;
mod parameters;
mod random_math;
mod scratchpad;
mod variant;

use stages::{Tuning, TuningContext, export_stages};

pub use self::cryptonight::{
    CryptoNight0, CryptoNight1, CryptoNight2, CryptoNightHeavy, CryptoNightR,
};
pub use self::parameters::{CryptoNightParameters, ProgramHash};

export_stages! {
    /// The original variant.
    pub static CRYPTONIGHT_0: MultiPassAdapter<CryptoNight0> = {
        headers: [(160, 136)],
        variants: [4 CryptoNight0, 2 CryptoNight0, 1 CryptoNight0],
        tuning: get_default_tuning,
    };

    /// Variant 1.
    pub static CRYPTONIGHT_1: MultiPassAdapter<CryptoNight1> = {
        headers: [(160, 136)],
        digests: [64],
        variants: [4 CryptoNight1, 2 CryptoNight1, 1 CryptoNight1],
        tuning: get_default_tuning,
    };

    /// Variant 2.
    pub static CRYPTONIGHT_2: MultiPassAdapter<CryptoNight2> = {
        headers: [(160, 136)],
        variants: [4 CryptoNight2, 2 CryptoNight2, 1 CryptoNight2],
        tuning: get_default_tuning,
    };

    /// Variant R.
    pub static CRYPTONIGHT_R: MultiPassAdapter<CryptoNightR> = {
        headers: [(160, 136)],
        variants: [4 CryptoNightR, 2 CryptoNightR, 1 CryptoNightR],
        tuning: get_default_tuning,
    };

    /// CryptoNight-Heavy.
    pub static CRYPTONIGHT_HEAVY: MultiPassAdapter<CryptoNightHeavy> = {
        headers: [(160, 136)],
        variants: [2 CryptoNightHeavy, 1 CryptoNightHeavy],
        tuning: get_default_tuning,
    };
}

fn get_default_tuning(_: TuningContext) -> Tuning {
    Tuning { max_unrolled_nodes: 0, group_size: 256, work_items_per_unit: 256, ..Tuning::default() }
}
