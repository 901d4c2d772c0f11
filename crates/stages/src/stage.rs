//! A primitive that is compiled for one input layout.

use ir::DefaultTuning;
use lanes::CompiledVariant;

use crate::adapters::{IrAdapter, IrPart};
use crate::{Primitive, RoutineCompiler};

/// The work-group size for a stage with conflict-free tables in local memory. Only one such
/// work-group fits a compute unit, so it must be large.
pub const TABLE_GROUP_SIZE: usize = 512;

/// The stages of one primitive, one for each input layout. `P` is its parameter type.
pub type Stages<P = ()> = &'static [Stage<P>];

/// A primitive that is compiled for one input layout, on every backend.
pub struct Stage<P: 'static> {
    /// The properties that do not depend on `P`.
    pub info: StageInfo,
    /// Lists the implementation variants for CPUs, the fastest first. The last runs on any CPU.
    pub list_cpu_variants: fn() -> Vec<CompiledVariant<P>>,
    /// Returns the scratch size of one lane.
    pub get_scratch_bytes: fn(P) -> usize,
    /// See [`Primitive::get_program_period`].
    pub get_program_period: fn(P) -> Option<u64>,
    /// See [`Primitive::create_compiler`].
    pub create_compiler: fn(P) -> Option<Box<dyn RoutineCompiler>>,
    /// The code for the IR builder. Most stages have one part.
    pub ir_parts: &'static [IrPart<P>],
}

/// The properties of a stage that do not depend on its parameters.
#[derive(Clone, Copy)]
pub struct StageInfo {
    /// See [`Primitive::NAME`].
    pub name: &'static str,
    /// The input length.
    pub input_bytes: usize,
    /// The offset of the nonce in the input, or [`NO_NONCE`](crate::NO_NONCE).
    pub nonce_offset: usize,
    /// The output length.
    pub digest_bytes: usize,
    /// The default tuning parameters for GPUs.
    pub default_tuning: DefaultTuning,
}

impl<P> Stage<P> {
    /// Instantiates primitive `H` with adapter `A`. [`export_stages`](crate::export_stages) calls this.
    pub const fn new<A: IrAdapter<H>, H: Primitive<Parameters = P>>(
        (input_bytes, nonce_offset): (usize, usize),
        list_cpu_variants: fn() -> Vec<CompiledVariant<P>>,
        default_tuning: DefaultTuning,
    ) -> Self {
        Self {
            info: StageInfo {
                name: H::NAME,
                input_bytes,
                nonce_offset,
                digest_bytes: H::DIGEST_BYTES,
                default_tuning,
            },
            list_cpu_variants,
            get_scratch_bytes: A::get_scratch_bytes,
            get_program_period: H::get_program_period,
            create_compiler: H::create_compiler,
            ir_parts: A::IR_PARTS,
        }
    }
}

/// Defines a static of [`Stages`] for each primitive, so that its machine code is generated once,
/// in the calling crate.
///
/// - The type is one of the [`adapters`](crate::adapters), and the primitive.
/// - `headers` lists the length and nonce offset of each input that it takes as a first stage.
/// - `digests` lists the input lengths that it takes as a later stage.
/// - `variants` lists, the fastest first, a backend family of [`lanes::compile`] and the
///   implementation for it. The primitive itself always runs as scalar code and on the IR builder.
/// - `tuning` is its [`ir::DefaultTuning`].
#[macro_export]
macro_rules! export_stages {
    ($(
        $(#[$attribute:meta])*
        pub static $name:ident: $adapter:ident<$primitive:ty> = {
            $(headers: [$(($header_bytes:literal, $nonce_offset:literal)),+],)?
            $(digests: [$($digest_bytes:literal),+],)?
            variants: $variants:tt,
            tuning: $tuning:expr,
        };
    )*) => {$(
        $(#[$attribute])*
        pub static $name: $crate::Stages<<$primitive as $crate::Primitive>::Parameters> = &[
            $($($crate::export_stages!(
                @stage $adapter, $primitive, $header_bytes, $nonce_offset, $variants, $tuning
            ),)+)?
            $($($crate::export_stages!(
                @stage $adapter, $primitive, $digest_bytes, $crate::NO_NONCE, $variants, $tuning
            ),)+)?
        ];
    )*};
    (@stage $adapter:ident, $primitive:ty, $bytes:expr, $nonce:expr,
        [$($family:tt $variant:ty),*], $tuning:expr) => {{
        type Adapter = $crate::adapters::$adapter<{ $bytes }, { $nonce }>;
        $crate::Stage::new::<Adapter, $primitive>(
            ($bytes, $nonce),
            || {
                let mut variants = Vec::with_capacity(8);
                // Only CryptoNight's final hashes take 200 bytes, and their time is negligible.
                if const { $bytes < 200 } {
                    $(::lanes::compile!(variants, Adapter, $variant, $family);)*
                }
                ::lanes::compile!(variants, Adapter, $primitive, scalar);
                variants
            },
            $tuning,
        )
    }};
}
