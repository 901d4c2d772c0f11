//! Opens a stream to a URL: TCP, then the proxy tunnel, then TLS.

use super::socks::open_tunnel;
use super::tcp::{ConnectedStream, connect_tcp, with_connect_timeout};
use super::tls::connect_tls;
use crate::config::pool_config::PoolConfig;
use crate::config::url::PoolUrl;
use crate::error::PoolError;

pub(crate) async fn dial(config: &PoolConfig, url: &PoolUrl) -> Result<ConnectedStream, PoolError> {
    let ConnectedStream { mut stream, ip } = match &config.proxy {
        None => connect_tcp(config, url).await.map_err(PoolError::Connect)?,
        Some(proxy) => {
            let ConnectedStream { stream, .. } =
                connect_tcp(config, &proxy.address).await.map_err(PoolError::Proxy)?;
            let stream = with_connect_timeout(open_tunnel(proxy, stream, url))
                .await
                .map_err(PoolError::Proxy)?;
            ConnectedStream { stream, ip: None }
        }
    };
    if config.uses_tls() {
        stream = connect_tls(stream, &url.host, config).await?;
    }
    Ok(ConnectedStream { stream, ip })
}
