//! The loop unrolling of `#[lane]`.

use lanes::lane;

#[lane]
fn collect_indices<const END: usize>(run_time_end: usize) -> Vec<usize> {
    let mut indices = Vec::new();
    for i in 2..4 {
        // Compiles only if the loop is unrolled with a constant index.
        indices.push(const { i });
    }
    for i in 1..END {
        indices.push(100 + i);
    }
    for i in 0..=1 {
        indices.push(200 + i);
    }
    for i in 0..run_time_end {
        indices.push(300 + i);
    }
    indices
}

#[test]
fn unrolled_loops_visit_the_same_indices_in_order() {
    let expected: Vec<_> = [2..4, 101..164, 200..202, 300..303].into_iter().flatten().collect();
    assert_eq!(collect_indices::<64>(3), expected);
    assert_eq!(collect_indices::<0>(0), [2, 3, 200, 201]);
}
