//! Pools that stay reachable and yield nothing.

use std::future::ready;

use pools::{Dialer, PoolConfig};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};

use crate::harness::SECOND;
use crate::in_memory_pool::MockPool;
use crate::mock_device::{MockBehavior, MockDevice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    RejectsShares,
    IgnoresShares,
    /// Closes the connection at the first share, without a response.
    ClosesOnShare,
    /// Withdraws each job before a launch ends, so every share is stale.
    ExpiresJobs,
    /// The same, for devices that abort a stale launch and so report nothing.
    AbortsLaunches,
    /// Sends jobs whose dataset fits no device.
    OversizedDataset,
}

impl Defect {
    pub const ALL: [Self; 6] = [
        Self::RejectsShares,
        Self::IgnoresShares,
        Self::ClosesOnShare,
        Self::ExpiresJobs,
        Self::AbortsLaunches,
        Self::OversizedDataset,
    ];
}

/// Gives the pool at `index` a defect, or with `None` repairs it.
pub fn set_defect(
    pools: &[MockPool],
    devices: &[MockDevice],
    index: usize,
    defect: Option<Defect>,
) {
    pools[index].lock_server().defect = defect;
    let behavior = match defect {
        Some(Defect::AbortsLaunches) => MockBehavior::AbortIfStale,
        Some(Defect::OversizedDataset) => MockBehavior::RejectWork,
        _ => MockBehavior::Hash,
    };
    for mock in devices {
        mock.lock_state().behaviors_by_pool.insert(index, behavior);
    }
}

/// Returns a node that rejects the payout address.
pub fn create_rejecting_node() -> PoolConfig {
    let serve = async |mut stream: DuplexStream| {
        let body = json!({"id": 1, "error": null, "result": {"isvalid": false}}).to_string();
        while stream.read_u8().await? != b'}' {}
        let reply = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(reply.as_bytes()).await
    };
    let mut config = create_config("http://127.0.0.1:9", "sha256d", serve);
    config.payout_address = Some("invalid".into());
    config
}

/// Returns a Wild Keccak pool that sends one byte of its scratchpad every 10 s, without end.
pub fn create_trickling_pool() -> PoolConfig {
    let serve = async |stream: DuplexStream| {
        let (mut stream, mut line) = (BufReader::new(stream), String::new());
        stream.read_line(&mut line).await?;
        let login: Value = serde_json::from_str(&line)?;
        let reply = json!({"id": login["id"], "result": {"id": "session", "status": "OK"}});
        stream.write_all(format!("{reply}\n").as_bytes()).await?;
        stream.read_line(&mut line).await?;
        stream.write_all(br#"{"result":{"scratchpad_hex":""#).await?;
        loop {
            stream.write_all(b"00").await?;
            tokio::time::sleep(SECOND * 10).await;
        }
    };
    create_config("127.0.0.1:9", "wildkeccak", serve)
}

/// Each connection is an in-memory stream that `serve` handles. No socket is opened for `url`.
fn create_config<F: Future<Output = std::io::Result<()>> + Send + 'static>(
    url: &str,
    algorithm: &str,
    serve: impl Fn(DuplexStream) -> F + Send + Sync + 'static,
) -> PoolConfig {
    let dialer = Dialer::new(move |_| {
        let (server, client) = duplex(1 << 16);
        tokio::spawn(serve(server));
        ready(Ok(client))
    });
    let algorithm = registry::find_algorithm(algorithm).unwrap();
    let mut config =
        PoolConfig::new(url.parse().unwrap(), "user", algorithm, registry::get_catalog()).unwrap();
    (config.dialer, config.block_directory) = (Some(dialer), None);
    config
}
