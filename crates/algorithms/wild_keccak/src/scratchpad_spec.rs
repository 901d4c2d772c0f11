//! The [`DatasetSpec`] of the scratchpad.

use adit_core::{
    AlgorithmError, Context, DatasetSpec, ENTRY_BYTES, MAX_SCRATCHPAD_BYTES, Scratchpad,
};

/// The number of entries in the known-answer test.
const TEST_ENTRY_COUNT: usize = 4096;

/// Wild Keccak's scratchpad, which a pool sends.
pub struct ScratchpadSpec;

impl DatasetSpec for ScratchpadSpec {
    fn max_bytes(&self) -> u64 {
        MAX_SCRATCHPAD_BYTES as u64
    }

    fn create_test_context(&self) -> Result<Context, AlgorithmError> {
        self.create_sample_context(TEST_ENTRY_COUNT * ENTRY_BYTES)
    }

    fn create_sample_context(&self, sample_bytes: usize) -> Result<Context, AlgorithmError> {
        Ok(Context::from_scratchpad(
            Scratchpad::generate(1, sample_bytes / ENTRY_BYTES)?.snapshot(),
        ))
    }

    fn encode_size(&self, context: &Context) -> Result<Vec<u8>, AlgorithmError> {
        let snapshot = context.scratchpad.as_ref().ok_or(AlgorithmError::MissingScratchpad)?;
        let entry_count = (snapshot.read()?.bytes().len() / ENTRY_BYTES) as u64;
        Ok([entry_count, u64::MAX / entry_count].map(u64::to_le_bytes).concat())
    }

    fn read_cpu_data(
        &self,
        context: &Context,
        read: &mut dyn FnMut(&[u8]),
    ) -> Result<(), AlgorithmError> {
        let snapshot = context.scratchpad.as_ref().ok_or(AlgorithmError::MissingScratchpad)?;
        read(snapshot.read()?.bytes());
        Ok(())
    }
}
