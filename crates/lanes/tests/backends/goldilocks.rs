//! Arithmetic in the Goldilocks field.

use lanes::goldilocks::{Element, GoldilocksBackend, LimbSum, MODULUS, REDUCTION_BIAS};
use lanes::{BatchWord, Scalar, ScalarWord, array, lane};

use crate::harness::{Operations, assert_match_scalar, compile_operations};

/// Words that cause each carry and borrow. They are also the constant factors and addends.
static BOUNDARY_WORDS: [u64; 12] = [
    0,
    1,
    0xffff_ffff,
    1 << 32,
    1 << 48,
    1 << 63,
    0x9e37_79b9_7f4a_7c15,
    MODULUS - 2,
    MODULUS - 1,
    MODULUS,
    MODULUS + 1,
    u64::MAX,
];

struct FieldOperations;

#[lane]
impl<B: GoldilocksBackend<U64: BatchWord<B>>> Operations<B> for FieldOperations {
    type Word = B::U64;

    fn apply(
        backend: B,
        operation: u32,
        parameter: u32,
        [a, b, c, d]: [B::U64; 4],
        _: &mut [u8],
    ) -> [B::U64; 4] {
        let index = parameter as usize % BOUNDARY_WORDS.len();
        let results = if operation == 0 {
            let affine = backend.multiply_add(a, BOUNDARY_WORDS[index], b);
            [backend.add_elements(a, b), backend.multiply(a, b), backend.square(a), affine]
        } else {
            let product =
                backend.multiply_to_sum([a, b], &BOUNDARY_WORDS, backend.constant_index(index));
            let sum = LimbSum::from_word(c).add_word(d);
            [
                backend.reduce_sum(product),
                backend.reduce_sum(backend.add_sums::<false>(product, sum)),
                backend.reduce_sum(backend.add_sums::<true>(product, sum)),
                backend.reduce_sum(LimbSum { low: a >> 16, high: b >> 16 }),
            ]
        };
        array(|i| backend.canonicalize(results[i]))
    }
}

#[test]
fn field_operations_match_scalar() {
    assert_match_scalar(
        &compile_operations!(FieldOperations: scalar),
        &compile_operations!(FieldOperations: words),
        2,
    );
}

#[test]
fn scalar_field_operations_match_their_definitions() {
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..20_000 {
        let words: [u64; 4] =
            array(|_| BOUNDARY_WORDS.get(rng.usize(..16)).copied().unwrap_or_else(|| rng.u64(..)));
        let index = rng.usize(..BOUNDARY_WORDS.len());
        let ([a, b, c, d], constant) =
            (words.map(Element::new), Element::new(BOUNDARY_WORDS[index]));
        let (product, bias) = (a * b + constant, Element::new(REDUCTION_BIAS));
        let limbs = Element::new(words[0] >> 16) + Element::new(u128::from(words[1] >> 16) << 32);
        let expected = [
            [a + b, a * b, a * a, a * constant + b],
            [product, product + c + d, product + c + d + c + d, limbs].map(|sum| sum + bias),
        ];
        for (operation, expected) in (0..).zip(expected) {
            let operands = words.map(ScalarWord);
            let actual = FieldOperations::apply(Scalar, operation, index as u32, operands, &mut []);
            assert_eq!(actual.map(|word| word.0), expected.map(Element::to_u64), "{words:x?}");
        }
    }
}

#[test]
fn element_times_its_inverse_is_one() {
    for element in BOUNDARY_WORDS.map(Element::new) {
        assert_eq!(element * element.invert() == Element::ONE, element != Element::ZERO);
    }
}
