//! Stratum's jobs and shares in the Bitcoin family.

use adit_core::{Context, JobFormat, Target};
use serde_json::{Value, json};

use super::handler::{ShareTarget, StratumVariant};
use super::job::{BitcoinWork, Extranonce, JobTemplate};
use crate::config::pool_config::PoolConfig;
use crate::job::{Job, JobSpec, Share};
use crate::protocols::json_rpc::state::SessionState;

pub(crate) struct Bitcoin;

impl StratumVariant for Bitcoin {
    type Extranonce = Extranonce;
    type Notification = JobTemplate;

    fn parse_extranonce(params: &[Value]) -> Result<Extranonce, String> {
        Extranonce::parse(params)
    }

    fn parse_notification(
        state: &mut SessionState,
        params: &[Value],
    ) -> Result<(JobTemplate, bool), String> {
        let algorithm = state.config.algorithm;
        // This variant also probes pools whose algorithm has another format.
        match algorithm.info().job_format {
            JobFormat::BitcoinHeader | JobFormat::PrebuiltHeader => JobTemplate::parse(params),
            _ => Err(format!("it is not a job for {algorithm}")),
        }
    }

    fn create_job_spec(
        config: &PoolConfig,
        template: &JobTemplate,
        extranonce: &Extranonce,
        ShareTarget { difficulty, target }: ShareTarget,
    ) -> JobSpec {
        JobSpec {
            algorithm: config.algorithm,
            context: Context::default(),
            difficulty,
            target,
            network_target: Target::from_bits(template.bits),
            content: Box::new(BitcoinWork::new(template.clone(), extranonce.clone(), config)),
        }
    }

    fn may_coexist(old: &Job, new: &Job) -> bool {
        let works = [old, new].map(|job| job.content.downcast_ref::<BitcoinWork>());
        matches!(works, [Some(old), Some(new)] if old.extranonce == new.extranonce)
    }

    fn encode_submission(user: &str, share: &Share) -> Option<Value> {
        let work = share.job.content.downcast_ref::<BitcoinWork>()?;
        Some(json!([
            user,
            work.template.id,
            hex::encode(work.extranonce.encode_extranonce2(share.roll)?),
            format!("{:08x}", work.template.time),
            format!("{:08x}", share.nonce),
        ]))
    }
}
