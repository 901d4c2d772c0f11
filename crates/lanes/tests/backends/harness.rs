//! Runs a family of operations on random lanes, through the entry points that hashes use.

use std::array::from_fn;

use fastrand::Rng;
use lanes::{BATCH_LANES, Batch, BatchRunner, BatchWord, CompiledVariant, Level, Row, array, lane};

/// The scratch memory of each lane.
pub const SCRATCH_BYTES: usize = 512;
/// Four operands of at most 16 bytes.
const ROW_COUNT: usize = 16;

/// Numbered operations from four words to four words, on backend `B`.
pub trait Operations<B> {
    type Word: BatchWord<B>;

    /// Applies `operation`. `parameter` is below 64 and uniform across lanes: a shift count, say.
    fn apply(
        backend: B,
        operation: u32,
        parameter: u32,
        operands: [Self::Word; 4],
        scratch: &mut [u8],
    ) -> [Self::Word; 4];
}

/// Applies one of a family's [`Operations`] to every lane. The header selects it.
pub struct Runner;

#[lane]
impl<B: Copy, O: Operations<B>> BatchRunner<B, O> for Runner {
    type Parameters = ();
    const LANES: usize = O::Word::LANES;

    fn run(backend: B, batch: &mut Batch, _: &()) {
        let (operation, parameter, row_count) = (batch.header[0], batch.header[1], O::Word::ROWS);
        for lane in (0..batch.lane_count).step_by(O::Word::LANES) {
            let mut operands =
                array(|i| O::Word::read(backend, &batch.rows[row_count * i..], lane));
            // Covers broadcasts, which are how a hash reads its header.
            if parameter == 63 {
                operands[1] = O::Word::broadcast(backend, &batch.header[2..]);
            }
            batch.scratch.fill(0);
            let results = O::apply(backend, operation, parameter, operands, batch.scratch);
            for i in 0..4 {
                results[i].write(&mut batch.rows[row_count * i..], lane);
            }
        }
    }
}

/// Compiles the [`Operations`] `$operations` for each of the backend families of `lanes::compile`.
macro_rules! compile_operations {
    ($operations:ty: $($family:tt),+) => {{
        let mut variants: Vec<lanes::CompiledVariant<()>> = Vec::new();
        $(lanes::compile!(variants, $crate::harness::Runner, $operations, $family);)+
        variants
    }};
}
pub(crate) use compile_operations;

/// Asserts that the first `operation_count` operations of each of `variants` that this CPU
/// supports give the results of `scalar`.
pub fn assert_match_scalar(
    scalar: &[CompiledVariant<()>],
    variants: &[CompiledVariant<()>],
    operation_count: u32,
) {
    let mut rng = Rng::with_seed(0);
    for (operation, parameter) in (0..operation_count).flat_map(|i| (0..64).map(move |j| (i, j))) {
        let header = [operation, parameter, rng.u32(..), rng.u32(..), rng.u32(..), rng.u32(..)];
        let inputs = from_fn(|_| Row(from_fn(|_| generate_word(&mut rng))));
        let (_, expected) = run_variant(scalar[0], &header, inputs).unwrap();
        for (index, &variant) in variants.iter().enumerate() {
            let Some((level, actual)) = run_variant(variant, &header, inputs) else { continue };
            for lane in 0..BATCH_LANES {
                assert_eq!(
                    actual.each_ref().map(|row| row.0[lane]),
                    expected.each_ref().map(|row| row.0[lane]),
                    "variant {index} ({level}), operation {operation}, parameter {parameter}, lane {lane}"
                );
            }
        }
    }
}

/// Runs `variant` at the lowest level that supports it. Returns that level's name and the outputs.
fn run_variant(
    variant: CompiledVariant<()>,
    header: &[u32],
    mut rows: [Row; ROW_COUNT],
) -> Option<(&'static str, [Row; ROW_COUNT])> {
    let mut levels = Level::detect_available().into_iter();
    let (level, runnable) =
        levels.find_map(|level| Some((level, variant.check_support(level)?)))?;
    let scratch =
        &mut vec![0; runnable.lane_count() * lanes::CpuScratch::lane_stride(SCRATCH_BYTES)];
    runnable.run(
        &mut Batch {
            rows: &mut rows,
            lane_count: BATCH_LANES,
            header,
            scratch,
            shared: &[],
            routine: None,
        },
        &(),
    );
    Some((level.name(), rows))
}

/// Returns a word that is often a boundary value, or has few significant bits.
fn generate_word(rng: &mut Rng) -> u32 {
    match rng.u8(..8) {
        0 => [0, 1, 0x7fff_ffff, 0x8000_0000, u32::MAX][rng.usize(..5)],
        1 => rng.u32(..) >> rng.u32(..32),
        _ => rng.u32(..),
    }
}
