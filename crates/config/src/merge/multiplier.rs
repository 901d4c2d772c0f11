//! Converts sgminer's `difficulty-multiplier` and cpuminer's `diff-factor` to each pool's `difficulty-factor`.
//!
//! sgminer scales the pool's difficulty by one constant of the algorithm, and the target by another.
//! The setting replaces the first constant, so the factor is the second divided by the setting.
//! cpuminer's setting multiplies the algorithm's factor.

use adit_core::{AlgorithmInfo, JobFormat};

use super::layer::Layer;
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::schema::{Key, Value};
use crate::setting::Setting;

const RELATIVE_TOLERANCE: f64 = 1e-12;

/// Sets the factor of each pool that has none. An invalid factor is an error, because ignoring the
/// multiplier would change every share target.
pub fn convert_to_factors(
    common: &mut Layer,
    pools: &mut [Layer],
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let settings = [Key::Multiplier, Key::TargetScale].map(|key| common.remove(key));
    let Some(Setting { value: Some(Ok(value)), origin, .. }) =
        settings.into_iter().flatten().next()
    else {
        return Ok(());
    };
    for (number, pool) in (1..).zip(pools).filter(|(_, pool)| !pool.contains(Key::DifficultyFactor))
    {
        let algorithm = pool.get_algorithm().unwrap_or(registry::get_default_algorithm()).info();
        if algorithm.job_format != JobFormat::BitcoinHeader {
            let warning = format!("ignored for pool {number}, whose protocol is not Stratum v1");
            diagnostics.add_warning(&origin, &warning);
            continue;
        }
        let factor = compute_factor(algorithm, &value);
        let setting = Setting::new(Key::DifficultyFactor, factor.to_string(), &origin);
        if let Some(Err(message)) = &setting.value {
            return Err(origin.create_error(format!(
                "gives pool {number} the difficulty factor {factor}: {message}"
            )));
        }
        pool.push(setting);
    }
    Ok(())
}

fn compute_factor(algorithm: &AlgorithmInfo, setting: &Value) -> f64 {
    let factor = match *setting {
        Value::Multiplier(multiplier) => {
            registry::get_sgminer_target_factor(algorithm) / multiplier
        }
        Value::TargetScale(scale) => algorithm.difficulty_factor * scale,
        _ => algorithm.difficulty_factor,
    };
    // Removes the rounding error of a quotient such as 256 / 0.00001.
    if (factor / factor.round() - 1.0).abs() < RELATIVE_TOLERANCE { factor.round() } else { factor }
}
