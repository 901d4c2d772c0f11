//! Each vector kernel against the scalar one.

use adit_core::Level;
use adit_pearl::{PANEL_WIDTH, PanelKernel, PanelWords};

const STEP_LENGTH: usize = 32;
const STEP_COUNT: usize = 3;

fn generate_panel(width: usize, generate_entry: &mut dyn FnMut() -> i8) -> Vec<PanelWords> {
    let mut panel = vec![PanelWords::default(); STEP_COUNT * STEP_LENGTH];
    for word in panel.iter_mut().flat_map(|words| &mut words.0[..width]) {
        *word = u32::from_le_bytes(std::array::from_fn(|_| generate_entry().cast_unsigned()));
    }
    panel
}

#[test]
fn every_kernel_equals_the_scalar_kernel() {
    let kernels = PanelKernel::list_available(Level::detect_best());
    println!("kernels: {:?}", kernels.iter().map(|kernel| kernel.name).collect::<Vec<_>>());
    let mut random = fastrand::Rng::with_seed(1);
    let full_range: Vec<i8> = (-127..=127).collect();
    // The extremes would reveal saturation.
    for entries in [&full_range[..], &[-127, 127], &[127], &[-127], &[-1, 0, 1]] {
        for column_count in 1..=PANEL_WIDTH {
            let generate_entry = &mut || entries[random.usize(..entries.len())];
            let rows = generate_panel(PANEL_WIDTH, generate_entry);
            let columns = generate_panel(column_count, generate_entry);
            let multiply_panels = |kernel: &PanelKernel| {
                let add_bias =
                    |words: &PanelWords| PanelWords(words.0.map(|it| it ^ kernel.column_bias));
                let columns: Vec<_> = columns.iter().map(add_bias).collect();
                let mut sums_xors = [PanelWords([1; PANEL_WIDTH]); STEP_COUNT];
                kernel.multiply_panels(&rows, &columns, column_count, STEP_LENGTH, &mut sums_xors);
                sums_xors
            };
            let expected = multiply_panels(&kernels[0]);
            if entries == [127] && column_count == 1 {
                assert_eq!(expected[1].0[0], 1 ^ (2 * 128 * 127 * 127));
            }
            for kernel in &kernels[1..] {
                assert_eq!(
                    multiply_panels(kernel),
                    expected,
                    "{}, {column_count} columns",
                    kernel.name
                );
            }
        }
    }
}
