//! The client of a node: submits pending blocks, and otherwise waits for a new block template.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::time::{sleep, sleep_until};

use super::block_store::{BlockStore, StoredBlock};
use super::candidate::{BlockAssembler, BlockCandidate};
use super::rpc::Rpc;
use crate::client::ConnectionInfo;
use crate::clock::now;
use crate::config::dialer::BoxFuture;
use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::NodeApi;
use crate::error::PoolError;
use crate::event::{DropReason, Event, Rejection};
use crate::job::{Job, LiveJobs, Share};
use crate::json::fields::format_value;

/// The interval between two requests for the node's tip.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The same interval during a long poll, where the request is only a health check.
const HEALTH_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// The interval between template refreshes without a long poll, which pick up new transactions.
const REFRESH_INTERVAL: Duration = Duration::from_secs(15);
/// Bounds the job rate of a node that answers every long poll at once.
const LONG_POLL_DELAY: Duration = Duration::from_millis(50);
/// A block's orphan risk grows with every second.
const MAX_DELAY_WITH_PENDING_BLOCK: Duration = Duration::from_secs(2);
const MAX_LIVE_JOBS: usize = 4;

enum NodeEvent {
    Candidate(Box<BlockCandidate>, Option<IpAddr>),
    SubmitResult(Result<(), Rejection>, Duration),
}

/// The tip and long-poll id of the newest job.
#[derive(Clone)]
struct TipWatch {
    tip: Value,
    long_poll_id: Option<Value>,
}

pub(crate) struct Node {
    config: Arc<PoolConfig>,
    api: NodeApi,
    block_store: BlockStore,
    /// Each with its share, unless an earlier run found it. No job is live while this is not empty.
    pending_blocks: VecDeque<(StoredBlock, Option<Share>)>,
    /// They survive an error, since their blocks stay valid.
    jobs: LiveJobs,
    assemblers: Vec<(Arc<Job>, BlockAssembler)>,
    tip_watch: Option<TipWatch>,
    /// An abandoned long poll occupies one of the node's few RPC threads until this tip changes.
    abandoned_tip: Option<Value>,
    operation: Option<BoxFuture<'static, Result<NodeEvent, PoolError>>>,
    not_before: Instant,
    connection_info: Option<ConnectionInfo>,
    round_trip: Option<Duration>,
}

impl Node {
    pub fn new(config: &PoolConfig, api: NodeApi, delay: Duration) -> Self {
        let block_store = BlockStore::new(config, api);
        Self {
            config: Arc::new(config.clone()),
            api,
            pending_blocks: block_store
                .load_blocks()
                .into_iter()
                .map(|block| (block, None))
                .collect(),
            block_store,
            jobs: LiveJobs::default(),
            assemblers: Vec::new(),
            tip_watch: None,
            abandoned_tip: None,
            operation: None,
            not_before: now() + delay,
            connection_info: None,
            round_trip: None,
        }
    }

    /// After an error, call [`Self::delay_retry`]. Cancel-safe.
    pub async fn next_event(&mut self) -> Result<Event, PoolError> {
        loop {
            let operation = self.operation.take().unwrap_or_else(|| self.start_operation());
            let outcome = self.operation.insert(operation).await;
            self.operation = None;
            let event = match outcome? {
                NodeEvent::Candidate(candidate, ip) => Some(self.start_job(*candidate, ip)),
                NodeEvent::SubmitResult(result, round_trip) => {
                    self.finish_submission(result, round_trip)
                }
            };
            if let Some(event) = event {
                return Ok(event);
            }
        }
    }

    /// Delays the next request by at most `delay`, and returns the actual delay.
    pub fn delay_retry(&mut self, delay: Duration) -> Duration {
        let delay = if self.pending_blocks.is_empty() {
            delay
        } else {
            delay.min(MAX_DELAY_WITH_PENDING_BLOCK)
        };
        self.stop_watching();
        (self.connection_info, self.not_before) = (None, now() + delay);
        delay
    }

    /// Withdraws all jobs, since any further solution could only compete with this block.
    pub fn submit(&mut self, share: Share) -> Result<(), DropReason> {
        let entry = self.assemblers.iter().find(|(job, _)| job.content.equals(&*share.job.content));
        let block = entry.and_then(|(_, assemble)| assemble(&share));
        let block = block.filter(|_| self.jobs.accepts_share(&share)).ok_or(DropReason::Stale)?;
        let digest: Vec<_> = share.digest.into_iter().rev().collect();
        let stored_block = self.block_store.save_block(&hex::encode(digest), hex::encode(block));
        self.pending_blocks.push_back((stored_block, Some(share)));
        self.jobs.withdraw_all();
        self.assemblers.clear();
        self.stop_watching();
        self.not_before = now();
        Ok(())
    }

    /// The number of blocks found in this run that have no result yet.
    pub fn pending_share_count(&self) -> usize {
        self.pending_blocks.iter().filter(|(_, share)| share.is_some()).count()
    }

    pub fn connection_info(&self) -> Option<ConnectionInfo> {
        self.connection_info
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.round_trip
    }

    fn stop_watching(&mut self) {
        self.operation = None;
        if let Some(tip_watch) = self.tip_watch.take() {
            self.abandoned_tip = Some(tip_watch.tip);
        }
    }

    fn start_operation(&self) -> BoxFuture<'static, Result<NodeEvent, PoolError>> {
        let (config, api, not_before) = (Arc::clone(&self.config), self.api, self.not_before);
        let block = self.pending_blocks.front().map(|(block, _)| block.hex.clone());
        let tip_watch = self.tip_watch.clone();
        Box::pin(async move {
            sleep_until(not_before.into()).await;
            let rpc = Rpc::new(config, api)?;
            if let Some(block) = block {
                let sent_at = now();
                let result = api.submit_block(&rpc, &block).await?;
                let result = result.map_err(|rpc_error| rpc_error.to_rejection(&rpc.redactor));
                return Ok(NodeEvent::SubmitResult(result, now() - sent_at));
            }
            let candidate = match tip_watch {
                Some(tip_watch) => wait_for_candidate(api, &rpc, tip_watch).await?,
                None => api.fetch_candidate(&rpc, None).await?,
            };
            Ok(NodeEvent::Candidate(Box::new(candidate), rpc.ip()))
        })
    }

    fn start_job(&mut self, candidate: BlockCandidate, ip: Option<IpAddr>) -> Event {
        let BlockCandidate { spec, assembler, tip, long_poll_id } = candidate;
        let may_long_poll = self.config.long_poll && self.abandoned_tip.as_ref() != Some(&tip);
        self.tip_watch =
            Some(TipWatch { tip, long_poll_id: long_poll_id.filter(|_| may_long_poll) });
        self.connection_info = Some(ConnectionInfo {
            since: self.connection_info.map_or(now(), |info| info.since),
            ip,
        });

        let name = format_value(spec.content.id());
        let job = self.jobs.start(name, spec, MAX_LIVE_JOBS, Job::is_for_block_of);
        // A repeated job stays live, and the new job's assembler serves both.
        self.assemblers
            .retain(|(old, _)| !old.is_withdrawn() && !old.content.equals(&*job.content));
        self.assemblers.push((Arc::clone(&job), assembler));
        Event::Job(job)
    }

    fn finish_submission(
        &mut self,
        result: Result<(), Rejection>,
        round_trip: Duration,
    ) -> Option<Event> {
        let (block, share) = self.pending_blocks.pop_front()?;
        block.finish_submission(result.is_ok());
        self.round_trip = Some(round_trip);
        match (share, result) {
            (Some(share), result) => Some(Event::ShareResult(share, result)),
            (None, Err(Rejection { reason, .. })) => {
                Some(Event::Notice(format!("the node rejected the saved block: {reason}")))
            }
            (None, Ok(())) => {
                tracing::info!("{}: the node accepted the saved block", self.config.url);
                None
            }
        }
    }
}

/// Waits until the node has a new tip, or may have new transactions.
async fn wait_for_candidate(
    api: NodeApi,
    rpc: &Rpc,
    tip_watch: TipWatch,
) -> Result<BlockCandidate, PoolError> {
    let wait_for_new_tip = async |interval| loop {
        sleep(interval).await;
        if api.fetch_tip(rpc).await? != tip_watch.tip {
            return Ok::<_, PoolError>(());
        }
    };
    if tip_watch.long_poll_id.is_some() {
        sleep(LONG_POLL_DELAY).await;
        let long_poll_id = tip_watch.long_poll_id.clone();
        tokio::select! {
            biased;
            candidate = api.fetch_candidate(rpc, long_poll_id) => return candidate,
            changed = wait_for_new_tip(HEALTH_CHECK_INTERVAL) => changed?,
        }
    } else {
        tokio::select! {
            biased;
            changed = wait_for_new_tip(POLL_INTERVAL) => changed?,
            () = sleep(REFRESH_INTERVAL) => {}
        }
    }
    api.fetch_candidate(rpc, None).await
}
