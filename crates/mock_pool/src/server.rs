//! The listener, and the I/O loop of each connection.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use adit_core::{Algorithm, JobFormat};
use pools::PoolUrl;
use pools::codec::{BlobFormat, LineBuffer, Message, MessageWriter};

use crate::cryptonote::CryptoNotePool;
use crate::epic::EpicPool;
use crate::ethash::EthashPool;
use crate::handler::PoolHandler;
use crate::pearl::PearlPool;
use crate::quantus::QuantusPool;
use crate::settings::PoolSettings;
use crate::stratum_v1::StratumPool;

/// The largest valid Pearl proof has about 4 MiB, before base64.
const MAX_LINE_BYTES: usize = 8 << 20;
const READ_BYTES: usize = 64 << 10;
/// A socket's timeout cannot be zero.
const MIN_READ_TIMEOUT: Duration = Duration::from_millis(1);
const SUBMIT_METHODS: [&str; 3] = ["mining.submit", "submit", "eth_submitWork"];

type ServerError = Box<dyn std::error::Error>;

/// Starts a pool on a free port, which serves `algorithm`'s protocol until the process exits. Each
/// miner starts at `difficulty`, and can change it with `mining.suggest_difficulty`.
pub fn start(algorithm: Algorithm, difficulty: f64) -> io::Result<PoolUrl> {
    start_with_settings(PoolSettings::new(algorithm, difficulty))
}

/// Like [`start`], with a new seed or epoch after every `shares_per_seed` accepted shares of a
/// connection, unless that is zero. Shares for the previous seed are then rejected.
pub fn start_changing_seeds(
    algorithm: Algorithm,
    difficulty: f64,
    shares_per_seed: u32,
) -> io::Result<PoolUrl> {
    start_with_settings(PoolSettings {
        shares_per_seed,
        ..PoolSettings::new(algorithm, difficulty)
    })
}

/// Starts a pool, which serves until the process exits.
pub fn start_with_settings(settings: PoolSettings) -> io::Result<PoolUrl> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, settings.port))?;
    let url = listener.local_addr()?.into();
    thread::Builder::new().name("pool".into()).spawn(move || {
        for (connection_id, stream) in (1..).zip(listener.incoming()) {
            let settings = settings.clone();
            let spawn_result = stream.and_then(|stream| {
                thread::Builder::new().name("pool".into()).spawn(move || {
                    if let Err(error) = serve_connection(stream, &settings, connection_id) {
                        tracing::debug!("a connection to the built-in pool failed: {error}");
                    }
                })
            });
            if let Err(error) = spawn_result {
                tracing::error!("the built-in pool cannot accept connections: {error}");
                return;
            }
        }
    })?;
    Ok(url)
}

/// Selects the protocol. Returns its handler, and whether it uses JSON-RPC 2.0.
fn create_handler(
    settings: &PoolSettings,
    connection_id: u32,
) -> Result<(Box<dyn PoolHandler>, bool), ServerError> {
    let PoolSettings { algorithm, difficulty, .. } = *settings;
    let create_cryptonote =
        |format| CryptoNotePool::new(algorithm, format, difficulty, connection_id);
    Ok(match algorithm.info().job_format {
        JobFormat::BitcoinHeader | JobFormat::PrebuiltHeader => {
            (Box::new(StratumPool::new(algorithm, difficulty, connection_id)), false)
        }
        JobFormat::CryptoNoteBlob => (Box::new(create_cryptonote(BlobFormat::CRYPTONOTE)?), true),
        JobFormat::ScratchpadBlob => (Box::new(create_cryptonote(BlobFormat::BOOLBERRY)?), true),
        JobFormat::HeaderHashAndHeight | JobFormat::HeaderHashAndSeed | JobFormat::ZanoWork => {
            (Box::new(EthashPool::new(algorithm, difficulty, connection_id)?), false)
        }
        JobFormat::EpicHeader => (Box::new(EpicPool::new(settings, connection_id)?), true),
        JobFormat::QuantusHeader => (Box::new(QuantusPool::new(settings, connection_id)?), true),
        JobFormat::PearlHeader => (Box::new(PearlPool::new(settings, connection_id)), true),
    })
}

fn serve_connection(
    mut stream: TcpStream,
    settings: &PoolSettings,
    connection_id: u32,
) -> Result<(), ServerError> {
    let PoolSettings { job_interval, shares_per_seed, .. } = *settings;
    let (mut handler, is_json_rpc_2) = create_handler(settings, connection_id)?;
    let mut writer = MessageWriter::new(is_json_rpc_2);
    stream.set_nodelay(true)?;
    let mut lines = LineBuffer::with_limit(MAX_LINE_BYTES);
    let mut buffer = vec![0; READ_BYTES];
    let (mut last_job_time, mut accepted_count) = (Instant::now(), 0);
    loop {
        let time_to_job = job_interval.saturating_sub(last_job_time.elapsed());
        stream.set_read_timeout(Some(time_to_job.max(MIN_READ_TIMEOUT)))?;
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => lines.push(&buffer[..count]),
            Err(error) if is_retryable(&error) => {}
            Err(error) => return Err(error.into()),
        }
        while let Some(line) = lines.pop_line()? {
            let Some(Message::Call { id, method, params, .. }) = Message::parse(&line)?.pop()
            else {
                continue;
            };
            let response = handler.handle_request(&method, &params);
            let accepted_share = response.is_ok() && SUBMIT_METHODS.contains(&method.as_str());
            writer.reply(id, response);
            accepted_count += u64::from(accepted_share);
            if accepted_share && accepted_count.is_multiple_of(shares_per_seed.into()) {
                handler.change_seed();
                handler.issue_job(&mut writer);
            } else if handler.needs_new_job() {
                handler.issue_job(&mut writer);
            }
        }
        if last_job_time.elapsed() >= job_interval {
            last_job_time = Instant::now();
            handler.advance_chain()?;
            handler.issue_job(&mut writer);
        }
        stream.write_all(&std::mem::take(&mut writer.bytes))?;
    }
}

fn is_retryable(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}
