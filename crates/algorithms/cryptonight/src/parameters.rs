//! The parameters of CryptoNight.

/// BLAKE-256 of 32 bytes. It is a parameter, so that an edit to BLAKE does not rebuild this crate.
pub type ProgramHash = fn([u8; 32]) -> [u8; 32];

/// The parameters in which CryptoNight's variants differ without differing in code.
#[derive(Clone, Copy, Debug)]
pub struct CryptoNightParameters {
    /// The binary logarithm of the scratchpad size in bytes.
    pub(crate) scratchpad_bits: u32,
    pub(crate) iterations: usize,
    pub(crate) address_mask: u32,
    /// The block height, which seeds variant R's program.
    pub(crate) height: u64,
    /// The hash that generates variant R's program. `None` for the other variants.
    pub(crate) program_hash: Option<ProgramHash>,
}

impl CryptoNightParameters {
    /// Returns the parameters for a scratchpad of 2^`scratchpad_bits` bytes and a main loop of
    /// `iterations` that addresses all of it.
    pub const fn new(scratchpad_bits: u32, iterations: usize) -> Self {
        Self { scratchpad_bits, iterations, address_mask: 0, height: 0, program_hash: None }
            .with_address_bits(scratchpad_bits)
    }

    /// Limits the main loop to the first 2^`address_bits` bytes of the scratchpad.
    pub const fn with_address_bits(self, address_bits: u32) -> Self {
        Self { address_mask: (1 << address_bits) - 16, ..self }
    }

    /// Sets the hash that generates the program. Variant R requires it.
    pub const fn with_program_hash(self, program_hash: ProgramHash) -> Self {
        Self { program_hash: Some(program_hash), ..self }
    }
}

impl stages::Parameters for CryptoNightParameters {
    fn with_height(self, height: u64) -> Self {
        Self { height, ..self }
    }
}
