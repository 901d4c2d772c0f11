//! HMAC-SHA-256, and PBKDF2 with one iteration of it.

use lanes::{Backend, State, Word, array, lane};
use stages::Hash;

use crate::sha2::Sha2;

/// SHA-256 without unrolling: it is a small part of a memory-hard function, so code size matters
/// more.
pub type CompactSha256 = Sha2<u32, false>;

/// The inner and outer states of HMAC-SHA-256 under one key.
#[derive(Clone, Copy)]
pub struct Hmac<B: Backend>([[B::U32; 8]; 2]);

impl<B: Backend> State for Hmac<B> {
    fn for_each_node(&mut self, visit: &mut dyn FnMut(&mut u32)) {
        self.0.for_each_node(visit);
    }
}

#[lane]
impl<B: Backend> Hmac<B> {
    /// Takes a `key` of up to 64 bytes. For a longer key, pass its SHA-256.
    pub fn new<const N: usize>(backend: B, key: [B::U32; N]) -> Self {
        let mut states = [CompactSha256::start(backend); 2];
        for (state, pad) in states.iter_mut().zip([0x3636_3636u32, 0x5c5c_5c5c]) {
            let block: [_; 16] =
                array(|i| if i < N { key[i % N] ^ pad } else { backend.splat(pad) });
            CompactSha256::absorb(backend, state, &block, 64);
        }
        Self(states)
    }

    /// Absorbs the whole blocks of `message`, and returns the remaining words.
    pub fn absorb<'a>(&mut self, backend: B, message: &'a [B::U32]) -> &'a [B::U32] {
        let (blocks, tail) = message.as_chunks::<16>();
        for block in blocks {
            CompactSha256::absorb(backend, &mut self.0[0], block, 0);
        }
        tail
    }

    /// Returns the MAC of a message that ends with `tail`. `BYTES` is its length plus the 64 bytes
    /// of the key block.
    pub fn finish<const BYTES: usize>(self, backend: B, tail: &[B::U32]) -> [B::U32; 8] {
        let inner = CompactSha256::finish::<BYTES>(backend, self.0[0], tail);
        CompactSha256::finish::<96>(backend, self.0[1], &inner)
    }

    /// Derives PBKDF2's block `block_number`, counted from 1, for a salt that ends with `tail`.
    /// `BYTES` is the salt's length plus 68.
    pub fn derive_block<const BYTES: usize>(
        self,
        backend: B,
        tail: &[B::U32],
        block_number: B::U32,
    ) -> [B::U32; 8] {
        let words: [_; 16] =
            hash_common::padding::pad_block(tail, block_number.swap_bytes(), block_number);
        self.finish::<BYTES>(backend, &words[..=tail.len()])
    }

    /// Like [`Self::derive_block`], for a `salt` of any length that is uniform across lanes.
    pub fn derive_block_from_bytes(
        mut self,
        backend: B,
        salt: &[u8],
        block_number: u32,
    ) -> [B::U32; 8] {
        let mut bytes = [salt, &block_number.to_be_bytes(), &[0x80]].concat();
        bytes.resize((bytes.len() + 8).next_multiple_of(64) - 8, 0);
        bytes.extend((8 * (salt.len() as u64 + 68)).to_be_bytes());
        let word = |&bytes| backend.splat(u32::from_le_bytes(bytes));
        self.absorb(backend, &bytes.as_chunks().0.iter().map(word).collect::<Vec<_>>());
        CompactSha256::finish::<96>(
            backend,
            self.0[1],
            &array::<_, 8>(|i| self.0[0][i].swap_bytes()),
        )
    }
}
