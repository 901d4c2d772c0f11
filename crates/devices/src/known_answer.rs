//! The known-answer test, which a device must pass before it mines.

use std::time::{Duration, Instant};

use adit_core::{Algorithm, top_word};

use crate::error::DeviceError;
use crate::nonce_search::{NonceSearch, ReferenceHasher};

/// The known nonce and one on each side of it.
const MIN_NONCE_COUNT: usize = 3;
/// The time that the reference hasher may spend on extending the nonce range.
const REFERENCE_TIME_LIMIT: Duration = Duration::from_millis(50);

/// Tests the mining code itself, which reports only solutions. Two thresholds determine all 32 bits
/// of the known nonce's top word, and the neighbouring nonces test the other lanes of a batch of
/// `lane_count`. However slow the hash, this takes two searches and a few reference hashes.
pub(crate) fn check_mining_code(
    algorithm: Algorithm,
    lane_count: usize,
    mut search: impl FnMut(NonceSearch) -> Result<Vec<u32>, DeviceError>,
) -> Result<(), DeviceError> {
    let known = algorithm.create_known_answer()?;
    let (known_nonce, known_word) =
        (algorithm.info().header.read_nonce(&known.header), top_word(&known.digest));
    let first_nonce = known_nonce.saturating_sub(1);

    let mut reference = ReferenceHasher::new(algorithm, &known.context)?;
    let deadline = Instant::now() + REFERENCE_TIME_LIMIT;
    let mut top_words = Vec::new();
    for nonce in (first_nonce..).take(lane_count + MIN_NONCE_COUNT) {
        if nonce == known_nonce {
            top_words.push(known_word);
        } else if top_words.len() < MIN_NONCE_COUNT || Instant::now() < deadline {
            top_words.push(reference.compute_top_word(&known.header, nonce)?);
        } else {
            break;
        }
    }
    // It may hold gigabytes of memory.
    drop(reference);

    let (header, context) =
        (&algorithm.info().header.replace_nonce(&known.header, 0), &known.context);
    let just_below = known_word.saturating_sub(1);
    for (top_words, threshold) in
        [(&top_words[..], known_word), (&top_words[..MIN_NONCE_COUNT], just_below)]
    {
        let nonce_count = top_words.len() as u32;
        let meets_threshold = |nonce: &u32| top_words[(nonce - first_nonce) as usize] <= threshold;
        let expected: Vec<u32> =
            (first_nonce..first_nonce + nonce_count).filter(meets_threshold).collect();
        let mut solutions =
            search(NonceSearch { header, context, first_nonce, nonce_count, threshold })?;
        solutions.sort_unstable();
        if solutions != expected {
            let correct_count = expected.iter().filter(|nonce| solutions.contains(nonce)).count();
            return Err(DeviceError::WrongAnswer(format!(
                "the known-answer test over {nonce_count} nonces missed {} solutions and \
                 reported {} invalid ones",
                expected.len() - correct_count,
                solutions.len() - correct_count,
            )));
        }
    }
    Ok(())
}

/// If the header selects the stage order, tests each stage in the first position against the
/// reference hasher.
pub(crate) fn check_stage_orders(
    algorithm: Algorithm,
    mut search: impl FnMut(NonceSearch) -> Result<Vec<u32>, DeviceError>,
) -> Result<(), DeviceError> {
    let context = &algorithm.create_test_context()?;
    let headers = (0..16).map(|digit| vec![0x11 * digit; algorithm.info().header.typical_bytes]);
    for header in headers.filter(|header| algorithm.solver().compute_kernel_order(header).is_some())
    {
        let word = ReferenceHasher::new(algorithm, context)?.compute_top_word(&header, 0)?;
        let mut search_at = |threshold| {
            search(NonceSearch {
                header: &header,
                context,
                first_nonce: 0,
                nonce_count: 1,
                threshold,
            })
        };
        if search_at(word)? != [0] || !search_at(word.saturating_sub(1))?.is_empty() {
            let message = format!("incorrect digest for a header filled with {:#04x}", header[0]);
            return Err(DeviceError::WrongAnswer(message));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tests a mock device that passes each top word through `fault`.
    fn check_with(fault: impl Fn(u32) -> u32) -> Result<(), DeviceError> {
        let algorithm = registry::find_algorithm("sha256d").unwrap();
        check_mining_code(
            algorithm,
            8,
            |NonceSearch { header, first_nonce, nonce_count, threshold, .. }| {
                let word = |nonce| {
                    top_word(
                        &algorithm
                            .hash_header(
                                &algorithm.info().header.replace_nonce(header, nonce),
                                &Default::default(),
                            )
                            .unwrap(),
                    )
                };
                let nonces = (first_nonce..first_nonce + nonce_count).rev();
                Ok(nonces.filter(|&nonce| fault(word(nonce)) <= threshold).collect())
            },
        )
    }

    #[test]
    fn correct_device_passes_with_solutions_in_any_order() {
        check_with(|word| word).unwrap();
    }

    #[test]
    fn any_single_bit_error_fails() {
        for bit in 0..32 {
            let result = check_with(|word| word ^ 1 << bit);
            assert!(matches!(result, Err(DeviceError::WrongAnswer(_))), "bit {bit}");
        }
    }
}
