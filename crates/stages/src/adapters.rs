//! Runs each kind of primitive over a CPU's batch, and on the IR builder.
//!
//! An adapter is generic only over the input length `BYTES` and the nonce offset `NONCE`, so chains
//! that share a stage share its machine code.

use ir::{IrBuilder, IrWord32, Limbs};
use lanes::{Backend, Batch, BatchRunner, BatchWord, CpuScratch, Scalar, Scratch, lane};

use crate::lane_io::{Input, write_digest};
use crate::{DatasetHash, Hash, MemoryHard, MultiPass, NO_NONCE, Parameters, Primitive};

/// A part of a stage, which becomes at most one kernel.
pub struct IrPart<P> {
    /// See [`ir::IrStage::part`].
    pub name_and_passes: Option<(&'static str, u32)>,
    /// Emits the part's IR.
    pub emit_ir: fn(IrBuilder, P, &[IrWord32]) -> Vec<IrWord32>,
}

/// What a stage of primitive `P` needs from its adapter besides CPU code.
pub trait IrAdapter<P: Primitive> {
    /// The code for the IR builder.
    const IR_PARTS: &[IrPart<P::Parameters>];

    /// Returns the scratch size of one lane.
    fn get_scratch_bytes(_: P::Parameters) -> usize {
        0
    }
}

/// The adapter of a [`Hash`].
pub struct HashAdapter<const BYTES: usize, const NONCE: usize>;

#[lane]
impl<B: Backend, P, const BYTES: usize, const NONCE: usize> BatchRunner<B, P>
    for HashAdapter<BYTES, NONCE>
where
    P: Hash<B, Word: BatchWord<B>>,
{
    type Parameters = P::Parameters;
    const LANES: usize = P::Word::LANES;

    fn run(backend: B, batch: &mut Batch, _: &P::Parameters) {
        let mut input = Input::<B, P::Word, BYTES, NONCE>::new(backend, batch);
        let shared_blocks = || if NONCE == NO_NONCE { 0 } else { NONCE / P::BLOCK_BYTES };
        let mut midstate = P::start(backend);
        if const { NONCE != NO_NONCE && NONCE >= P::BLOCK_BYTES } {
            let blocks = input.words().chunks(P::BLOCK_BYTES / (4 * P::Word::ROWS));
            for (index, block) in blocks.take(shared_blocks()).enumerate() {
                P::absorb(backend, &mut midstate, block, (index + 1) * P::BLOCK_BYTES);
            }
        }
        for lane in (0..batch.lane_count).step_by(P::Word::LANES) {
            input.read_group(backend, batch, lane);
            let digest = backend.call_outlined(|| {
                P::resume::<BYTES>(backend, midstate, input.words(), shared_blocks())
            });
            write_digest::<B, P, _>(digest.as_ref(), batch, lane);
        }
    }
}

impl<P: Hash<IrBuilder, Word: Limbs>, const BYTES: usize, const NONCE: usize> IrAdapter<P>
    for HashAdapter<BYTES, NONCE>
{
    const IR_PARTS: &[IrPart<P::Parameters>] = &[IrPart {
        name_and_passes: None,
        emit_ir: |backend, _, input| {
            // With a constant length, the compiler has no bounds checks to unswitch the rounds on.
            let digest = call_with_words(input, |words| {
                P::hash::<BYTES>(backend, &words[..BYTES.div_ceil(4 * P::Word::LIMB_COUNT)])
            });
            split_words(digest.as_ref())
        },
    }];
}

/// The adapter of a [`MemoryHard`] function.
pub struct MemoryHardAdapter<const BYTES: usize, const NONCE: usize>;

#[lane]
impl<B: Backend, P, const BYTES: usize, const NONCE: usize> BatchRunner<B, P>
    for MemoryHardAdapter<BYTES, NONCE>
where
    P: MemoryHard<B, Word: BatchWord<B>>,
    for<'a> CpuScratch<'a>: Scratch<P::Word>,
{
    type Parameters = P::Parameters;
    const LANES: usize = P::Word::LANES;

    fn run(backend: B, batch: &mut Batch, &parameters: &P::Parameters) {
        Input::<B, P::Word, BYTES, NONCE>::hash_groups::<P, _>(backend, batch, |input, memory| {
            let mut scratch = CpuScratch::new(memory, P::scratch_bytes(parameters));
            // A CPU stores every row, and a constant lookup gap makes its code smaller.
            backend.call_outlined(|| {
                P::hash(backend, &mut scratch, parameters.with_lookup_gap(1), input.words())
            })
        });
    }
}

impl<P: MemoryHard<IrBuilder, Word: Limbs>, const BYTES: usize, const NONCE: usize> IrAdapter<P>
    for MemoryHardAdapter<BYTES, NONCE>
{
    const IR_PARTS: &[IrPart<P::Parameters>] = &[IrPart {
        name_and_passes: None,
        emit_ir: |backend, parameters, input| {
            let hash = |words: &_| P::hash(backend, &mut { backend }, parameters, words);
            split_words(call_with_words(input, hash).as_ref())
        },
    }];

    fn get_scratch_bytes(parameters: P::Parameters) -> usize {
        P::scratch_bytes(parameters)
    }
}

/// The adapter of a [`MultiPass`] function.
pub struct MultiPassAdapter<const BYTES: usize, const NONCE: usize>;

/// The number of kernel launches for one main loop. A new job waits for at most one of them.
const PASS_COUNT: usize = 64;

#[lane]
impl<B: Backend, P, const BYTES: usize, const NONCE: usize> BatchRunner<B, P>
    for MultiPassAdapter<BYTES, NONCE>
where
    P: MultiPass<B, Word: BatchWord<B>>,
    for<'a> CpuScratch<'a>: Scratch<P::Word>,
{
    type Parameters = P::Parameters;
    const LANES: usize = P::Word::LANES;

    fn run(backend: B, batch: &mut Batch, &parameters: &P::Parameters) {
        let (routine, iterations) = (batch.routine, P::iteration_count(parameters));
        Input::<B, P::Word, BYTES, NONCE>::hash_groups::<P, _>(backend, batch, |input, memory| {
            // The main loop's `CpuScratch` escapes to no call, so its bounds checks are hoisted.
            let bytes = P::scratch_bytes(parameters);
            P::begin(backend, &mut CpuScratch::new(memory, bytes), parameters, input.words());
            P::iterate(
                backend,
                &mut CpuScratch::new(memory, bytes),
                parameters,
                routine,
                iterations,
            );
            P::end(backend, &mut CpuScratch::new(memory, bytes), parameters)
        });
    }
}

impl<P: MultiPass<IrBuilder, Word: Limbs>, const BYTES: usize, const NONCE: usize> IrAdapter<P>
    for MultiPassAdapter<BYTES, NONCE>
{
    const IR_PARTS: &[IrPart<P::Parameters>] = &[
        IrPart {
            name_and_passes: Some(("begin", 1)),
            emit_ir: |backend, parameters, input| {
                call_with_words(input, |words| {
                    P::begin(backend, &mut { backend }, parameters, words)
                });
                Vec::new()
            },
        },
        IrPart {
            name_and_passes: Some(("iterate", PASS_COUNT as u32)),
            emit_ir: |backend, parameters, _| {
                let iterations = P::iteration_count(parameters);
                assert!(
                    iterations.is_multiple_of(PASS_COUNT),
                    "iteration count {iterations} is not a multiple of {PASS_COUNT}"
                );
                P::iterate(backend, &mut { backend }, parameters, None, iterations / PASS_COUNT);
                Vec::new()
            },
        },
        IrPart {
            name_and_passes: Some(("end", 1)),
            emit_ir: |backend, parameters, _| {
                split_words(P::end(backend, &mut { backend }, parameters).as_ref())
            },
        },
    ];

    fn get_scratch_bytes(parameters: P::Parameters) -> usize {
        P::scratch_bytes(parameters)
    }
}

/// The adapter of a [`DatasetHash`].
pub struct DatasetAdapter<const BYTES: usize, const NONCE: usize>;

#[lane]
impl<P: DatasetHash, const BYTES: usize, const NONCE: usize> BatchRunner<Scalar, P>
    for DatasetAdapter<BYTES, NONCE>
{
    type Parameters = P::Parameters;
    const LANES: usize = 1;

    fn run(backend: Scalar, batch: &mut Batch, &parameters: &P::Parameters) {
        let mut dataset = P::open_cpu_dataset(batch.shared, parameters);
        Input::<_, _, BYTES, NONCE>::hash_groups::<P, _>(backend, batch, |input, _| {
            P::hash(backend, &mut dataset, parameters, input.words())
        });
    }
}

impl<P: DatasetHash, const BYTES: usize, const NONCE: usize> IrAdapter<P>
    for DatasetAdapter<BYTES, NONCE>
{
    const IR_PARTS: &[IrPart<P::Parameters>] = &[IrPart {
        name_and_passes: None,
        emit_ir: |backend, parameters, input| {
            P::hash(backend, &mut { backend }, parameters, input).to_vec()
        },
    }];
}

/// Calls `body` with `limbs` converted to the primitive's word type.
fn call_with_words<W: Limbs, T>(limbs: &[IrWord32], body: impl FnOnce(&[W]) -> T) -> T {
    // In the function that owns the vector, each of a hash's operations would need an unwind edge,
    // and so its own basic block.
    #[inline(never)]
    fn call_outlined<W, T>(words: &[W], body: impl FnOnce(&[W]) -> T) -> T {
        body(words)
    }
    call_outlined(&limbs.chunks(W::LIMB_COUNT).map(W::from_limbs).collect::<Vec<_>>(), body)
}

/// Converts words of the primitive's type to 32-bit limbs.
fn split_words<W: Limbs>(words: &[W]) -> Vec<IrWord32> {
    words.iter().flat_map(|word| word.to_limbs()).collect()
}
