//! Quantus's proof of work: a Poseidon2 sponge over the Goldilocks field.
//!
//! The sponge absorbs a 32-byte mining hash and a 64-byte nonce, four bytes to an element, and
//! yields 64 bytes. Of its five permutations the host computes the first two once for each header,
//! and the last only for a solution, since it does not affect the digest's upper half.

mod addends;
pub mod blocked_rounds;
mod header;
mod linear_algebra;
mod parameters;
mod permutation;
pub mod rounds;
mod search;
mod solver;
mod sponge;

use stages::{Tuning, export_stages};

pub use self::header::HEADER_LAYOUT;
use self::search::Search;
pub use self::solver::QuantusSolver;

export_stages! {
    /// The third and fourth permutation. Its input is not a header, but derived from one.
    pub static SEARCH: HashAdapter<Search> = {
        headers: [(128, 120)],
        variants: [words Search],
        tuning: |context| Tuning {
            max_unrolled_nodes: 0,
            uses_tensor_cores: true,
            // The FP64 unit of a GeForce card is 32 times slower than its integer unit.
            fp64_additions: context.select_for_hopper(16, 0),
            // From Ampere on, a compute unit runs one work-group, which shares the matrices.
            group_size: if context.nvidia_generation >= 8 { 512 } else { 128 },
            work_items_per_unit: 512,
            ..Tuning::default()
        },
    };
}
