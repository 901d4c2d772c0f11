//! Searches for the settings that maximise an algorithm's hashrate on a device.

mod commands;
mod evaluator;
mod line_search;
mod parameter_change;
mod plan_summary;
mod search;
mod stage_order;

pub use evaluator::TuningBudget;
pub use parameter_change::TunedParameter;
pub use search::TuningResult;
