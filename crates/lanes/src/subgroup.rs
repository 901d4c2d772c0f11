//! Hashes whose state is distributed over a subgroup of sixteen lanes, which are sixteen work-items
//! on a GPU.

use crate::{NarrowBackend, Scalar, ScalarWord, State, lane};

/// The number of lanes in a subgroup.
pub const SUBGROUP_SIZE: usize = 16;

/// A backend with subgroups, and with the less common operations of ProgPoW's random programs.
pub trait SubgroupBackend: NarrowBackend {
    /// One `S` per subgroup lane.
    type Subgroup<S: State>: State;

    /// Runs `body`, the only scope in which subgroups may be used. On a GPU sixteen adjacent
    /// work-items form a subgroup and run `body` once for each of their nonces, so `body` may read
    /// no per-nonce word other than `input`.
    fn with_subgroup<const IN: usize, const OUT: usize>(
        self,
        input: [Self::U32; IN],
        body: impl FnMut([Self::U32; IN]) -> [Self::U32; OUT],
    ) -> [Self::U32; OUT];

    /// Creates each subgroup lane's state by calling `initialize` with its lane ID.
    fn create_subgroup<S: State>(self, initialize: impl FnMut(Self::U32) -> S)
    -> Self::Subgroup<S>;

    /// Calls `update` with the ID and the state of each subgroup lane.
    fn for_each_subgroup_lane<S: State>(
        self,
        subgroup: &mut Self::Subgroup<S>,
        update: impl FnMut(Self::U32, &mut S),
    );

    /// Returns the word that `select_word` takes from the state of subgroup lane `lane_id %
    /// SUBGROUP_SIZE`.
    fn broadcast_word<S: State>(
        self,
        subgroup: &Self::Subgroup<S>,
        lane_id: Self::U32,
        select_word: impl Fn(&S) -> Self::U32,
    ) -> Self::U32;

    /// Returns the high word of the 64-bit product.
    fn multiply_high(self, a: Self::U32, b: Self::U32) -> Self::U32;

    /// Returns the unsigned minimum of `a` and `b`.
    fn minimum(self, a: Self::U32, b: Self::U32) -> Self::U32;

    /// Counts the leading zero bits of `word`.
    fn leading_zeros(self, word: Self::U32) -> Self::U32;

    /// Counts the set bits of `word`.
    fn count_ones(self, word: Self::U32) -> Self::U32;
}

#[lane]
impl SubgroupBackend for Scalar {
    type Subgroup<S: State> = [S; SUBGROUP_SIZE];

    fn with_subgroup<const IN: usize, const OUT: usize>(
        self,
        input: [ScalarWord<u32>; IN],
        mut body: impl FnMut([ScalarWord<u32>; IN]) -> [ScalarWord<u32>; OUT],
    ) -> [ScalarWord<u32>; OUT] {
        body(input)
    }

    fn create_subgroup<S: State>(
        self,
        mut initialize: impl FnMut(ScalarWord<u32>) -> S,
    ) -> Self::Subgroup<S> {
        std::array::from_fn(|lane_id| initialize(ScalarWord(lane_id as u32)))
    }

    fn for_each_subgroup_lane<S: State>(
        self,
        subgroup: &mut Self::Subgroup<S>,
        mut update: impl FnMut(ScalarWord<u32>, &mut S),
    ) {
        (0..).zip(subgroup).for_each(|(lane_id, state)| update(ScalarWord(lane_id), state));
    }

    fn broadcast_word<S: State>(
        self,
        subgroup: &Self::Subgroup<S>,
        lane_id: ScalarWord<u32>,
        select_word: impl Fn(&S) -> ScalarWord<u32>,
    ) -> ScalarWord<u32> {
        select_word(&subgroup[lane_id.0 as usize % SUBGROUP_SIZE])
    }

    fn multiply_high(self, a: ScalarWord<u32>, b: ScalarWord<u32>) -> ScalarWord<u32> {
        ScalarWord(((u64::from(a.0) * u64::from(b.0)) >> 32) as u32)
    }

    fn minimum(self, a: ScalarWord<u32>, b: ScalarWord<u32>) -> ScalarWord<u32> {
        ScalarWord(a.0.min(b.0))
    }

    fn leading_zeros(self, word: ScalarWord<u32>) -> ScalarWord<u32> {
        ScalarWord(word.0.leading_zeros())
    }

    fn count_ones(self, word: ScalarWord<u32>) -> ScalarWord<u32> {
        ScalarWord(word.0.count_ones())
    }
}
