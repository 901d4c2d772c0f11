//! Builds headers from a header hash and a nonce prefix. The roll is the nonce's upper 32 bits.

use std::ops::RangeInclusive;

use adit_core::{Algorithm, Context, Target};
use serde_json::Value;

use crate::config::pool_config::PoolConfig;
use crate::job::{Job, JobContent, JobSpec, Share, get_process_entropy};
use crate::json::fields::{parse_hash, parse_hex_digits};
use crate::protocols::json_rpc::state::SessionState;
use crate::protocols::stratum_v1::handler::ShareTarget;

/// Leaves 65,536 nonces.
const MAX_PREFIX_DIGITS: usize = 12;

/// The leading hex digits of every nonce.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct NoncePrefix {
    digits: usize,
    /// The lowest nonce with this prefix.
    first_nonce: u64,
}

impl NoncePrefix {
    pub fn parse(value: &Value) -> Result<Self, String> {
        let text = parse_hex_digits(value).ok_or("the extranonce is not hex")?;
        let first_nonce = u64::from_str_radix(&format!("{text:0<16}"), 16).ok();
        let first_nonce = first_nonce.filter(|_| text.len() <= MAX_PREFIX_DIGITS);
        let too_long = || format!("the extranonce has more than {} bytes", MAX_PREFIX_DIGITS / 2);
        Ok(Self { digits: text.len(), first_nonce: first_nonce.ok_or_else(too_long)? })
    }

    /// The mask of the nonce bits that the miner chooses.
    fn mask(&self) -> u64 {
        u64::MAX >> (4 * self.digits)
    }
}

/// The fields of a job notification.
pub(crate) struct EthashNotification {
    pub id: Value,
    pub header_hash: [u8; 32],
    pub context: Context,
    pub height: Option<u64>,
    /// Overrides the share target that the pool has set.
    pub target: Option<Target>,
    pub network_target: Option<Target>,
}

impl EthashNotification {
    /// Creates a notification that identifies its epoch only by the `seed` hash.
    pub fn from_seed(
        id: Value,
        header_hash: &Value,
        seed: &Value,
        algorithm: Algorithm,
    ) -> Result<Self, String> {
        let seed = parse_hash(seed).ok_or("the seed hash is not 64 hex digits")?;
        Self::new(
            id,
            header_hash,
            algorithm.create_epoch_context(&seed).map_err(|error| error.to_string())?,
        )
    }

    /// Creates a notification for the block at `height`, and warns if `seed` contradicts that.
    pub fn from_height(
        id: Value,
        header_hash: &Value,
        seed: &Value,
        height: Option<u64>,
        state: &mut SessionState,
    ) -> Result<Self, String> {
        let (height, algorithm) =
            (height.ok_or("the height is missing or invalid")?, state.config.algorithm);
        let context = algorithm.create_context(height).map_err(|error| error.to_string())?;
        if parse_hash(seed).is_some_and(|seed| Ok(seed) != algorithm.compute_epoch_seed(height)) {
            let warning = "check -a: the job's seed hash does not match its height";
            state.report_anomaly(warning, &height.to_string());
        }
        Ok(Self { height: Some(height), ..Self::new(id, header_hash, context)? })
    }

    fn new(id: Value, header_hash: &Value, context: Context) -> Result<Self, String> {
        let header_hash = parse_hash(header_hash).ok_or("the header hash is not 64 hex digits")?;
        Ok(Self { id, header_hash, context, height: None, target: None, network_target: None })
    }

    pub fn create_job_spec(
        &self,
        config: &PoolConfig,
        prefix: NoncePrefix,
        pool_target: ShareTarget,
    ) -> JobSpec {
        let own = self.target.map(|target| ShareTarget::from_target(target, config));
        let ShareTarget { difficulty, target } = own.unwrap_or(pool_target);
        let package = WorkPackage {
            id: self.id.clone(),
            header_hash: self.header_hash,
            prefix,
            height: self.height.map(u64::to_le_bytes),
            difficulty_factor: config.difficulty_factor,
        };
        JobSpec {
            algorithm: config.algorithm,
            context: self.context.clone(),
            difficulty,
            target,
            network_target: self.network_target,
            content: Box::new(package),
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct WorkPackage {
    pub id: Value,
    pub header_hash: [u8; 32],
    pub prefix: NoncePrefix,
    /// The only identification of the block, if the pool sends it.
    pub height: Option<[u8; 8]>,
    pub difficulty_factor: f64,
}

impl WorkPackage {
    /// Returns the nonce of `share` as 16 hex digits, and those digits without the prefix.
    pub fn format_nonce(&self, share: &Share) -> Option<(String, String)> {
        let all_digits = format!("{:016x}", self.compose_nonce(share.roll, share.nonce)?);
        let own = all_digits[self.prefix.digits..].to_owned();
        Some((all_digits, own))
    }

    fn compose_nonce(&self, roll: u64, lower: u32) -> Option<u64> {
        // Without a prefix, every rig of the pool may have the same header hash.
        let start =
            if self.prefix.digits == 0 { get_process_entropy() } else { self.prefix.first_nonce };
        let upper = (start >> 32).wrapping_add(roll);
        (roll <= self.prefix.mask() >> 32).then_some(upper << 32 | u64::from(lower))
    }
}

impl JobContent for WorkPackage {
    fn id(&self) -> &Value {
        &self.id
    }

    fn header(&self, roll: u64) -> Option<Vec<u8>> {
        let nonce = self.compose_nonce(roll, *self.nonces().start())?;
        Some([&self.header_hash[..], &nonce.to_le_bytes()].concat())
    }

    /// The range of the nonce's lower 32 bits.
    fn nonces(&self) -> RangeInclusive<u32> {
        self.prefix.first_nonce as u32..=(self.prefix.first_nonce | self.prefix.mask()) as u32
    }

    fn difficulty_factor(&self) -> Option<f64> {
        Some(self.difficulty_factor)
    }

    fn parent(&self) -> Option<&[u8]> {
        Some(self.height.as_ref()?)
    }
}

/// Whether two jobs have the same nonce prefix and height.
pub(super) fn have_same_prefix_and_height(old: &Job, new: &Job) -> bool {
    let packages = [old, new].map(|job| job.content.downcast_ref::<WorkPackage>());
    let [Some(old), Some(new)] = packages else { return false };
    (old.prefix, old.height) == (new.prefix, new.height)
}

/// Formats `bytes` as hex with `0x`.
pub fn format_hash(bytes: [u8; 32]) -> String {
    format!("0x{}", hex::encode(bytes))
}
