//! Linear systems over the field, from which constants are derived.

use lanes::goldilocks::Element;

/// Returns coefficients with which the `vectors` add up to `target`.
///
/// # Panics
///
/// If `target` is not in their span.
pub fn solve_combination<const N: usize>(
    vectors: &[[Element; N]],
    target: [Element; N],
) -> Vec<Element> {
    let create_equation = |i: usize| vectors.iter().chain([&target]).map(|v| v[i]).collect();
    let mut equations: Vec<Vec<Element>> = (0..N).map(create_equation).collect();
    let mut pivot_columns = Vec::new();
    for column in 0..vectors.len() {
        let rank = pivot_columns.len();
        let Some(row) = (rank..N).find(|&row| equations[row][column] != Element::ZERO) else {
            continue;
        };
        equations.swap(rank, row);
        let scale = equations[rank][column].invert();
        let pivot: Vec<_> = equations[rank].iter().map(|&entry| entry * scale).collect();
        for equation in &mut equations {
            let factor = equation[column];
            equation
                .iter_mut()
                .zip(&pivot)
                .for_each(|(entry, &term)| *entry = *entry - factor * term);
        }
        equations[rank] = pivot;
        pivot_columns.push(column);
    }

    let mut constants = equations.iter().map(|equation| equation[vectors.len()]);
    let mut coefficients = vec![Element::ZERO; vectors.len()];
    for (column, constant) in pivot_columns.into_iter().zip(&mut constants) {
        coefficients[column] = constant;
    }
    assert!(constants.all(|constant| constant == Element::ZERO), "target is outside the span");
    coefficients
}
