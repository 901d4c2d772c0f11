//! Carries the scratchpad from one session to the next, and to and from its cache file.

use std::any::Any;
use std::time::Instant;

use super::cache::Cache;
use super::chain::Chain;
use super::handler::BoolberryHandler;
use crate::config::dialer::BoxFuture;
use crate::config::pool_config::PoolConfig;
use crate::error::PoolError;
use crate::event::{DownloadProgress, Event};
use crate::protocols::json_rpc::session::RpcSession;
use crate::resume_state::ResumeState;
use crate::session::{Protocol, Session};

pub(crate) struct BoolberryProtocol {
    /// Set between two connections.
    chain: Option<Chain>,
    cache: Cache,
}

impl BoolberryProtocol {
    pub fn new(config: &PoolConfig) -> Self {
        Self { chain: None, cache: Cache::new(config) }
    }
}

fn get_chain(session: &dyn Session) -> Option<&Chain> {
    (session as &dyn Any).downcast_ref::<RpcSession<BoolberryHandler>>()?.handler.chain.as_ref()
}

impl Protocol for BoolberryProtocol {
    fn load_state(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.chain = self.cache.load_once().await.or(self.chain.take()) })
    }

    fn open_session(
        &mut self,
        config: PoolConfig,
        resume_state: Option<ResumeState>,
        now: Instant,
    ) -> Box<dyn Session> {
        let handler = BoolberryHandler::new(self.chain.take());
        Box::new(RpcSession::new(handler, config, resume_state, now))
    }

    fn on_event(&mut self, session: &dyn Session, event: &Event) {
        if let Event::Download(DownloadProgress::Finished(_)) = event {
            self.cache.expire();
        }
        if let Some(chain) = get_chain(session) {
            self.cache.refresh(chain);
        }
    }

    fn on_disconnect(&mut self, session: &dyn Session, error: &PoolError) {
        self.chain = get_chain(session).filter(|chain| chain.is_reusable_after(error)).cloned();
    }

    fn save_state(&mut self, session: Option<&dyn Session>) -> BoxFuture<'_, ()> {
        let chain = session.map_or(self.chain.as_ref(), get_chain).cloned();
        Box::pin(async move {
            if let Some(chain) = chain {
                self.cache.flush(&chain).await;
            }
        })
    }
}
