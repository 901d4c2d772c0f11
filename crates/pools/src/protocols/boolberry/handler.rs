//! The client side of Boolberry's protocol. No job is emitted until its scratchpad is complete.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::chain::{Addendum, BlockRef, Chain, Source};
use super::download::Download;
use crate::error::{PoolError, malformed};
use crate::event::{DownloadProgress, Event, RejectionKind};
use crate::job::Share;
use crate::json::fields::parse_hex_bytes;
use crate::json::message::{RpcError, check_status};
use crate::protocols::cryptonote::handler::{CryptoNoteHandler, NextAction};
use crate::protocols::cryptonote::job::BlobFormat;
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};
use crate::transport::lines::LineBuffer;

/// The number of downloaded bytes between two progress events.
const PROGRESS_INTERVAL_BYTES: usize = 256 << 10;
/// This many consecutive rejected shares indicate that the scratchpad differs from the pool's.
const MAX_CONSECUTIVE_REJECTIONS: u32 = 5;
/// A pool that has not answered `getjob` after this time is assumed to ignore the method.
const GETJOB_TIMEOUT: Duration = Duration::from_secs(10);

/// The recovery step taken since the scratchpad last matched a job.
#[derive(Clone, Copy)]
enum Recovery {
    /// The pool's addenda must now reach at least this height.
    Rewound(u64),
    Downloaded,
}

pub(crate) struct BoolberryHandler {
    inner: CryptoNoteHandler,
    pub(super) chain: Option<Chain>,
    download: Option<Download>,
    /// The size of the download at the last [`RpcHandler::on_idle`].
    last_received_bytes: usize,
    recovery: Option<Recovery>,
    /// Counted since the last accepted share.
    rejection_count: u32,
    last_job: Value,
}

impl BoolberryHandler {
    pub fn new(chain: Option<Chain>) -> Self {
        Self {
            inner: CryptoNoteHandler::new(BlobFormat::BOOLBERRY),
            chain,
            download: None,
            last_received_bytes: 0,
            recovery: None,
            rejection_count: 0,
            last_job: Value::Null,
        }
    }

    fn encode_tip(&self) -> Value {
        self.chain.as_ref().map(|chain| chain.tip).unwrap_or_default().to_json()
    }

    fn perform_action(
        &mut self,
        state: &mut SessionState,
        action: NextAction,
    ) -> Result<(), PoolError> {
        match action {
            NextAction::None => {}
            NextAction::LogIn => self.open(state),
            NextAction::Mine(job) => self.on_job(state, job)?,
        }
        if self.chain.is_none() && self.download.is_none() && self.inner.login_id.is_some() {
            self.start_download(state)?;
        }
        Ok(())
    }

    fn on_job(&mut self, state: &mut SessionState, job: Value) -> Result<(), PoolError> {
        let addenda = Addendum::parse_list(&job["addms"]).map_err(malformed("addendum"))?;
        self.merge_job(job);
        let Some(chain) = &mut self.chain else { return Ok(()) };
        let blob = parse_hex_bytes(&self.last_job["blob"]).unwrap_or_default();
        let addendum_ids =
            addenda.iter().flat_map(|addendum| [&addendum.parent_id[..], &addendum.block.id[..]]);
        chain
            .verify_blockchain(addendum_ids.chain(
                blob.get(BlobFormat::BOOLBERRY.parent_range(state.config.algorithm.info())),
            ));
        let mut unlinked_height = None;
        for addendum in &addenda {
            if !chain.apply_addendum(addendum).map_err(malformed("addendum"))? {
                unlinked_height = Some(addendum.block.height);
                break;
            }
        }
        // Until it replies to `getjob`, the pool does not know which addenda the client lacks.
        if state.has_pending_request(|request| matches!(request, RequestKind::Job)) {
            return Ok(());
        }
        match (unlinked_height, self.recovery.take()) {
            (Some(_), Some(Recovery::Downloaded)) => {
                return Err(malformed("addendum")(
                    "it does not link to the tip of the downloaded scratchpad",
                ));
            }
            (Some(height), None) if !chain.history.is_empty() => {
                let undone_count = chain.history.len();
                chain.rewind(0).map_err(malformed("addendum"))?;
                let notice = format!("the scratchpad is out of step; undid {undone_count} addenda");
                state.events.push_back(Event::Notice(notice));
                self.recovery = Some(Recovery::Rewound(height));
                self.open(state);
            }
            (Some(_), _) => self.discard_scratchpad(state, "is out of step"),
            (None, Some(Recovery::Rewound(height))) if chain.tip.height < height => {
                self.discard_scratchpad(state, "is out of step");
            }
            (None, _) if chain.source == Source::UnverifiedFile => {
                self.discard_scratchpad(
                    state,
                    "in the cache holds no block of this pool's blockchain",
                );
            }
            (None, _) => {
                self.inner.start_job(state, &self.last_job, Some(chain.scratchpad.snapshot()))?;
            }
        }
        Ok(())
    }

    /// A job with an empty blob inherits the previous job's blob, and its id or target if absent.
    fn merge_job(&mut self, job: Value) {
        let is_blank = |field: &Value| field.is_null() || field == "";
        if !is_blank(&job["blob"]) || !self.last_job.is_object() {
            self.last_job = job;
            return;
        }
        for key in ["job_id", "target"].into_iter().filter(|&key| !is_blank(&job[key])) {
            self.last_job[key] = job[key].clone();
        }
    }

    fn discard_scratchpad(&mut self, state: &mut SessionState, reason: &str) {
        if self.chain.take().is_some() {
            state.jobs.withdraw_all();
            let notice = format!("the scratchpad {reason}; downloading it again");
            state.events.push_back(Event::Notice(notice));
        }
    }

    fn start_download(&mut self, state: &mut SessionState) -> Result<(), PoolError> {
        (self.download, self.last_received_bytes) = (Some(Download::new()?), 0);
        state.events.push_back(Event::Download(DownloadProgress::Started));
        let params = json!({ "id": self.inner.login_id, "agent": state.config.user_agent });
        state.send_request(RequestKind::Scratchpad, "getfullscratchpad", params);
        Ok(())
    }

    fn on_download_finished(
        &mut self,
        state: &mut SessionState,
        result: &Value,
    ) -> Result<(), PoolError> {
        let Some(download) = self.download.take() else { return Ok(()) };
        let finished = Event::Download(DownloadProgress::Finished(download.received_bytes()));
        let tip = BlockRef::parse(&result["hi"]).map_err(malformed("scratchpad"))?;
        let scratchpad = download.finish()?;
        self.chain = Some(Chain { scratchpad, tip, history: Vec::new(), source: Source::Pool });
        self.recovery = Some(Recovery::Downloaded);
        state.events.push_back(finished);
        state.send_request(
            RequestKind::Job,
            "getjob",
            json!({ "id": self.inner.login_id, "hi": self.encode_tip() }),
        );
        Ok(())
    }

    /// Repeats the download only once until a share is accepted, since the cause may be unrelated.
    fn count_rejections(
        &mut self,
        state: &mut SessionState,
        share: &Share,
        outcome: &Result<Value, RpcError>,
    ) {
        match outcome {
            Ok(_) => self.rejection_count = 0,
            Err(_) if share.job.is_withdrawn() => {}
            Err(rpc_error) if rpc_error.classify() == RejectionKind::Unauthorized => {}
            Err(_) => {
                self.rejection_count = self.rejection_count.saturating_add(1);
                if self.rejection_count == MAX_CONSECUTIVE_REJECTIONS {
                    self.discard_scratchpad(state, "yields shares that the pool rejects");
                }
            }
        }
    }
}

fn compute_getjob_deadline(state: &SessionState) -> Option<Instant> {
    Some(state.get_job_request_time()? + GETJOB_TIMEOUT)
}

impl RpcHandler for BoolberryHandler {
    const IS_JSON_RPC_2: bool = CryptoNoteHandler::IS_JSON_RPC_2;
    const CAN_RESUME: bool = CryptoNoteHandler::CAN_RESUME;

    fn open(&mut self, state: &mut SessionState) {
        let params = json!({ "hi": self.encode_tip() });
        self.inner.log_in(state, params);
    }

    fn on_call(
        &mut self,
        state: &mut SessionState,
        method: &str,
        params: &[Value],
    ) -> Result<bool, PoolError> {
        let Some(action) = self.inner.parse_call(method, params) else { return Ok(false) };
        self.perform_action(state, action).map(|()| true)
    }

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        let action = match (request, check_status(outcome)) {
            (RequestKind::Scratchpad, outcome) => {
                let result = outcome.map_err(state.map_rpc_error("to send the scratchpad"))?;
                return self.on_download_finished(state, &result);
            }
            (RequestKind::Job, Ok(result)) => {
                NextAction::Mine(result.get("job").unwrap_or(&result).clone())
            }
            // The login reply includes a job too.
            (RequestKind::Job, Err(_)) => NextAction::LogIn,
            (request, outcome) => {
                if let RequestKind::Submit(share) = &request {
                    self.count_rejections(state, share, &outcome);
                }
                self.inner.handle_reply(state, request, outcome)?
            }
        };
        self.perform_action(state, action)
    }

    fn encode_submission(
        &self,
        state: &SessionState,
        share: &Share,
    ) -> Option<(&'static str, Value)> {
        self.inner.encode_submission(state, share)
    }

    fn receive(&mut self, bytes: &[u8], lines: &mut LineBuffer) -> Result<(), PoolError> {
        match &mut self.download {
            Some(download) => download.receive(bytes, lines),
            None => self.inner.receive(bytes, lines),
        }
    }

    fn on_idle(&mut self, state: &mut SessionState) {
        if compute_getjob_deadline(state).is_some_and(|deadline| state.now >= deadline) {
            state.cancel_job_request();
            self.open(state);
        }
        let Some(download) = &self.download else { return self.inner.on_idle(state) };
        let bytes = download.received_bytes();
        let before = std::mem::replace(&mut self.last_received_bytes, bytes);
        if bytes > before {
            state.restart_request_timeouts();
        }
        if bytes / PROGRESS_INTERVAL_BYTES > before / PROGRESS_INTERVAL_BYTES {
            state.events.push_back(Event::Download(DownloadProgress::Received(bytes)));
        }
    }

    fn idle_deadline(&self, state: &SessionState) -> Option<Instant> {
        compute_getjob_deadline(state).or_else(|| self.inner.idle_deadline(state))
    }
}
