//! TCP connections, with a connect timeout and keepalive probes.

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpStream, lookup_host};

use crate::clock::run_with_timeout;
use crate::config::dialer::{Dialer, Stream};
use crate::config::pool_config::PoolConfig;
use crate::config::url::PoolUrl;

/// Applies separately to the DNS lookup, each address, the proxy handshake and the TLS handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Idle time before the first TCP keepalive probe.
const PROBE_IDLE_TIME: Duration = Duration::from_secs(30);
const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const PROBE_COUNT: u32 = 3;

pub(crate) struct ConnectedStream {
    pub stream: Stream,
    /// `None` behind a proxy.
    pub ip: Option<IpAddr>,
}

/// Resolves the host name, without caching, and tries each of its addresses.
pub(super) async fn connect_tcp(config: &PoolConfig, url: &PoolUrl) -> io::Result<ConnectedStream> {
    if let Some(Dialer(dial)) = &config.dialer {
        return Ok(ConnectedStream {
            stream: with_connect_timeout(dial(url.clone())).await?,
            ip: None,
        });
    }
    connect_to_first_reachable(
        with_connect_timeout(lookup_host((url.host.as_str(), url.port))).await?,
    )
    .await
}

async fn connect_to_first_reachable(
    addresses: impl Iterator<Item = std::net::SocketAddr>,
) -> io::Result<ConnectedStream> {
    let mut last_error =
        io::Error::new(ErrorKind::NotFound, "the host name resolves to no address");
    for address in addresses {
        match with_connect_timeout(TcpStream::connect(address)).await {
            Ok(stream) => {
                configure_socket(&stream)?;
                return Ok(ConnectedStream { stream: Box::new(stream), ip: Some(address.ip()) });
            }
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

/// Makes the kernel report an unreachable peer within 60 s, however rarely the pool sends jobs.
fn configure_socket(stream: &TcpStream) -> io::Result<()> {
    let socket = SockRef::from(stream);
    let keepalive = TcpKeepalive::new()
        .with_time(PROBE_IDLE_TIME)
        .with_interval(PROBE_INTERVAL)
        .with_retries(PROBE_COUNT);
    let result = socket.set_tcp_keepalive(&keepalive);
    // Linux sends no probes while data is unacknowledged, and retransmits that for 15 minutes.
    #[cfg(target_os = "linux")]
    let result = result
        .and(socket.set_tcp_user_timeout(Some(PROBE_IDLE_TIME + PROBE_INTERVAL * PROBE_COUNT)));
    // Some sandboxes lack these options. The protocol's own timeouts still apply there.
    if let Err(error) = result {
        tracing::debug!("cannot enable TCP keepalive: {error}");
    }
    stream.set_nodelay(true)
}

pub(super) async fn with_connect_timeout<T>(
    future: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    run_with_timeout(CONNECT_TIMEOUT, future).await?
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn every_address_is_tried() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let open = listener.local_addr().unwrap();
        let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        assert!(connect_to_first_reachable([closed].into_iter()).await.is_err());
        let connected = connect_to_first_reachable([closed, open].into_iter()).await.unwrap();
        assert_eq!(connected.ip, Some(open.ip()));
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn socket_detects_an_unreachable_peer_within_a_minute() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        configure_socket(&stream).unwrap();
        let socket = SockRef::from(&stream);
        assert!(socket.keepalive().unwrap());
        let probing_time =
            socket.tcp_keepalive_interval().unwrap() * socket.tcp_keepalive_retries().unwrap();
        assert_eq!(socket.tcp_keepalive_time().unwrap() + probing_time, Duration::from_mins(1));
        assert_eq!(socket.tcp_user_timeout().unwrap(), Some(Duration::from_mins(1)));
    }
}
