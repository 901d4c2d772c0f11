//! A source of streams that replaces the network.

use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite};

use super::url::PoolUrl;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Duplex for S {}

pub(crate) type Stream = Box<dyn Duplex>;
pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

type DialFn = dyn Fn(PoolUrl) -> BoxFuture<'static, io::Result<Stream>> + Send + Sync;

/// Replaces the DNS lookup and TCP, for example in a simulation.
#[derive(Clone)]
pub struct Dialer(pub(crate) Arc<DialFn>);

impl Dialer {
    /// `dial` is called for each connection attempt, with the usual connect timeout.
    pub fn new<F, S>(dial: impl Fn(PoolUrl) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<S>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        Self(Arc::new(move |url| {
            let future = dial(url);
            Box::pin(async { Ok(Box::new(future.await?) as Stream) })
        }))
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Dialer")
    }
}
