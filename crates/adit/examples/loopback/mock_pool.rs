//! A mock Stratum pool that sends jobs on demand. Their difficulty is too high to yield a share.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use adit_core::Algorithm;
use anyhow::Context;
use pools::PoolConfig;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

/// The Merkle branch length of a full block.
const MERKLE_BRANCH_LENGTH: usize = 12;

/// Reads the job number from the time field of `header`. Job numbers are unique within the process.
pub fn read_job_number(header: &[u8]) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|byte| header[68 + byte]))
}

/// Binds a loopback port, which refuses connections until the socket listens.
pub fn reserve_port(algorithm: Algorithm) -> anyhow::Result<(TcpSocket, PoolConfig)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?;
    let mut config =
        PoolConfig::new(socket.local_addr()?.into(), "user", algorithm, registry::get_catalog())?;
    (config.subscribe_to_extranonce, config.max_job_rate) = (false, usize::MAX);
    Ok((socket, config))
}

pub fn start_listener(algorithm: Algorithm) -> anyhow::Result<(TcpListener, PoolConfig)> {
    let (socket, config) = reserve_port(algorithm)?;
    Ok((socket.listen(16)?, config))
}

/// The connection of a logged-in miner. Dropping it disconnects.
pub struct MinerConnection(BufReader<TcpStream>);

impl MinerConnection {
    pub async fn accept(listener: &TcpListener) -> anyhow::Result<Self> {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let mut connection = Self(BufReader::new(stream));
        for result in [json!([[], "01020304", 4]), json!(true)] {
            let line =
                (&mut connection.0).lines().next_line().await?.context("the miner disconnected")?;
            connection
                .send_message(json!({"id": line.parse::<Value>()?["id"], "result": result}))
                .await?;
        }
        connection
            .send_message(json!({"method": "mining.set_difficulty", "params": [1e12]}))
            .await?;
        Ok(connection)
    }

    /// Returns the job's number, and the time just before it was written.
    pub async fn send_job(&mut self) -> anyhow::Result<(u32, Instant)> {
        static NEXT_JOB_NUMBER: AtomicU32 = AtomicU32::new(0);
        let job_number = NEXT_JOB_NUMBER.fetch_add(1, Ordering::Relaxed);
        let (id, hash, coinbase) =
            (format!("{job_number:08x}"), format!("{job_number:064x}"), "c0".repeat(60));
        let branches = vec![&hash; MERKLE_BRANCH_LENGTH];
        let params =
            json!([id, hash, coinbase, coinbase, branches, "20000000", "1d00ffff", id, true]);
        Ok((
            job_number,
            self.send_message(json!({"method": "mining.notify", "params": params})).await?,
        ))
    }

    async fn send_message(&mut self, message: Value) -> anyhow::Result<Instant> {
        let (line, now) = (format!("{message}\n"), Instant::now());
        self.0.write_all(line.as_bytes()).await?;
        Ok(now)
    }
}
