//! X11, its extensions, and X16R.

use adit_core::{Algorithm, AlgorithmInfo};
use chain::Chain;
use stages::Stages;

use crate::bitcoin::{BITCOIN, create_chain};
use crate::hashes::*;

/// The number of functions that X16R selects from.
pub const X16_FUNCTION_COUNT: usize = 16;

pub fn create_algorithms() -> Vec<Algorithm> {
    // Each of the others is a prefix of X17.
    let x17 = [
        BLAKE512,
        BMW512,
        GROESTL512,
        SKEIN512,
        JH512,
        KECCAK512,
        LUFFA512,
        CUBEHASH512,
        SHAVITE512,
        SIMD512,
        ECHO512,
        HAMSI512,
        FUGUE512,
        SHABAL512,
        WHIRLPOOL,
        SHA512,
        HAVAL256,
    ];
    vec![
        create_chain(
            &x17[..11],
            AlgorithmInfo {
                name: "x11",
                aliases: &["darkcoin", "darkcoin-mod", "x11mod"],
                known_digest: "412e767aa9a39ee210ea9ce424de4ff5ee35e61a8c27506bc2365ff7d4e3ecce",
                ..BITCOIN
            },
        ),
        create_chain(
            &x17[..13],
            AlgorithmInfo {
                name: "x13",
                aliases: &[
                    "marucoin",
                    "marucoin-mod",
                    "marucoin-modold",
                    "x13mod",
                    "x13old",
                    "x13modold",
                ],
                known_digest: "44e39c878aa74badd072b531b2fdf181051431053f486fc36435b347e3986dac",
                ..BITCOIN
            },
        ),
        create_chain(
            &x17[..14],
            AlgorithmInfo {
                name: "x14",
                aliases: &["x14old"],
                known_digest: "e499406b72e51e4f36d170c812482e24f3cfdffd1954f19751bcfd7176272410",
                ..BITCOIN
            },
        ),
        create_chain(
            &x17[..15],
            AlgorithmInfo {
                name: "x15",
                aliases: &["bitblock", "bitblockold", "x15mod", "x15old", "x15modold"],
                known_digest: "3f6a85ad072244e1a7a045cc98541e96e446b4888a6b9d41c95035701489558d",
                ..BITCOIN
            },
        ),
        Algorithm::new(create_x16_steps(X16R).with_step_order(compute_x16r_order)),
        create_chain(
            &x17,
            AlgorithmInfo {
                name: "x17",
                known_digest: "356809810d6297274297fd2027d25dc07724dc9de325d4248595cf388be9d646",
                ..BITCOIN
            },
        ),
    ]
}

/// Its known header selects each function once.
const X16R: AlgorithmInfo = AlgorithmInfo {
    name: "x16r",
    difficulty_factor: 256.0,
    known_header: Some(
        "c0db7102efcdab8967452301479ab7e66684d9b246d9cbcbf73606e70d164cdef2335c8ac7609d4e\
             9580c8abbe9c9f1bc2ce8d463f59959c61a67851fa6a11c59518bdf0541e85e55531f6f0e8baac15",
    ),
    known_digest: "0c60eee5d53222ee6539d1c5e0366914cb0f24fa818d07bf41f9f2df7deb4607",
    ..BITCOIN
};

/// Starts a chain with each of X16R's functions as a first step, and then each as a later step.
pub fn create_x16_steps(info: AlgorithmInfo) -> Chain {
    let functions: [Stages; X16_FUNCTION_COUNT] = [
        BLAKE512,
        BMW512,
        GROESTL512,
        JH512,
        KECCAK512,
        SKEIN512,
        LUFFA512,
        CUBEHASH512,
        SHAVITE512,
        SIMD512,
        ECHO512,
        HAMSI512,
        FUGUE512,
        SHABAL512,
        WHIRLPOOL,
        SHA512,
    ];
    let add_first_step = |chain: Chain, function| chain.with_header_input().add_stage(function, ());
    functions.into_iter().fold(Chain::new(info), add_first_step).add_stages(&functions)
}

/// Converts a sequence of function numbers to indices of [`create_x16_steps`].
pub fn map_to_steps(functions: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let offsets = std::iter::once(0).chain(std::iter::repeat(X16_FUNCTION_COUNT));
    functions.into_iter().zip(offsets).map(|(function, offset)| offset + function).collect()
}

/// The last sixteen hex digits of the previous block's hash select the functions.
fn compute_x16r_order(header: &[u8]) -> Vec<usize> {
    map_to_steps(
        header[4..12].iter().rev().flat_map(|byte| [byte >> 4, byte & 15]).map(usize::from),
    )
}
