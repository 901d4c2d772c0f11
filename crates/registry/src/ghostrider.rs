//! GhostRider: X16R's functions and six variants of CryptoNight, in an order that the header selects.

use adit_core::{Algorithm, AlgorithmInfo};
use adit_cryptonight::{CRYPTONIGHT_1, CryptoNightParameters};
use chain::Chain;

use crate::bitcoin::BITCOIN;
use crate::cryptonight::add_final_hash;
use crate::x_series::{X16_FUNCTION_COUNT, create_x16_steps, map_to_steps};

const VARIANTS: [CryptoNightParameters; 6] = [
    CryptoNightParameters::new(19, 1 << 17), // dark
    CryptoNightParameters::new(19, 1 << 17).with_address_bits(18), // dark-lite
    CryptoNightParameters::new(21, 1 << 18), // fast
    CryptoNightParameters::new(20, 1 << 18), // lite
    CryptoNightParameters::new(18, 1 << 16), // turtle
    CryptoNightParameters::new(18, 1 << 16).with_address_bits(17), // turtle-lite
];
const FIRST_VARIANT_STEP: usize = 2 * X16_FUNCTION_COUNT;
const FINAL_HASH_STEP: usize = FIRST_VARIANT_STEP + VARIANTS.len();

pub fn create_algorithms() -> Vec<Algorithm> {
    let info = AlgorithmInfo {
        name: "ghostrider",
        aliases: &["gr", "ghostrider/rtm"],
        difficulty_factor: 65536.0,
        known_digest: "9dec762130a6ee4ba29f203501d7cfa370ebc85a75a47e29777b38399689ca77",
        uses_cpu_by_default: true,
        ..BITCOIN
    };
    let add_variant =
        |chain: Chain, parameters| chain.with_digest_input(64).add_stage(CRYPTONIGHT_1, parameters);
    let chain = add_final_hash(VARIANTS.into_iter().fold(create_x16_steps(info), add_variant));
    vec![Algorithm::new(chain.with_step_order(compute_step_order).without_kernels())]
}

/// Three rounds, each of five hash functions and one CryptoNight variant.
fn compute_step_order(header: &[u8]) -> Vec<usize> {
    // Each number below `count` once, in order of first occurrence in the previous block's hash.
    let compute_permutation = |count: usize| {
        let digits = header[4..36].iter().flat_map(|byte| [byte & 15, byte >> 4]);
        let mut permutation = Vec::new();
        for number in digits.map(usize::from).chain(0..count) {
            if !permutation.contains(&(number % count)) {
                permutation.push(number % count);
            }
        }
        permutation
    };
    let append_variant = |(functions, variant): (&[usize], usize)| {
        [functions, &[FIRST_VARIANT_STEP + variant, FINAL_HASH_STEP]].concat()
    };
    let function_steps = map_to_steps(compute_permutation(15));
    function_steps
        .chunks(5)
        .zip(compute_permutation(VARIANTS.len()))
        .flat_map(append_variant)
        .collect()
}
