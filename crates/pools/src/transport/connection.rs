//! The driver that moves a session's bytes over a stream.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::timeout_at;

use crate::clock::{SuspensionDetector, now};
use crate::config::dialer::Stream;
use crate::error::PoolError;
use crate::event::Event;
use crate::session::Session;

const READ_BYTES: usize = 16 << 10;

/// A session and its stream.
pub(crate) struct Connection {
    /// Shares that are submitted to it are written during [`Self::next_event`].
    pub session: Box<dyn Session>,
    stream: Stream,
    buffer: Box<[u8]>,
    /// TLS may buffer written bytes until it is flushed.
    needs_flush: bool,
    reached_eof: bool,
    suspension_detector: SuspensionDetector,
}

impl Connection {
    pub fn new(session: Box<dyn Session>, stream: Stream) -> Self {
        Self {
            session,
            stream,
            buffer: vec![0; READ_BYTES].into(),
            needs_flush: false,
            reached_eof: false,
            suspension_detector: SuspensionDetector::new(),
        }
    }

    /// Reads and writes until the session returns an event. Cancel-safe.
    pub async fn next_event(&mut self) -> Result<Event, PoolError> {
        loop {
            if let Some(suspension) = self.suspension_detector.measure_suspension() {
                self.session.discount_suspension(suspension, now());
            }
            if let Some(event) = self.session.poll(now())? {
                return Ok(event);
            }
            let wake_time = self.suspension_detector.limit_deadline(self.session.deadline());
            let transfer = poll_fn(|context| self.poll_transfer(context));
            timeout_at(wake_time, transfer).await.unwrap_or(Ok(()))?;
        }
    }

    /// Reads first, so that the pool's last message is handled before a write fails, and no share
    /// is written to a stream that is known to be closed.
    fn poll_transfer(&mut self, context: &mut Context<'_>) -> Poll<Result<(), PoolError>> {
        let read = self.poll_read(context)?;
        if self.reached_eof {
            return Poll::Ready(Ok(()));
        }
        let written = self.poll_write(context).map_err(PoolError::Io);
        if read.is_ready() { Poll::Ready(Ok(())) } else { written }
    }

    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<Result<(), PoolError>> {
        let mut buffer = ReadBuf::new(&mut self.buffer);
        Poll::Ready(match ready!(Pin::new(&mut self.stream).poll_read(context, &mut buffer)) {
            Ok(()) if !buffer.filled().is_empty() => {
                self.session.receive(buffer.filled());
                Ok(())
            }
            // Few pools send TLS `close_notify`.
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error.into()),
            _ => self.session.receive_eof().map(|()| self.reached_eof = true),
        })
    }

    fn poll_write(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let stream = Pin::new(&mut self.stream);
        match self.session.output() {
            [] if !self.needs_flush => return Poll::Pending,
            [] => {
                ready!(stream.poll_flush(context))?;
                self.needs_flush = false;
            }
            output => match ready!(stream.poll_write(context, output))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                count => {
                    self.session.consume_output(count);
                    self.needs_flush = true;
                }
            },
        }
        Poll::Ready(Ok(()))
    }
}
