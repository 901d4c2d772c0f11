//! JSON parsing with limits on nesting depth and value count.

use serde_json::Value;

use crate::error::PoolError;

/// Real messages have a nesting depth of five.
const MAX_NESTING: usize = 16;

/// Parses the JSON values that `text` starts with. `max_values` bounds their memory use, which
/// depends on the value count more than on the text length.
pub(crate) fn parse_json(text: &str, max_values: usize) -> Result<Vec<Value>, PoolError> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(Vec::new());
    }
    check_limits(text, max_values)?;
    let values = serde_json::Deserializer::from_str(text).into_iter().map_while(Result::ok);
    Ok(values.take_while(|value: &Value| value.is_object() || value.is_array()).collect())
}

fn check_limits(text: &str, max_values: usize) -> Result<(), PoolError> {
    let (mut depth, mut values, mut in_string) = (0usize, 0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => _ = bytes.next(),
            (false, b'{' | b'[') => (depth, values) = (depth + 1, values + 1),
            (false, b'}' | b']') => depth = depth.saturating_sub(1),
            (false, b',') => values += 1,
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(PoolError::LimitExceeded { limit: MAX_NESTING, what: "levels of nesting" });
        }
        if values > max_values {
            return Err(PoolError::LimitExceeded {
                limit: max_values,
                what: "values in one message",
            });
        }
    }
    Ok(())
}
