//! Applies the mining parameters that a pool dictates.

use adit_core::Algorithm;
use serde_json::Value;

use crate::json::fields::format_value;

/// The fields of `pearl.set_mining_params`, each with the key of the algorithm's parameter.
const PARAMETER_KEYS: [(&str, &str); 6] = [
    ("m", "m"),
    ("n", "n"),
    ("k", "k"),
    ("rank", "rank"),
    ("rows_pattern", "row_pattern"),
    ("cols_pattern", "column_pattern"),
];
const MMA_TYPE: &str = "Int7xInt7ToInt32";

/// Returns `algorithm` with the parameters among `fields`. The error contains the pool's text.
pub(super) fn apply_parameters(
    mut algorithm: Algorithm,
    fields: &Value,
) -> Result<Algorithm, String> {
    if let Some(mma_type) = fields.get("mma_type").filter(|mma_type| *mma_type != MMA_TYPE) {
        return Err(format!("mma_type is {mma_type}, not {MMA_TYPE}"));
    }
    for (field, key) in PARAMETER_KEYS {
        let value = match &fields[field] {
            Value::Null => continue,
            Value::Array(items) => items.iter().map(format_value).collect::<Vec<_>>().join(","),
            scalar => format_value(scalar),
        };
        algorithm = algorithm.with_parameter(key, &value).map_err(|error| error.to_string())?;
    }
    algorithm.solver().check_parameters().map_err(|error| error.to_string())?;
    Ok(algorithm)
}
