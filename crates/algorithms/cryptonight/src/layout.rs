//! The layout of CryptoNight's scratch memory.

use lanes::{Region, lane};

use crate::parameters::CryptoNightParameters;

/// The layout of a lane's memory: the scratchpad, then the state that is saved between passes.
#[derive(Clone, Copy)]
pub(crate) struct ScratchLayout {
    pub region: Region,
    pub scratchpad_bytes: usize,
}

#[lane]
impl ScratchLayout {
    pub fn new(parameters: CryptoNightParameters) -> Self {
        let scratchpad_bytes = 1 << parameters.scratchpad_bits;
        Self { region: Region::new(scratchpad_bytes + 512, 16), scratchpad_bytes }
    }

    /// The offset of the Keccak state, which is padded to whole 16-byte pairs.
    pub fn keccak_state_offset(self) -> u64 {
        self.scratchpad_bytes as u64
    }

    pub fn registers_offset(self) -> u64 {
        self.scratchpad_bytes as u64 + 256
    }
}
