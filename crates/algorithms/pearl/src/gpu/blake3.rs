//! The keyed BLAKE3 hash of one block, as a lane program.

use arx::blake::{create_initial_state, flatten_rows, get_message_index, round, split_into_rows};
use lanes::{Backend, Quad, array, lane};

const BLOCK_BYTES: u32 = 64;
/// `CHUNK_START`, `CHUNK_END`, `ROOT` and `KEYED_HASH`.
const FLAGS: u32 = 0b1_1011;
const PERMUTATION: [usize; 16] = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];

/// Returns the hash of the 16 words of `message` under the 8 words of `key`.
#[lane]
pub(super) fn hash_block<B: Backend>(
    backend: B,
    key: &[B::U32],
    message: &[B::U32],
) -> [B::U32; 8] {
    let initial_state = create_initial_state::<B, u32>(backend);
    let mut rows = split_into_rows(array(|i| match i {
        0..8 => key[i],
        8..12 => initial_state[i - 8],
        _ => backend.splat([0, 0, BLOCK_BYTES, FLAGS][i - 12]),
    }));
    let mut message: [_; 16] = array(|i| message[i]);
    for _ in 0..7 {
        round(&mut rows, [16, 12, 8, 7], |row, step| {
            // BLAKE's first round takes the words in their natural order.
            row + Quad::new(array(|column| message[get_message_index(0, step, column)]))
        });
        message = array(|i| message[PERMUTATION[i]]);
    }
    let words = flatten_rows(rows);
    array(|i| words[i] ^ words[i + 8])
}
