//! CryptoNight, up to the Keccak state that selects its final hash.
//!
//! The scratchpad size, iteration count and address mask are [`CryptoNightParameters`]. Only
//! differences in the code are variants.

use adit_keccak::keccak_f;
use lanes::{NarrowBackend, Routine, Scratch, array, lane};
use stages::{MultiPass, Primitive};

use crate::layout::ScratchLayout;
use crate::main_loop::{Registers, run_main_loop};
use crate::parameters::CryptoNightParameters;
use crate::scratchpad::{explode_scratchpad, implode_scratchpad};
use crate::variant::{VARIANT_1, VARIANT_2, VARIANT_HEAVY, VARIANT_R};

/// CryptoNight in one of its variants.
pub struct CryptoNight<const VARIANT: u8>;
/// The original variant.
pub type CryptoNight0 = CryptoNight<0>;
/// Variant 1: Monero's first tweak.
pub type CryptoNight1 = CryptoNight<VARIANT_1>;
/// Variant 2: adds shuffles, a division and a square root.
pub type CryptoNight2 = CryptoNight<VARIANT_2>;
/// Variant R: adds shuffles and random math.
pub type CryptoNightR = CryptoNight<VARIANT_R>;
/// The heavy variant: adds a signed division, and mixing rounds before and after the main loop.
pub type CryptoNightHeavy = CryptoNight<VARIANT_HEAVY>;

impl<const VARIANT: u8> Primitive for CryptoNight<VARIANT> {
    type Parameters = CryptoNightParameters;
    const NAME: &'static str = "cryptonight";
    const DIGEST_BYTES: usize = 200;

    fn get_program_period(_: CryptoNightParameters) -> Option<u64> {
        (VARIANT == VARIANT_R).then_some(1)
    }

    #[cfg(target_arch = "x86_64")]
    fn create_compiler(
        parameters: CryptoNightParameters,
    ) -> Option<Box<dyn stages::RoutineCompiler>> {
        Some(Box::new(crate::compiler::RandomMathCompiler::new(parameters.program_hash?)?))
    }
}

/// Applies Keccak-f. All variants share one copy for each backend.
#[lane]
#[inline(never)]
fn permute_state<B: NarrowBackend>(backend: B, state: &mut [B::U64; 25]) {
    backend.call_outlined(|| keccak_f(backend, state));
}

#[lane]
impl<B: NarrowBackend, const VARIANT: u8> MultiPass<B> for CryptoNight<VARIANT> {
    type Word = B::U64;
    type Digest = [B::U64; 25];

    fn scratch_bytes(parameters: CryptoNightParameters) -> usize {
        ScratchLayout::new(parameters).region.end()
    }

    fn iteration_count(parameters: CryptoNightParameters) -> usize {
        parameters.iterations
    }

    fn begin(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        parameters: CryptoNightParameters,
        input: &[B::U64],
    ) {
        let mut h: [_; 25] =
            array(|i| if i < input.len().min(17) { input[i] } else { backend.splat(0u64) });
        match input.get(17) {
            // The nonce starts at byte 39.
            Some(&nonce) => (h[4], h[5]) = (h[4] | nonce << 56, h[5] | nonce >> 8),
            // An input without a nonce word is a previous stage's digest, and needs padding.
            None => (h[input.len()], h[16]) = (backend.splat(1u64), backend.splat(1u64 << 63)),
        }
        let bytes_35_to_43 = h[4] >> 24 | h[5] << 40;
        permute_state(backend, &mut h);

        let layout = ScratchLayout::new(parameters);
        scratch.store::<26>(
            layout.region,
            backend.splat(layout.keccak_state_offset()),
            array(|i| h[i % 25]),
        );
        Registers::new(backend, &h, bytes_35_to_43).save_to_scratch(backend, scratch, layout);
        if const { VARIANT == VARIANT_HEAVY } {
            explode_scratchpad::<B, true>(backend, scratch, layout, &h);
        } else {
            explode_scratchpad::<B, false>(backend, scratch, layout, &h);
        }
    }

    fn iterate(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        parameters: CryptoNightParameters,
        routine: Option<Routine>,
        iterations: usize,
    ) {
        run_main_loop::<B, VARIANT>(backend, scratch, parameters, routine, iterations);
    }

    fn end(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        parameters: CryptoNightParameters,
    ) -> Self::Digest {
        let layout = ScratchLayout::new(parameters);
        let saved: [_; 26] =
            scratch.load(layout.region, backend.splat(layout.keccak_state_offset()));
        let mut h = array(|i| saved[i]);
        if const { VARIANT == VARIANT_HEAVY } {
            implode_scratchpad::<B, true>(backend, scratch, layout, &mut h);
        } else {
            implode_scratchpad::<B, false>(backend, scratch, layout, &mut h);
        }
        permute_state(backend, &mut h);
        h
    }
}
