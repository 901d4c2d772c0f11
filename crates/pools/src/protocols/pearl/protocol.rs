//! Finds the login form of a Pearl pool. Pools disconnect after a refused login, so each
//! connection tries one form.

use std::any::Any;
use std::time::Instant;

use super::handler::{Negotiation, PearlHandler};
use crate::config::pool_config::PoolConfig;
use crate::error::PoolError;
use crate::protocols::json_rpc::session::RpcSession;
use crate::resume_state::ResumeState;
use crate::session::{Protocol, Session};

#[derive(Default)]
pub(crate) struct PearlProtocol(Negotiation);

impl Protocol for PearlProtocol {
    fn open_session(
        &mut self,
        config: PoolConfig,
        resume_state: Option<ResumeState>,
        now: Instant,
    ) -> Box<dyn Session> {
        Box::new(RpcSession::new(PearlHandler::new(self.0), config, resume_state, now))
    }

    fn on_disconnect(&mut self, session: &dyn Session, _: &PoolError) {
        let Some(rpc_session) = (session as &dyn Any).downcast_ref::<RpcSession<PearlHandler>>()
        else {
            return;
        };
        self.0 = rpc_session.handler.negotiation;
        let ignores_shares = session.pending_share_count() > 0 && !self.0.has_share_result;
        if !self.0.has_job || ignores_shares {
            let login_form = self.0.login_form.get_fallback();
            self.0 = Negotiation { login_form, ..Negotiation::default() };
        }
    }
}
