//! The four kinds of primitive, and their parameters.

use lanes::{Dataset, Routine, Scalar, Scratch, SubgroupBackend, Word, lane};

/// The properties of a primitive that are the same on every backend.
pub trait Primitive {
    /// What algorithms may vary without recompiling it. `()` if nothing.
    type Parameters: Parameters;
    /// The name in kernels, reports and the tuning file.
    const NAME: &'static str;
    /// The output length.
    const DIGEST_BYTES: usize;

    /// Returns how many consecutive blocks share a program, if the height generates one.
    fn get_program_period(_: Self::Parameters) -> Option<u64> {
        None
    }

    /// Creates a JIT compiler for that program, if there is one for this system.
    fn create_compiler(_: Self::Parameters) -> Option<Box<dyn RoutineCompiler>> {
        None
    }
}

/// The run-time parameters of a primitive. A type overrides only the setters that apply to it.
#[lane]
pub trait Parameters: Copy + Send + Sync + 'static {
    /// Sets the block height.
    fn with_height(self, _height: u64) -> Self {
        self
    }

    /// Sets the time-memory trade-off: store every `lookup_gap`-th row, and recompute the others.
    fn with_lookup_gap(self, _lookup_gap: u32) -> Self {
        self
    }
}

impl Parameters for () {}

/// One thread's JIT compiler for a program that the block height generates.
pub trait RoutineCompiler: Send {
    /// Returns the machine code for `height`, or `None` if it must be interpreted.
    fn compile(&mut self, height: u64) -> Option<Routine<'_>>;
}

/// A hash that takes its message block by block, on backend `B`.
///
/// The steps are separate so that the blocks before a header's nonce are absorbed once (the
/// midstate), not once per lane.
#[lane]
pub trait Hash<B: Copy>: Primitive {
    /// The unit of its input and output.
    type Word: Copy;
    /// The chaining state between blocks.
    type State: Copy;
    /// An array that starts with the digest.
    type Digest: AsRef<[Self::Word]>;
    /// The length of a block.
    const BLOCK_BYTES: usize;
    /// Whether a message's last block goes to [`Self::finish`] even when it is full.
    const FINISHES_FULL_BLOCK: bool = false;

    /// The state before the first block.
    fn start(backend: B) -> Self::State;

    /// Absorbs one whole block, which ends `end` bytes into the message.
    fn absorb(backend: B, state: &mut Self::State, block: &[Self::Word], end: usize);

    /// Pads and absorbs the `tail` of a message of `BYTES` bytes.
    fn finish<const BYTES: usize>(
        backend: B,
        state: Self::State,
        tail: &[Self::Word],
    ) -> Self::Digest;

    /// Hashes a message of `BYTES` bytes.
    fn hash<const BYTES: usize>(backend: B, message: &[Self::Word]) -> Self::Digest {
        Self::resume::<BYTES>(backend, Self::start(backend), message, 0)
    }

    /// Hashes a message of `BYTES` bytes whose first `absorbed_blocks` blocks are in `state`.
    fn resume<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        message: &[Self::Word],
        absorbed_blocks: usize,
    ) -> Self::Digest {
        let mut tail = message;
        if const { BYTES >= Self::BLOCK_BYTES + Self::FINISHES_FULL_BLOCK as usize } {
            let blocks = (BYTES - usize::from(Self::FINISHES_FULL_BLOCK)) / Self::BLOCK_BYTES;
            let block_words = Self::BLOCK_BYTES / BYTES.div_ceil(message.len());
            for block in absorbed_blocks..blocks {
                let words = &message[block * block_words..][..block_words];
                Self::absorb(backend, &mut state, words, (block + 1) * Self::BLOCK_BYTES);
            }
            tail = &message[blocks * block_words..];
        }
        Self::finish::<BYTES>(backend, state, tail)
    }
}

/// A function that needs scratch memory, on backend `B`.
pub trait MemoryHard<B>: Primitive {
    /// The unit of its input, output and memory.
    type Word: Word;
    /// An array that starts with the digest.
    type Digest: AsRef<[Self::Word]>;

    /// The scratch size of one lane.
    fn scratch_bytes(parameters: Self::Parameters) -> usize;

    /// Hashes `input`.
    fn hash(
        backend: B,
        scratch: &mut impl Scratch<Self::Word>,
        parameters: Self::Parameters,
        input: &[Self::Word],
    ) -> Self::Digest;
}

/// A memory-hard function whose main loop is so long that a GPU runs it in several passes. All
/// state between its three methods is in the scratch memory.
pub trait MultiPass<B>: Primitive {
    /// The unit of its input, output and memory.
    type Word: Word;
    /// An array that starts with the digest.
    type Digest: AsRef<[Self::Word]>;

    /// The scratch size of one lane.
    fn scratch_bytes(parameters: Self::Parameters) -> usize;

    /// The total length of the main loop.
    fn iteration_count(parameters: Self::Parameters) -> usize;

    /// Runs everything before the main loop.
    fn begin(
        backend: B,
        scratch: &mut impl Scratch<Self::Word>,
        parameters: Self::Parameters,
        input: &[Self::Word],
    );

    /// Runs the next `iterations` of the main loop. `routine` is from [`Primitive::create_compiler`].
    fn iterate(
        backend: B,
        scratch: &mut impl Scratch<Self::Word>,
        parameters: Self::Parameters,
        routine: Option<Routine>,
        iterations: usize,
    );

    /// Runs everything after the main loop.
    fn end(
        backend: B,
        scratch: &mut impl Scratch<Self::Word>,
        parameters: Self::Parameters,
    ) -> Self::Digest;
}

/// A function that reads a shared dataset at random. It is bound by memory latency, so a CPU runs
/// it as scalar code.
pub trait DatasetHash: Primitive {
    /// Returns the CPU's lookup, given the bytes that all lanes share.
    fn open_cpu_dataset(shared: &[u8], _: Self::Parameters) -> impl Dataset<Scalar> {
        shared
    }

    /// Hashes `input`. The result starts with the digest.
    fn hash<B: SubgroupBackend>(
        backend: B,
        dataset: &mut impl Dataset<B>,
        parameters: Self::Parameters,
        input: &[B::U32],
    ) -> [B::U32; 16];
}

/// Implements [`Primitive`] from a name, a digest length in bytes and an optional parameter type.
#[macro_export]
macro_rules! primitive {
    ($($type:ty: $name:literal, $digest_bytes:literal $(, $parameters:ty)?;)*) => {$(
        impl $crate::Primitive for $type {
            type Parameters = $crate::primitive!(@or_unit $($parameters)?);
            const NAME: &'static str = $name;
            const DIGEST_BYTES: usize = $digest_bytes;
        }
    )*};
    (@or_unit) => { () };
    (@or_unit $parameters:ty) => { $parameters };
}
