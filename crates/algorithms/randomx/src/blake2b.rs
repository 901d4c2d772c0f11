//! Hash512 and Hash256, which are BLAKE2b.

use crate::memory::Line;

pub(crate) fn hash512(bytes: &[u8]) -> Line {
    bytemuck::cast(*blake2b_simd::blake2b(bytes).as_array())
}

pub(crate) fn hash256(parts: &[&[u8]]) -> [u8; 32] {
    let mut state = blake2b_simd::Params::new().hash_length(32).to_state();
    for part in parts {
        state.update(part);
    }
    bytemuck::pod_read_unaligned(state.finalize().as_bytes())
}
