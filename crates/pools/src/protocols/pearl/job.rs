//! Parses a Pearl job, and builds its headers. The roll is the extra nonce.

use std::ops::{Range, RangeInclusive};

use adit_core::{Algorithm, Context, Target};
use serde_json::{Value, json};

use super::target::{TargetFormat, scale_base_target};
use crate::job::{JobContent, JobSpec, get_process_entropy};
use crate::json::fields::{
    get_param, is_true, parse_difficulty, parse_hex_array, parse_hex_word, parse_job_id,
    parse_target, parse_whole_number,
};

/// The length of a block header without its proof commitment.
pub const BLOCK_HEADER_BYTES: usize = 76;
/// The position of the parent block's hash in a block header.
pub const PARENT_RANGE: Range<usize> = 4..36;
/// The certificate version of the algorithm that Adit implements.
pub const CERTIFICATE_VERSION: u64 = 3;
/// A stated difficulty outside this range is ignored, so that all values derived from it are finite.
const DIFFICULTY_RANGE: RangeInclusive<f64> = 1e-30..=1e80;

/// Returns the fields of the job in `params`, converting positional parameters to named ones.
pub(super) fn collect_job_fields(params: &[Value]) -> Value {
    let field = |index| get_param(params, index);
    if field(0).is_object() {
        return field(0).clone();
    }
    let target = parse_hex_word(field(5)).and_then(Target::from_bits);
    json!({
        "job_id": field(0),
        "header": field(2),
        "target": target.map_or(field(5).clone(), |target| hex::encode(target.to_be_bytes()).into()),
        "clean_jobs": field(6),
    })
}

/// Returns the certificate version in `fields` if it is not [`CERTIFICATE_VERSION`].
pub(super) fn find_unsupported_version(fields: &Value) -> Option<&Value> {
    [&fields["cert_version"], &fields["required_cert_version"]].into_iter().find(|version| {
        !version.is_null() && parse_whole_number(version) != Some(CERTIFICATE_VERSION)
    })
}

/// The latest `mining.set_difficulty` and `mining.set_target`, for jobs that lack their own.
#[derive(Clone, Copy, Default)]
pub(super) struct JobDefaults {
    pub difficulty: Option<f64>,
    pub target: Option<Target>,
}

/// The content of a `mining.notify`.
pub(super) struct Notification {
    id: Value,
    block_header: [u8; BLOCK_HEADER_BYTES],
    /// As the pool sent it.
    target: Target,
    /// In the pool's units, if it states one.
    difficulty: Option<f64>,
    /// The format of `target`, if `difficulty` implies one.
    pub target_format: Option<TargetFormat>,
    pub is_clean: bool,
    offers_gzip: bool,
}

impl Notification {
    pub fn parse(fields: &Value, defaults: JobDefaults) -> Result<Self, String> {
        let id = parse_job_id(&fields["job_id"])?;
        let stated_difficulty =
            parse_difficulty(&fields["difficulty"]).or_else(|| parse_difficulty(&fields["diff"]));
        let difficulty = stated_difficulty.or(defaults.difficulty);
        let difficulty = difficulty.filter(|difficulty| DIFFICULTY_RANGE.contains(difficulty));
        let target = match &fields["target"] {
            Value::Null => defaults.target.or_else(|| Target::from_difficulty(difficulty?, 1.0)),
            target => parse_target(target),
        };
        let target = target.ok_or("`target` is not a non-zero hex number of at most 64 digits")?;

        // Most job ids end in `_DIFFICULTY`. Any other suffix is inconsistent with the target.
        let suffix = id.as_str().and_then(|id| parse_difficulty(&id.rsplit_once('_')?.1.into()));
        let consistent = [stated_difficulty, suffix, defaults.difficulty]
            .into_iter()
            .flatten()
            .find_map(|difficulty| Some((difficulty, TargetFormat::infer(target, difficulty)?)));
        Ok(Self {
            id,
            block_header: parse_hex_array(&fields["header"])
                .ok_or_else(|| format!("`header` is not hex of {BLOCK_HEADER_BYTES} bytes"))?,
            target,
            difficulty: consistent.map(|(difficulty, _)| difficulty).or(difficulty),
            target_format: consistent.map(|(_, format)| format),
            is_clean: is_true(&fields["clean_jobs"]),
            offers_gzip: (fields["proof_encodings"].as_array())
                .is_some_and(|encodings| encodings.contains(&json!("gzip"))),
        })
    }

    /// Returns `Ok(None)` if the target is too large to be scaled.
    pub fn create_job_spec(
        self,
        algorithm: Algorithm,
        format: TargetFormat,
    ) -> Result<Option<JobSpec>, String> {
        let solver = algorithm.solver();
        let hashes_per_nonce = solver.get_hashes_per_nonce();
        let target = match format {
            TargetFormat::Base => scale_base_target(self.target, hashes_per_nonce),
            TargetFormat::Final => Some(self.target),
        };
        let Some(target) = target else { return Ok(None) };
        // The standard factor is exact, so that a job that is repeated with another difficulty has
        // equal content.
        let difficulty_factor = match self.difficulty {
            Some(difficulty) if self.target_format != Some(TargetFormat::Base) => {
                difficulty / target.difficulty(1.0)
            }
            _ => hashes_per_nonce as f64,
        };
        let [.., a, b, c, d] = self.block_header;
        let network_target = Target::from_bits(u32::from_le_bytes([a, b, c, d]));
        let content = PearlJob {
            id: self.id,
            header: solver.expand_header(&self.block_header).map_err(|error| error.to_string())?,
            difficulty_factor,
            offers_gzip: self.offers_gzip,
        };
        Ok(Some(JobSpec {
            algorithm,
            context: Context::default(),
            difficulty: self.difficulty.unwrap_or_else(|| target.difficulty(difficulty_factor)),
            target,
            network_target: network_target
                .and_then(|target| scale_base_target(target, hashes_per_nonce)),
            content: Box::new(content),
        }))
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct PearlJob {
    pub id: Value,
    /// The block header, the mining configuration, the nonce and the extra nonce.
    header: Vec<u8>,
    difficulty_factor: f64,
    /// Whether the job lists gzip in `proof_encodings`.
    pub offers_gzip: bool,
}

impl JobContent for PearlJob {
    fn id(&self) -> &Value {
        &self.id
    }

    /// The extra nonce starts at a random value, since a pool may send all rigs the same header.
    fn header(&self, roll: u64) -> Option<Vec<u8>> {
        let extra_nonce = (get_process_entropy() as u32).wrapping_add(roll.try_into().ok()?);
        let mut header = self.header.clone();
        *header.last_chunk_mut()? = extra_nonce.to_le_bytes();
        Some(header)
    }

    fn difficulty_factor(&self) -> Option<f64> {
        Some(self.difficulty_factor)
    }

    fn parent(&self) -> Option<&[u8]> {
        self.header.get(PARENT_RANGE)
    }
}
