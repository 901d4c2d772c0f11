//! A block candidate, in the form that every node API returns.

use adit_core::{Algorithm, Context, Target};
use serde_json::{Value, json};

use crate::job::{JobContent, JobSpec, Share};

/// Converts a share to the data that is submitted to the node.
pub(super) type BlockAssembler = Box<dyn Fn(&Share) -> Option<Vec<u8>> + Send + Sync>;

/// A block template, converted to a job.
pub(super) struct BlockCandidate {
    pub spec: JobSpec,
    pub assembler: BlockAssembler,
    /// The parent block, as `NodeApi::fetch_tip` returns it.
    pub tip: Value,
    pub long_poll_id: Option<Value>,
}

/// Returns a job whose share target is the network target.
pub(super) fn create_block_job_spec(
    algorithm: Algorithm,
    context: Context,
    target: Target,
    content: Box<dyn JobContent>,
) -> JobSpec {
    let difficulty = content.difficulty_of(target);
    JobSpec { algorithm, context, difficulty, target, network_target: Some(target), content }
}

/// Formats `height` with enough of `content_hash` to distinguish templates of that height.
pub(super) fn format_job_id(height: u64, content_hash: &[u8; 32]) -> Value {
    json!(format!("{height}/{}", hex::encode(&content_hash[..4])))
}
