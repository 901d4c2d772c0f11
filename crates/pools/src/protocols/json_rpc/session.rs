//! A [`Session`] that frames lines, matches replies to requests, and enforces limits and timeouts.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::handler::RpcHandler;
use super::state::{RequestKind, SessionState};
use crate::config::pool_config::PoolConfig;
use crate::error::PoolError;
use crate::event::{DropReason, Event};
use crate::job::Share;
use crate::json::fields::{format_value, get_param};
use crate::json::message::Message;
use crate::rate_limiter::RateLimiter;
use crate::resume_state::{ClosedSession, ResumeState};
use crate::session::{Protocol, Session};
use crate::transport::lines::LineBuffer;

/// Limits the output that accumulates if a pool sends requests without reading the replies.
const MAX_UNSENT_BYTES: usize = 256 << 10;

/// A protocol without state between connections. The field creates the handler of each session.
pub(crate) struct RpcProtocol<H>(pub fn() -> H);

impl<H: RpcHandler> Protocol for RpcProtocol<H> {
    fn open_session(
        &mut self,
        config: PoolConfig,
        resume_state: Option<ResumeState>,
        now: Instant,
    ) -> Box<dyn Session> {
        Box::new(RpcSession::new(self.0(), config, resume_state, now))
    }
}

pub(crate) struct RpcSession<H> {
    pub handler: H,
    state: SessionState,
    lines: LineBuffer,
    job_limiter: RateLimiter,
    error: Option<PoolError>,
    has_received_line: bool,
    reached_eof: bool,
}

impl<H: RpcHandler> RpcSession<H> {
    pub fn new(
        mut handler: H,
        config: PoolConfig,
        resume_state: Option<ResumeState>,
        now: Instant,
    ) -> Self {
        let job_limiter = RateLimiter::new(config.max_job_rate, Duration::from_secs(1), now);
        let mut state = SessionState::new(config, H::IS_JSON_RPC_2, resume_state, now);
        handler.open(&mut state);
        let lines = LineBuffer::default();
        Self {
            handler,
            state,
            lines,
            job_limiter,
            error: None,
            has_received_line: false,
            reached_eof: false,
        }
    }

    /// Returns the error for a stream that the pool has closed.
    fn create_closed_error(&self) -> PoolError {
        if self.has_received_line || self.state.config.uses_tls() {
            PoolError::Closed
        } else {
            PoolError::ClosedWithoutData
        }
    }

    fn send(&mut self, share: &Share) -> Option<()> {
        let submission = self.handler.encode_submission(&self.state, share);
        let (method, params) = submission.filter(|_| self.state.jobs.accepts_share(share))?;
        self.state.send_request(RequestKind::Submit(share.clone()), method, params);
        Some(())
    }

    fn send_held_shares(&mut self) {
        for share in std::mem::take(&mut self.state.held_shares) {
            if self.send(&share).is_none() {
                self.state.events.push_back(Event::Dropped(share, DropReason::Offline));
            }
        }
    }

    /// Runs after each message. `queued_count` is the number of events queued before it.
    fn check_limits(&mut self, queued_count: usize) -> Result<(), PoolError> {
        let has_new_job =
            self.state.events.range(queued_count..).any(|event| matches!(event, Event::Job(_)));
        if has_new_job && !self.job_limiter.try_acquire(self.state.now) {
            let limit = self.state.config.max_job_rate;
            return Err(PoolError::LimitExceeded { limit, what: "jobs per second" });
        }
        // The caller limits the pending shares. A proof's encoding has at most twice its size.
        let proof_bytes = self.state.pending_requests().map(|request| match request {
            RequestKind::Submit(share) => 2 * share.proof.len(),
            _ => 0,
        });
        if self.output().len() > MAX_UNSENT_BYTES + proof_bytes.sum::<usize>() {
            return Err(PoolError::LimitExceeded {
                limit: MAX_UNSENT_BYTES,
                what: "bytes of unsent output",
            });
        }
        Ok(())
    }

    fn check_protocol(&self) -> Result<(), PoolError> {
        match self.lines.unread() {
            _ if self.has_received_line => Ok(()),
            [0x15 | 0x16, 0x03, ..] => Err(PoolError::WrongProtocol("TLS, so add --tls")),
            [b'H', b'T', b'T', b'P', b'/', ..] => {
                Err(PoolError::WrongProtocol("HTTP, so add --daemon if it is a node's"))
            }
            _ => Ok(()),
        }
    }

    fn handle_line(&mut self, line: &str) -> Result<(), PoolError> {
        self.state.config.dump_message(&self.state.redactor, '<', &line);
        let messages = Message::parse(line)?;
        if messages.is_empty() {
            self.state.report_anomaly("ignored a line that is not a message", line);
        }
        for message in messages {
            let queued_count = self.state.events.len();
            self.handle_message(message)?;
            self.check_limits(queued_count)?;
        }
        Ok(())
    }

    fn handle_message(&mut self, message: Message) -> Result<(), PoolError> {
        let state = &mut self.state;
        match message {
            Message::Call { id, method, params, algorithm } => {
                state.call_algorithm = algorithm;
                if !self.handler.on_call(state, &method, &params)? {
                    on_common_call(state, id, &method, &params);
                }
            }
            Message::Reply { id, outcome, extensions } => {
                if outcome
                    .as_ref()
                    .map_or(Ok(false), |result| self.handler.on_result(state, result))?
                {
                    return Ok(());
                }
                match (state.take_pending_request(id), outcome) {
                    (Some(request), outcome) => {
                        self.handler.on_reply_extensions(&request, &extensions);
                        self.handler.on_reply(state, request, outcome)?;
                    }
                    (None, Err(rpc_error)) if id.is_none() => {
                        state.report_anomaly("the pool reports an error", &rpc_error.text);
                    }
                    (None, _) => {}
                }
            }
        }
        Ok(())
    }
}

impl<H: RpcHandler> Session for RpcSession<H> {
    fn receive(&mut self, bytes: &[u8]) {
        if let Err(error) = self.handler.receive(bytes, &mut self.lines) {
            self.error = Some(error);
        }
    }

    /// A last message without a line feed is still parsed.
    fn receive_eof(&mut self) -> Result<(), PoolError> {
        if !self.lines.unread().ends_with(b"}") {
            return Err(self.create_closed_error());
        }
        self.lines.push(b"\n");
        self.reached_eof = true;
        Ok(())
    }

    fn poll(&mut self, now: Instant) -> Result<Option<Event>, PoolError> {
        self.state.now = now;
        while self.state.events.is_empty() {
            self.error.take().map_or(Ok(()), Err)?;
            self.check_protocol()?;
            let Some(line) = self.lines.pop_line()? else {
                if self.reached_eof {
                    return Err(self.create_closed_error());
                }
                self.handler.on_idle(&mut self.state);
                self.send_held_shares();
                let (start_time, timeout, what) = self.state.next_timeout();
                if now >= start_time + timeout && self.state.events.is_empty() {
                    return Err(PoolError::Timeout { what, timeout });
                }
                break;
            };
            self.has_received_line = true;
            self.state.keepalive.silent_since = None;
            self.error = self.handle_line(&line).err();
        }
        Ok(self.state.events.pop_front())
    }

    fn deadline(&self) -> Instant {
        let (start_time, timeout, _) = self.state.next_timeout();
        self.handler.idle_deadline(&self.state).into_iter().fold(start_time + timeout, Instant::min)
    }

    fn output(&self) -> &[u8] {
        self.state.output()
    }

    fn consume_output(&mut self, byte_count: usize) {
        self.state.consume_output(byte_count);
    }

    fn submit(&mut self, share: Share, now: Instant) -> Result<(), DropReason> {
        self.state.now = now;
        self.send_held_shares();
        match &mut self.state.resume_state {
            Some(resume_state) => resume_state.hold_share(share),
            None => self.send(&share).ok_or(DropReason::Stale),
        }
    }

    /// Outside Stratum, only the mock pool supports this request.
    fn suggest_difficulty(&mut self, difficulty: f64) {
        self.state.send_unawaited("mining.suggest_difficulty", json!([difficulty]));
    }

    fn discount_suspension(&mut self, suspension: Duration, now: Instant) {
        self.state.now = now;
        self.state.postpone_timeouts(suspension);
        self.job_limiter.allow_backlog(suspension, now);
    }

    fn pending_share_count(&self) -> usize {
        let submissions = self
            .state
            .pending_requests()
            .filter(|request| matches!(request, RequestKind::Submit(_)));
        let resumable_count =
            self.state.resume_state.as_ref().map_or(0, |resume_state| resume_state.shares.len());
        let is_share_outcome =
            |event: &&Event| matches!(event, Event::ShareResult(..) | Event::Dropped(..));
        let unreported = self.state.events.iter().filter(is_share_outcome);
        submissions.count() + resumable_count + self.state.held_shares.len() + unreported.count()
    }

    fn round_trip(&self) -> Option<Duration> {
        self.state.round_trip
    }

    fn is_protocol_confirmed(&self) -> bool {
        self.state.is_protocol_confirmed
    }

    fn resume_state_mut(&mut self) -> &mut Option<ResumeState> {
        &mut self.state.resume_state
    }

    fn close(mut self: Box<Self>, now: Instant) -> ClosedSession {
        if let Some(mut resume_state) = self.state.resume_state.take() {
            // The pool may have failed on the request to resume, so do not repeat it.
            resume_state.subscription.take_if(|_| !self.state.is_protocol_confirmed);
            return ClosedSession { resume_state: Some(resume_state), ..ClosedSession::default() };
        }
        let unanswered_share_count = self.pending_share_count();
        if !H::CAN_RESUME || self.state.jobs.is_empty() {
            return ClosedSession { unanswered_share_count, ..ClosedSession::default() };
        }
        // The pool may have counted any other share already, and pools ban for duplicates.
        let mut unsent: Vec<_> = self.state.unwritten_shares().collect();
        unsent.append(&mut self.state.held_shares);
        let unanswered_share_count = unanswered_share_count - unsent.len();
        let mut resume_state = ResumeState::new(self.state.jobs, self.state.subscription, now);
        unsent.retain(|share| resume_state.hold_share(share.clone()).is_err());
        ClosedSession {
            resume_state: Some(resume_state),
            dropped_shares: unsent,
            unanswered_share_count,
        }
    }
}

fn on_common_call(state: &mut SessionState, id: Value, method: &str, params: &[Value]) {
    match method {
        "client.show_message" => {
            state.emit_notice("message from the pool", &format_value(get_param(params, 0)))
        }
        "client.get_version" => state.reply(id, Ok(json!(state.config.user_agent))),
        "mining.ping" => state.reply(id, Ok(json!("pong"))),
        _ => {
            state.report_anomaly("ignored an unknown method", method);
            if !id.is_null() {
                state.reply(id, Err((20, "unknown method".to_owned())));
            }
        }
    }
}
