//! Panels: sixteen noised rows of A or columns of B, interleaved four entries at a time.

use crate::matrix::Matrix;
use crate::noise::Noise;

/// The number of rows or columns in a panel.
pub const PANEL_WIDTH: usize = 16;
/// The number of entries in a word, the first in its least significant byte.
pub(super) const ENTRIES_PER_WORD: usize = 4;
/// Converts the bytes of a word between signed entries and entries plus 128.
pub(super) const SIGN_BITS: u32 = 0x8080_8080;

/// One word for each row or column of a panel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(64))]
pub struct PanelWords(pub [u32; PANEL_WIDTH]);

/// Replaces `panel` by the noised rows `row_indices` of `matrix`, followed by rows of zeros. Each
/// word is XORed with `bias`.
pub(super) fn pack_panel(
    matrix: &Matrix,
    noise: &Noise,
    row_indices: &[u32],
    bias: u32,
    panel: &mut Vec<PanelWords>,
) {
    let (mut factors, mut lane_masks) = (Vec::new(), [0; PANEL_WIDTH]);
    for (lane, &row_index) in row_indices.iter().enumerate() {
        let factor_row = noise.generate_factor_row(row_index);
        factors.resize(factor_row.len(), PanelWords::default());
        for (words, entry) in factors.iter_mut().zip(factor_row) {
            words.0[lane] = i32::from(entry).cast_unsigned();
        }
        lane_masks[lane] = u32::MAX;
    }

    // With 128 added, every noised entry is from 1 to 255, so the bytes of a word do not carry.
    let fill_word = u32::from_le_bytes([matrix.fill.cast_unsigned(); ENTRIES_PER_WORD]) ^ SIGN_BITS;
    let pack_words = |index_pairs: &[[u16; 2]; ENTRIES_PER_WORD]| {
        let mut words = [fill_word; PANEL_WIDTH];
        for byte_index in 0..ENTRIES_PER_WORD {
            let [added, subtracted] = index_pairs[byte_index];
            let (added, subtracted) =
                (&factors[usize::from(added)].0, &factors[usize::from(subtracted)].0);
            for lane in 0..PANEL_WIDTH {
                let entry = added[lane].wrapping_sub(subtracted[lane]);
                words[lane] = words[lane].wrapping_add(entry << (8 * byte_index));
            }
        }
        for lane in 0..PANEL_WIDTH {
            words[lane] = ((words[lane] ^ SIGN_BITS) & lane_masks[lane]) ^ bias;
        }
        PanelWords(words)
    };
    panel.clear();
    panel.extend(noise.index_pairs.as_chunks().0.iter().map(pack_words));

    for (lane, &row_index) in row_indices.iter().enumerate() {
        let offset = row_index as usize * matrix.row_length;
        let entries = matrix.get_prefix_entries(offset, matrix.row_length);
        for (words, entries) in panel.iter_mut().zip(entries.chunks(ENTRIES_PER_WORD)) {
            let mut bytes = words.0[lane].to_le_bytes();
            for (byte, entry) in bytes.iter_mut().zip(entries) {
                *byte = byte.wrapping_add_signed(entry.wrapping_sub(matrix.fill));
            }
            words.0[lane] = u32::from_le_bytes(bytes);
        }
    }
}
