//! The [`DatasetSpec`] of the DAG.

use std::fmt;

use adit_core::{AlgorithmError, Context, DatasetGenerator, DatasetSpec};
use lanes::HEAD_WORDS;

use crate::dag_generator::{DagGenerator, MAX_DAG_BYTES, encode_divisor};

/// The DAG of one blockchain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DagSpec {
    /// The epoch schedule and the DAG parameters.
    pub generator: &'static DagGenerator,
    /// Whether every epoch's DAG has 32 KiB, for tests.
    is_small: bool,
}

impl DagSpec {
    /// The keys that [`Self::with_value`] accepts.
    pub const KEYS: &[&str] = &["dataset"];

    /// Returns the full-size DAG of `generator`.
    pub const fn new(generator: &'static DagGenerator) -> Self {
        Self { generator, is_small: false }
    }

    /// Parses `value` as the DAG's size: `full` or `small`.
    pub fn with_value(self, key: &str, value: &str) -> Result<Self, String> {
        match value.trim() {
            size @ ("full" | "small") => Ok(Self { is_small: size == "small", ..self }),
            _ => Err(format!("{key} must be \"full\" or \"small\", not {value:?}")),
        }
    }
}

impl fmt::Display for DagSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // This text is part of the algorithm's key in tuning files.
        f.write_str(if self.is_small { "small data set" } else { "full data set" })
    }
}

impl DatasetSpec for DagSpec {
    fn max_bytes(&self) -> u64 {
        MAX_DAG_BYTES
    }

    fn create_context(&self, height: u64) -> Result<Context, AlgorithmError> {
        let epoch = Some(self.generator.find_epoch(height, self.is_small)?);
        Ok(Context { epoch, ..Context::at_height(height) })
    }

    fn create_test_context(&self) -> Result<Context, AlgorithmError> {
        Self { is_small: true, ..*self }.create_context(0)
    }

    fn create_sample_context(&self, _: usize) -> Result<Context, AlgorithmError> {
        self.create_context(self.generator.sample_height)
    }

    fn encode_size(&self, context: &Context) -> Result<Vec<u8>, AlgorithmError> {
        let epoch = context.epoch.ok_or(AlgorithmError::MissingEpoch)?;
        Ok(encode_divisor(epoch.dataset_bytes / self.generator.entry_bytes).to_vec())
    }

    fn read_cpu_data(
        &self,
        context: &Context,
        read: &mut dyn FnMut(&[u8]),
    ) -> Result<(), AlgorithmError> {
        let epoch = context.epoch.ok_or(AlgorithmError::MissingEpoch)?;
        let cache = epoch.generator.load_cache(&epoch)?;
        read(&cache.memory[..cache.cache_bytes + 4 * HEAD_WORDS]);
        Ok(())
    }

    fn generator(&self) -> Option<&'static dyn DatasetGenerator> {
        Some(self.generator)
    }
}
