//! Finds out what a port speaks that closes every connection without a reply.

use std::time::Duration;

use crate::clock::run_with_timeout;
use crate::config::pool_config::PoolConfig;
use crate::solo::is_monerod;
use crate::transport::dial::dial;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the setting that the port requires, as a message. The probes use the configured proxy,
/// keep TLS if it is configured, and send no credentials.
pub(crate) async fn diagnose_port(config: PoolConfig) -> Option<&'static str> {
    let is_node = async |config| run_with_timeout(PROBE_TIMEOUT, is_monerod(config)).await;
    // monerod accepts TLS on its plain port too, so it is tested first.
    if is_node(config.clone()).await.unwrap_or(false) {
        return Some("this is monerod's RPC port, not a pool's; add --daemon to mine solo");
    }
    if config.uses_tls() {
        return None;
    }
    // The stream is closed after the handshake, so the certificate does not matter.
    let config = PoolConfig { url: config.url.with_tls(), verify_certificate: false, ..config };
    dial(&config, &config.url).await.ok()?;
    Some("this port closes plain connections and completes a TLS handshake; add --tls")
}
