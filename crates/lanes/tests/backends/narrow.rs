//! Mixed-width operations and pairs, on the interleaved backends.

use lanes::{BatchWord, NarrowBackend, Scalar, ScalarWord, lane};

use crate::harness::{Operations, assert_match_scalar, compile_operations};

struct NarrowOperations;

#[lane]
impl<B: NarrowBackend<U64: BatchWord<B>>> Operations<B> for NarrowOperations {
    type Word = B::U64;

    fn apply(
        backend: B,
        operation: u32,
        _: u32,
        [a, b, c, d]: [B::U64; 4],
        _: &mut [u8],
    ) -> [B::U64; 4] {
        let (x, y) = (backend.join_pair([a, b]), backend.join_pair([c, d]));
        let ([first, second], [third, fourth]) = match operation {
            0 => (backend.split_pair(x + y), backend.split_pair(x ^ y)),
            1 => (
                backend.split_pair(backend.aes_round(x, y)),
                backend.split_pair(backend.multiply_halves(x)),
            ),
            2 => (
                backend.widening_multiply(a, b),
                [backend.divide(a, b | 1), backend.sqrt_times_four(a >> 2 | 1 << 62)],
            ),
            _ => {
                let [low, high] = backend.split(a);
                (
                    [
                        backend.join(high, backend.rotl_variable(low, high)),
                        backend.keep_in_integer_register(b),
                    ],
                    [c, d],
                )
            }
        };
        [first, second, third, fourth]
    }
}

#[test]
fn narrow_operations_match_scalar() {
    assert_match_scalar(
        &compile_operations!(NarrowOperations: scalar),
        &compile_operations!(NarrowOperations: 2, 4),
        4,
    );
}

#[test]
fn scalar_sqrt_times_four_rounds_to_nearest() {
    let mut rng = fastrand::Rng::with_seed(0);
    for x in
        [1 << 62, (1 << 63) - 1].into_iter().chain((0..1000).map(|_| rng.u64(1 << 62..1 << 63)))
    {
        // 4√x in units of 1/1024.
        let exact = (u128::from(x) << 24).isqrt();
        let actual = u128::from(Scalar.sqrt_times_four(ScalarWord(x)).0) << 10;
        assert!(actual.abs_diff(exact) <= 513, "x = {x}");
    }
}
