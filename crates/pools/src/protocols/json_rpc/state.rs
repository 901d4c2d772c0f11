//! The state of every JSON-RPC session: pending requests, live jobs, timeouts and queued events.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::liveness::{KeepaliveState, compute_job_timeout};
use crate::config::pool_config::PoolConfig;
use crate::error::PoolError;
use crate::event::{Event, RejectionKind};
use crate::job::{Job, JobSpec, LiveJobs, Share};
use crate::json::fields::format_value;
use crate::json::message::{MessageWriter, REPLY_TIMEOUT, RpcError, check_status};
use crate::rate_limiter::RateLimiter;
use crate::redaction::Redactor;
use crate::resume_state::ResumeState;

/// Idle timeout of a scratchpad download. The pool may first have to request it from its node.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// An unawaited request without a reply after this time is assumed to have been ignored.
const UNAWAITED_REPLY_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_ANOMALY_NOTICES: u32 = 10;
const MAX_NOTICES_PER_MINUTE: usize = 20;

/// The kind of a request that awaits a reply.
pub(crate) enum RequestKind {
    Subscribe,
    Login,
    Submit(Share),
    Keepalive,
    Job,
    Scratchpad,
}

struct PendingRequest {
    request: RequestKind,
    start_time: Instant,
    /// The number of stream bytes that must be written before the pool can parse the request.
    end_offset: u64,
}

pub(crate) struct SessionState {
    pub config: PoolConfig,
    pub redactor: Redactor,
    /// The timestamp of the current call into the session.
    pub now: Instant,
    /// The algorithm that the latest request or notification from the pool names.
    pub call_algorithm: Option<String>,
    writer: MessageWriter,
    written_bytes: u64,
    pub events: VecDeque<Event>,
    pub jobs: LiveJobs,
    /// The previous connection's state, until the first job shows which of its jobs are valid.
    pub resume_state: Option<ResumeState>,
    /// The shares of `resume_state` after that job, until all bytes received with it are handled.
    pub held_shares: Vec<Share>,
    /// The subscription id that the pool assigned.
    pub subscription: Option<String>,
    /// Whether the pool has answered the first request in this protocol.
    pub is_protocol_confirmed: bool,
    /// Whether any login has succeeded.
    pub logged_in: bool,
    /// Whether the pool has said that it has no work, and has sent no job since.
    is_paused: bool,
    pub last_progress: Instant,
    /// Maximum time from `last_progress` to the next job or accepted share, once there is a job.
    job_timeout: Duration,
    pub keepalive: KeepaliveState,
    pub last_sent: Instant,
    pub round_trip: Option<Duration>,
    anomaly_count: u32,
    notice_limiter: RateLimiter,
    last_id: u64,
    /// The id and send time of the latest unawaited request, until it is answered.
    unawaited_request: Option<(u64, Instant)>,
    /// Ordered by id, and therefore by age.
    pending: BTreeMap<u64, PendingRequest>,
}

impl SessionState {
    pub fn new(
        config: PoolConfig,
        is_json_rpc_2: bool,
        resume_state: Option<ResumeState>,
        now: Instant,
    ) -> Self {
        Self {
            redactor: config.create_redactor(),
            config,
            now,
            call_algorithm: None,
            writer: MessageWriter::new(is_json_rpc_2),
            written_bytes: 0,
            events: VecDeque::new(),
            jobs: LiveJobs::default(),
            resume_state,
            held_shares: Vec::new(),
            subscription: None,
            is_protocol_confirmed: false,
            logged_in: false,
            is_paused: false,
            last_progress: now,
            job_timeout: REPLY_TIMEOUT,
            keepalive: KeepaliveState::default(),
            last_sent: now,
            round_trip: None,
            anomaly_count: 0,
            notice_limiter: RateLimiter::new(MAX_NOTICES_PER_MINUTE, Duration::from_mins(1), now),
            last_id: 0,
            unawaited_request: None,
            pending: BTreeMap::new(),
        }
    }

    pub fn output(&self) -> &[u8] {
        &self.writer.bytes
    }

    pub fn consume_output(&mut self, count: usize) {
        self.writer.bytes.drain(..count);
        self.written_bytes += count as u64;
    }

    /// Sends a request without awaiting its reply.
    pub fn send_unawaited(&mut self, method: &str, params: Value) {
        self.call(method, params);
        self.unawaited_request = Some((self.last_id, self.now));
    }

    /// Sends a keepalive request, which the pool may ignore unless it has answered an earlier one.
    pub fn send_keepalive(&mut self, method: &str, params: Value) {
        self.send_unawaited(method, params);
        self.keepalive.request_id = Some(self.last_id);
        self.keepalive.silent_since = self.keepalive.is_supported.then_some(self.now);
    }

    /// Adds eth-proxy's top-level `worker` field to all further requests.
    pub fn set_worker(&mut self, worker: Option<String>) {
        self.writer.worker = worker;
    }

    fn call(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.last_sent = self.now;
        let id = self.last_id;
        self.send(|writer| writer.call(Some(id), method, params));
    }

    pub fn send_request(&mut self, request: RequestKind, method: &str, params: Value) {
        self.call(method, params);
        // A pool may parse a message that lacks only its line feed.
        let end_offset = self.written_bytes + self.writer.bytes.len() as u64 - 1;
        self.pending
            .insert(self.last_id, PendingRequest { request, start_time: self.now, end_offset });
    }

    /// Sends `user` and the password, unless a login is pending.
    pub fn send_login(&mut self, method: &str, user: String) {
        if !self.has_pending_request(|request| matches!(request, RequestKind::Login)) {
            self.send_request(
                RequestKind::Login,
                method,
                json!([user, self.config.password.reveal()]),
            );
        }
    }

    pub fn reply(&mut self, id: Value, outcome: Result<Value, (u32, String)>) {
        self.send(|writer| writer.reply(id, outcome));
    }

    fn send(&mut self, write: impl FnOnce(&mut MessageWriter)) {
        let start = self.writer.bytes.len();
        write(&mut self.writer);
        let line = String::from_utf8_lossy(self.writer.bytes[start..].trim_ascii_end());
        self.config.dump_message(&self.redactor, '>', &line);
    }

    pub fn pending_requests(&self) -> impl Iterator<Item = &RequestKind> {
        self.pending.values().map(|pending| &pending.request)
    }

    pub fn has_pending_request(&self, predicate: impl Fn(&RequestKind) -> bool) -> bool {
        self.pending_requests().any(predicate)
    }

    /// Returns when the pending [`Request::Job`] was sent.
    pub fn get_job_request_time(&self) -> Option<Instant> {
        let mut pending = self.pending.values();
        pending
            .find(|pending| matches!(pending.request, RequestKind::Job))
            .map(|job| job.start_time)
    }

    /// Stops waiting for the reply to [`Request::Job`].
    pub fn cancel_job_request(&mut self) {
        self.pending.retain(|_, pending| !matches!(pending.request, RequestKind::Job));
    }

    /// Iterates over the submitted shares that were not fully written to the stream.
    pub fn unwritten_shares(&self) -> impl Iterator<Item = Share> {
        self.pending.values().filter_map(|pending| match &pending.request {
            RequestKind::Submit(share) if self.written_bytes < pending.end_offset => {
                Some(share.clone())
            }
            _ => None,
        })
    }

    /// Removes and returns the pending request that a reply with `id` answers.
    pub fn take_pending_request(&mut self, id: Option<u64>) -> Option<RequestKind> {
        let id = id.or_else(|| self.find_oldest_pending_id())?;
        self.unawaited_request.take_if(|(unawaited_request, _)| *unawaited_request == id);
        if self.keepalive.request_id.take_if(|request_id| *request_id == id).is_some() {
            self.keepalive.is_supported = true;
            return Some(RequestKind::Keepalive);
        }
        let PendingRequest { request, start_time, .. } = self.pending.remove(&id)?;
        if let RequestKind::Submit(_) = request {
            self.round_trip = Some(self.now.saturating_duration_since(start_time));
        }
        Some(request)
    }

    /// A pool whose replies have no id can only reply in request order.
    fn find_oldest_pending_id(&self) -> Option<u64> {
        let unawaited_request = self
            .unawaited_request
            .filter(|&(_, sent_at)| self.now < sent_at + UNAWAITED_REPLY_TIMEOUT);
        unawaited_request
            .map(|(id, _)| id)
            .into_iter()
            .chain(self.pending.keys().next().copied())
            .min()
    }

    /// Records a successful login, and returns whether it was the first.
    pub fn record_login(&mut self) -> bool {
        self.is_protocol_confirmed = true;
        let first = !std::mem::replace(&mut self.logged_in, true);
        // Repeated logins must not postpone the job timeout.
        if first || self.jobs.is_empty() {
            self.last_progress = self.now;
        }
        first
    }

    /// Restarts the timeout of each pending request, since no reply can overtake a partial line.
    pub fn restart_request_timeouts(&mut self) {
        self.pending.values_mut().for_each(|pending| pending.start_time = self.now);
    }

    /// Moves the start of every timeout forward by `delay`, but not past the current time.
    pub fn postpone_timeouts(&mut self, delay: Duration) {
        let request_times = self.pending.values_mut().map(|pending| &mut pending.start_time);
        let starts = request_times.chain(&mut self.keepalive.silent_since);
        for start in starts.chain([&mut self.last_progress]) {
            *start = self.now.min(*start + delay);
        }
    }

    /// Returns the start time, duration and description of the next timeout.
    pub fn next_timeout(&self) -> (Instant, Duration, &'static str) {
        let keepalive =
            self.keepalive.silent_since.map(|start_time| (&RequestKind::Keepalive, start_time));
        let oldest =
            self.pending.values().next().map(|pending| (&pending.request, pending.start_time));
        // A keepalive is sent only while no other request is pending, so it is the oldest.
        let Some((request, start_time)) = keepalive.or(oldest) else {
            let awaits_first_job = self.jobs.is_empty() && !self.is_paused;
            let timeout = if awaits_first_job { REPLY_TIMEOUT } else { self.job_timeout };
            return (self.last_progress, timeout, "job");
        };
        let (timeout, what) = match request {
            RequestKind::Subscribe => (REPLY_TIMEOUT, "subscription reply"),
            RequestKind::Login => (REPLY_TIMEOUT, "login reply"),
            RequestKind::Submit(_) => (REPLY_TIMEOUT, "share reply"),
            RequestKind::Keepalive => (REPLY_TIMEOUT, "keepalive reply"),
            RequestKind::Job => (REPLY_TIMEOUT, "job"),
            RequestKind::Scratchpad => (STALL_TIMEOUT, "scratchpad data"),
        };
        (start_time, timeout, what)
    }

    /// Emits a job, as [`LiveJobs::start`] describes.
    pub fn start_job(
        &mut self,
        spec: JobSpec,
        limit: usize,
        is_retained: impl Fn(&Job, &Job) -> bool,
    ) {
        self.job_timeout = compute_job_timeout(spec.algorithm.info().mean_block_seconds);
        self.is_paused = false;
        let resuming = self.resume_state.is_some();
        if let Some(resume_state) = self.resume_state.take() {
            (self.jobs, self.held_shares) = (resume_state.jobs, resume_state.shares);
        }
        // The block or the difficulty may have changed while disconnected.
        let is_valid_after_reconnect =
            |old: &Job, new: &Job| old.is_for_block_of(new) && old.target <= new.target;
        let is_retained = |old: &Job, new: &Job| {
            is_retained(old, new) && (!resuming || is_valid_after_reconnect(old, new))
        };
        let name = self.sanitize(&format_value(spec.content.id()));
        self.events.push_back(Event::Job(self.jobs.start(name, spec, limit, is_retained)));
        self.last_progress = self.now;
    }

    /// Withdraws all jobs, because the pool has no work for `reason`. The job timeout restarts.
    pub fn pause_work(&mut self, reason: &'static str) {
        self.jobs.withdraw_all();
        if let Some(resume_state) = self.resume_state.take() {
            self.held_shares = resume_state.shares;
        }
        self.job_timeout = compute_job_timeout(self.config.algorithm.info().mean_block_seconds);
        self.last_progress = self.now;
        if !std::mem::replace(&mut self.is_paused, true) {
            self.events.push_back(Event::Paused(reason));
        }
    }

    /// Emits the result of `share`. Returns the kind of the rejection, if any.
    pub fn report_share_result(
        &mut self,
        share: Share,
        outcome: Result<Value, RpcError>,
    ) -> Option<RejectionKind> {
        let result = check_status(outcome)
            .map(drop)
            .map_err(|rpc_error| rpc_error.to_rejection(&self.redactor));
        if result.is_ok() {
            self.last_progress = self.now;
        }
        let kind = result.as_ref().err().map(|rejection| rejection.kind);
        self.events.push_back(Event::ShareResult(share, result));
        kind
    }

    pub fn map_rpc_error(&self, what: &'static str) -> impl Fn(RpcError) -> PoolError {
        move |rpc_error| PoolError::Refused { what, reason: self.sanitize(&rpc_error.text) }
    }

    pub fn sanitize(&self, pool_text: &str) -> String {
        self.redactor.sanitize(pool_text)
    }

    pub fn emit_notice(&mut self, what: &str, pool_text: &str) {
        if self.notice_limiter.try_acquire(self.now) {
            self.events.push_back(Event::Notice(format!("{what}: {}", self.sanitize(pool_text))));
        }
    }

    /// Emits at most [`MAX_ANOMALY_NOTICES`] notices per session, to bound the log output.
    pub fn report_anomaly(&mut self, what: &str, pool_text: &str) {
        if self.anomaly_count < MAX_ANOMALY_NOTICES {
            self.anomaly_count += 1;
            self.emit_notice(what, pool_text);
        }
    }
}
