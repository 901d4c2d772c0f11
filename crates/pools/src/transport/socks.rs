//! The SOCKS5 handshake.

use std::io;

use tokio_socks::tcp::Socks5Stream;

use crate::config::dialer::Stream;
use crate::config::proxy::Proxy;
use crate::config::url::PoolUrl;

pub(super) async fn open_tunnel(
    proxy: &Proxy,
    stream: Stream,
    url: &PoolUrl,
) -> io::Result<Stream> {
    let target = (url.host.as_str(), url.port);
    let tunnel = match &proxy.login {
        None => Socks5Stream::connect_with_socket(stream, target).await,
        Some((user, password)) => {
            let password = password.reveal();
            Socks5Stream::connect_with_password_and_socket(stream, target, user, password).await
        }
    };
    tunnel.map(Socks5Stream::into_inner).map_err(io::Error::other)
}
