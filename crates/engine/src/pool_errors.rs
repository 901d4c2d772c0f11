//! A pool's list of recent errors, in which a repeated error has one entry.

use crate::stats::ErrorRecord;

const MAX_ERROR_COUNT: usize = 10;

/// Appends `message` to `errors`, merged with an earlier occurrence if there is one.
pub(crate) fn append_error(errors: &mut Vec<ErrorRecord>, message: String) {
    let mut record = ErrorRecord::new(message);
    let is_repeated =
        |error: &ErrorRecord| iter_words(&error.message).eq(iter_words(&record.message));
    if let Some(index) = errors.iter().position(is_repeated) {
        let earlier = errors.remove(index);
        (record.first_time, record.count) = (earlier.first_time, earlier.count + 1);
    }
    errors.push(record);
    errors.drain(..errors.len().saturating_sub(MAX_ERROR_COUNT));
}

/// Omits words with a digit: difficulties, job IDs and durations differ between occurrences.
fn iter_words(message: &str) -> impl Iterator<Item = &str> {
    message.split(' ').filter(|word| !word.contains(|character: char| character.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_errors_are_counted_and_the_list_is_bounded() {
        let mut errors = Vec::new();
        for message in ["low difficulty (4e-5)", "duplicate", "low difficulty (0.02)"] {
            append_error(&mut errors, message.to_owned());
        }
        let summary: Vec<_> = errors.iter().map(|error| (&*error.message, error.count)).collect();
        assert_eq!(summary, [("duplicate", 1), ("low difficulty (0.02)", 2)]);

        ('a'..='z').for_each(|letter| append_error(&mut errors, letter.to_string()));
        assert_eq!((errors.len(), &*errors[0].message), (MAX_ERROR_COUNT, "q"));
    }
}
