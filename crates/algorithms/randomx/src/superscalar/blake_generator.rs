//! BlakeGenerator (3.5): the pseudorandom numbers from which a key's programs are generated.

use crate::blake2b::hash512;
use crate::memory::LINE_BYTES;

pub(super) struct BlakeGenerator {
    bytes: [u8; LINE_BYTES],
    position: usize,
}

impl BlakeGenerator {
    pub fn new(key: &[u8]) -> Self {
        let bytes = std::array::from_fn(|i| key.get(i).copied().unwrap_or(0));
        Self { bytes, position: LINE_BYTES }
    }

    fn next_bytes<const N: usize>(&mut self) -> [u8; N] {
        if self.position + N > LINE_BYTES {
            *self = Self { bytes: bytemuck::cast(hash512(&self.bytes)), position: 0 };
        }
        self.position += N;
        std::array::from_fn(|i| self.bytes[self.position - N + i])
    }

    pub fn next_byte(&mut self) -> u8 {
        self.next_bytes::<1>()[0]
    }

    pub fn next_word(&mut self) -> u32 {
        u32::from_le_bytes(self.next_bytes())
    }

    /// Chooses one of two or four `options`.
    pub fn choose_option<T: Copy>(&mut self, options: &[T]) -> T {
        options[usize::from(self.next_byte()) % options.len()]
    }

    /// Chooses one of `registers`, if there is any. A single candidate consumes no random number.
    pub fn choose_register(&mut self, registers: &[u8]) -> Option<u8> {
        match registers.len() {
            0 | 1 => registers.first().copied(),
            count => Some(registers[self.next_word() as usize % count]),
        }
    }
}
