//! Parsers for the fields of a message, as lenient as real pools require.

use adit_core::Target;
use serde_json::{Value, json};

const MAX_JOB_ID_BYTES: usize = 256;

pub(crate) fn is_blank(value: &Value) -> bool {
    [Value::Null, json!(false), json!(0), json!(""), json!([]), json!({})].contains(value)
}

/// Parses a number, which may be encoded as a string.
pub(super) fn parse_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Parses a finite, positive number, which may be encoded as a string.
pub fn parse_difficulty(value: &Value) -> Option<f64> {
    parse_number(value).filter(|number| number.is_finite() && *number > 0.0)
}

pub(crate) fn parse_whole_number(value: &Value) -> Option<u64> {
    parse_number(value).filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|n| n as u64)
}

/// Formats `value` as text, a string without its quotes.
pub(crate) fn format_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Decodes a hex string.
pub fn parse_hex_bytes(value: &Value) -> Option<Vec<u8>> {
    hex::decode(value.as_str()?).ok()
}

/// Decodes a hex string of exactly `N` bytes.
pub fn parse_hex_array<const N: usize>(value: &Value) -> Option<[u8; N]> {
    parse_hex_bytes(value)?.try_into().ok()
}

/// Returns the digits of a hex string, without the optional `0x` of the Ethash family.
pub fn parse_hex_digits(value: &Value) -> Option<&str> {
    let text = value.as_str()?;
    let digits = text.strip_prefix("0x").unwrap_or(text);
    digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(digits)
}

/// Parses 64 hex digits with an optional `0x`.
pub fn parse_hash(value: &Value) -> Option<[u8; 32]> {
    hex::decode(parse_hex_digits(value)?).ok()?.try_into().ok()
}

/// Parses a non-zero big-endian target, whose leading zeros may be omitted.
pub(crate) fn parse_target(value: &Value) -> Option<Target> {
    let bytes = hex::decode(format!("{:0>64}", parse_hex_digits(value)?)).ok()?;
    bytes.try_into().ok().filter(|bytes| *bytes != [0; 32]).map(Target::from_be_bytes)
}

/// Parses eight hex digits, big-endian.
pub fn parse_hex_word(value: &Value) -> Option<u32> {
    parse_hex_array(value).map(u32::from_be_bytes)
}

/// Parses a flag, which may be encoded as a string or a number.
pub(crate) fn is_true(value: &Value) -> bool {
    [json!(true), json!("true"), json!(1)].contains(value)
}

/// Returns the parameter at `index`, or null if there is none.
pub fn get_param(params: &[Value], index: usize) -> &Value {
    params.get(index).unwrap_or(&Value::Null)
}

/// Parses a block height. A JSON number above 2^53 is not exact.
pub(crate) fn parse_height(value: &Value) -> Option<u64> {
    parse_whole_number(value).filter(|&height| height < 1 << 53)
}

pub(crate) fn parse_job_id(id: &Value) -> Result<Value, String> {
    if !id.is_number() && id.as_str().is_none_or(|id| id.len() > MAX_JOB_ID_BYTES) {
        return Err(format!(
            "the job id is not a number or a string of at most {MAX_JOB_ID_BYTES} bytes"
        ));
    }
    Ok(id.clone())
}
