//! NeoScrypt: two ROMix calls between two calls of FastKDF, which is built on BLAKE2s.

use arx::blake::{self, create_initial_state, flatten_rows, split_into_rows};
use arx::salsa::{Chunk, block_mix, salsa20};
use lanes::{Backend, Quad, Region, Scratch, Word, Word32, array, lane};
use stages::{MemoryHard, primitive};

use crate::parameters::{NeoScryptParameters, ScryptParameters};
use crate::scrypt::{get_table_region, ro_mix};

/// NeoScrypt with N = 128 and r = 2.
pub struct NeoScrypt;

primitive! {
    NeoScrypt: "neoscrypt", 32, NeoScryptParameters;
}

/// Returns FastKDF's two ring buffers of 256 bytes. The password buffer is followed by a copy of
/// its first 64 bytes, and the salt buffer has 32 bytes of its opposite end on each side, so that
/// no access wraps.
#[lane]
fn get_kdf_buffers(parameters: NeoScryptParameters) -> (Region, Region) {
    let password = get_table_region(64, to_scrypt_parameters(parameters)).next_region(256 + 64, 1);
    (password, password.next_region(32 + 256 + 64, 1))
}

#[lane]
fn to_scrypt_parameters(parameters: NeoScryptParameters) -> ScryptParameters {
    ScryptParameters { n_factor: 7, lookup_gap: parameters.lookup_gap }
}

#[lane]
fn chacha20<B: Backend>(backend: B, input: Chunk<B>) -> Chunk<B> {
    let mut v = split_into_rows(input);
    backend.repeat(10, &mut v, |_, v| blake::round(v, [16, 20, 24, 25], |a, _| a));
    let output = flatten_rows(v);
    array(|i| output[i] + input[i])
}

/// BLAKE2s-256 of one block, with a key of 32 bytes.
#[lane]
fn blake2s<B: Backend>(backend: B, key: [B::U32; 8], message: Chunk<B>) -> [B::U32; 8] {
    let initial = create_initial_state::<B, u32>(backend);
    let mut h = initial;
    h[0] ^= 0x0101_2020;
    let mut state = (h, array(|i| if i < 8 { key[i] } else { backend.splat(0u32) }));
    backend.repeat(2, &mut state, |block_index, (h, block): &mut (_, Chunk<B>)| {
        let block_index = B::U32::from_index(backend, block_index);
        let mut v: Chunk<B> = array(|i| if i < 8 { h[i] } else { initial[i - 8] });
        v[12] ^= (block_index + 1) << 6;
        v[14] ^= backend.splat(0u32) - block_index;
        let mut v = split_into_rows(v);
        for r in 0..10 {
            blake::round(&mut v, [16, 12, 8, 7], |a, step| {
                a + Quad::new(array(|column| block[blake::get_message_index(r, step, column)]))
            });
        }
        let v = flatten_rows(v);
        (*h, *block) = (array(|i| h[i] ^ v[i] ^ v[i + 8]), message);
    });
    state.0
}

/// Runs FastKDF's 32 iterations on the salt buffer, and returns the offset at which its output
/// starts.
#[lane]
fn run_fast_kdf<B: Backend>(
    backend: B,
    scratch: &mut impl Scratch<B::U32>,
    (password, salt): (Region, Region),
    initial_salt: &[B::U32; 64],
) -> B::U32 {
    backend.call_outlined(|| {
        for (chunk_index, offset) in (0..256 + 64).step_by(32).enumerate() {
            scratch.store(
                salt,
                backend.splat(offset as u32),
                initial_salt.as_chunks::<8>().0[(chunk_index + 7) % 8],
            );
        }
        let mut state = (backend.splat(0u32), array(|i| initial_salt[i]));
        backend.repeat(32, &mut state, |_, (buffer_offset, key)| {
            let h = blake2s(backend, *key, scratch.load(password, *buffer_offset));
            let mut sums = backend.splat(0u32);
            for i in 0..8 {
                sums += (h[i] & 0x00ff_00ff) + (h[i] >> 8 & 0x00ff_00ff);
            }
            *buffer_offset = (sums + (sums >> 16)) & 0xff;
            let old: [_; 8] = scratch.load(salt, *buffer_offset + 32);
            *key = array(|i| old[i] ^ h[i]);
            let near_start = (*buffer_offset - 32).shr_signed(31) & 256;
            let near_end = (backend.splat(224u32) - *buffer_offset).shr_signed(31) & 256;
            scratch.store(salt, *buffer_offset + 32, *key);
            scratch.store(salt, *buffer_offset + 32 + near_start - near_end, *key);
        });
        state.0
    })
}

#[lane]
impl<B: Backend> MemoryHard<B> for NeoScrypt {
    type Word = B::U32;
    type Digest = [B::U32; 8];

    fn scratch_bytes(parameters: NeoScryptParameters) -> usize {
        get_kdf_buffers(parameters).1.end()
    }

    fn hash(
        backend: B,
        scratch: &mut impl Scratch<B::U32>,
        parameters: NeoScryptParameters,
        header: &[B::U32],
    ) -> Self::Digest {
        let (password, salt) = get_kdf_buffers(parameters);
        let repeated: [_; 64] = array(|i| header[i % 20]);
        for (chunk_index, offset) in (0..256 + 64).step_by(32).enumerate() {
            scratch.store(
                password,
                backend.splat(offset as u32),
                repeated.as_chunks::<8>().0[chunk_index % 8],
            );
        }
        let read_output =
            |scratch: &mut _, buffer_offset: B::U32, chunk_index: usize| -> [B::U32; 8] {
                let words: [_; 8] = Scratch::load(
                    scratch,
                    salt,
                    ((buffer_offset + 32 * chunk_index as u32) & 0xff) + 32,
                );
                array(|i| words[i] ^ repeated[8 * chunk_index + i])
            };
        let read_full_output = |scratch: &mut _, buffer_offset: B::U32| {
            let mut x = repeated;
            for (chunk_index, words) in x.as_chunks_mut().0.iter_mut().enumerate() {
                *words = read_output(scratch, buffer_offset, chunk_index);
            }
            x
        };

        let buffer_offset = run_fast_kdf(backend, scratch, (password, salt), &repeated);
        let mut z = read_full_output(scratch, buffer_offset);
        ro_mix(backend, scratch, to_scrypt_parameters(parameters), &mut z, |z| {
            backend.call_outlined(|| block_mix(z, |chunk| chacha20(backend, chunk)))
        });
        // The salt buffer holds one block while the other is mixed, which saves 64 GPU registers.
        let mut x = read_full_output(scratch, buffer_offset);
        for (chunk_index, &words) in (0u32..).zip(z.as_chunks::<8>().0) {
            scratch.store(salt, backend.splat(32 * chunk_index), words);
        }
        ro_mix(backend, scratch, to_scrypt_parameters(parameters), &mut x, |x| {
            backend.call_outlined(|| block_mix(x, |chunk| salsa20(backend, chunk, 20)))
        });
        for (chunk_index, words) in (0u32..).zip(z.as_chunks_mut::<8>().0) {
            *words = scratch.load(salt, backend.splat(32 * chunk_index));
        }
        let buffer_offset =
            run_fast_kdf(backend, scratch, (password, salt), &array(|i| x[i] ^ z[i]));
        read_output(scratch, buffer_offset, 0)
    }
}
