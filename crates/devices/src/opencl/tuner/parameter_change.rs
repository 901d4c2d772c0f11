//! The parameters that a search can change, and changes to their values.

use std::fmt;
use std::num::NonZero;

use super::plan_summary::{PlanSummary, StageNames};
use crate::opencl::tuning_file::Tuning;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Parameter {
    Stage { name: &'static str, stages: StageNames },
    LookupGap,
    QueueCount,
    NonceCount,
}

impl Parameter {
    /// Returns its key in the tuning file.
    fn get_key(&self) -> &'static str {
        match self {
            Self::Stage { name, .. } => name,
            Self::LookupGap => "lookup_gap",
            Self::QueueCount => "queues",
            Self::NonceCount => "nonces",
        }
    }

    /// Returns the stages that it applies to. Empty for a parameter of the whole program.
    pub fn stages(&self) -> &[&'static str] {
        match self {
            Self::Stage { stages, .. } => stages,
            _ => &[],
        }
    }

    /// Returns its value in `summary`, or `None` if it is automatic.
    pub fn get_value(&self, summary: &PlanSummary) -> Option<u32> {
        match self {
            Self::Stage { name, stages } => stages
                .iter()
                .filter_map(|&stage| summary.values.get(stage)?.get(*name))
                .max()
                .copied(),
            Self::LookupGap => Some(summary.lookup_gap),
            Self::QueueCount => Some(summary.queue_count),
            Self::NonceCount => summary.nonce_count,
        }
    }
}

/// A parameter with a new value.
#[derive(Clone, Debug)]
pub(super) struct ParameterChange {
    pub parameter: Parameter,
    pub value: u32,
}

impl fmt::Display for ParameterChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage_names = self.parameter.stages().join("+");
        f.write_str(
            format!("{stage_names} {} {}", self.parameter.get_key(), self.value).trim_start(),
        )
    }
}

impl Tuning {
    pub(super) fn with_changes<'a>(
        &self,
        changes: impl IntoIterator<Item = &'a ParameterChange>,
    ) -> Self {
        let mut tuning = self.clone();
        for &ParameterChange { ref parameter, value } in changes {
            match parameter {
                Parameter::Stage { name, stages } => {
                    for &stage in stages {
                        let parameters = tuning.stages.entry(stage.to_owned()).or_default();
                        parameters.insert((*name).to_owned(), value);
                    }
                }
                Parameter::LookupGap => tuning.lookup_gap = NonZero::new(value),
                Parameter::QueueCount => tuning.queue_count = NonZero::new(value),
                Parameter::NonceCount => tuning.nonce_count = NonZero::new(value),
            }
        }
        tuning
    }
}

/// A parameter whose tuned value differs from its default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TunedParameter {
    /// `None` for a parameter of the whole program.
    pub stage: Option<&'static str>,
    /// Its key in the tuning file.
    pub key: &'static str,
    /// The default, or `None` if that is automatic.
    pub from: Option<u32>,
    /// The tuned value.
    pub to: u32,
}

/// Lists the differences between two summaries: by stage, and then for the whole program.
pub(super) fn list_changes(
    parameters: &[&'static str],
    before: &PlanSummary,
    after: &PlanSummary,
) -> Vec<TunedParameter> {
    let mut stages = Vec::from_iter(after.kernels.iter().flat_map(|kernel| &kernel.stages));
    stages.sort_unstable();
    stages.dedup();
    let list_stage_parameters =
        |&stage| parameters.iter().map(move |name| Parameter::Stage { name, stages: vec![stage] });
    let program_parameters = [Parameter::LookupGap, Parameter::QueueCount, Parameter::NonceCount];
    let change = |parameter: Parameter| {
        let (from, to) = (parameter.get_value(before), parameter.get_value(after)?);
        let stage = parameter.stages().first().copied();
        (from != Some(to)).then_some(TunedParameter { stage, key: parameter.get_key(), from, to })
    };
    stages
        .into_iter()
        .flat_map(list_stage_parameters)
        .chain(program_parameters)
        .filter_map(change)
        .collect()
}
