//! Feeds the fuzzer's bytes to the real client, submits shares for its jobs, and checks invariants.

use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adit_core::JobFormat;
use pools::{Dialer, Event, Job, Password, Pool, PoolConfig, PoolError, Share};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

const PASSWORD: &str = "open~sesame";
/// Separates the bytes of one connection from those of the next.
const SEPARATOR: &[u8] = b"\x0c";

/// The first byte of `input` selects one of the `scenarios`, each an algorithm and a URL.
pub fn run_target(scenarios: &[(&str, &str)], input: &[u8]) {
    let Some((&selector, input)) = input.split_first() else { return };
    let (algorithm, url) = scenarios[usize::from(selector) % scenarios.len()];
    let algorithm = registry::find_algorithm(algorithm).unwrap();
    let mut config =
        PoolConfig::new(url.parse().unwrap(), "user", algorithm, registry::get_catalog()).unwrap();
    config.password = Password::new(PASSWORD);
    config.payout_address = Some("address".to_owned());
    config.block_directory = None;
    config.dialer = Some(create_dialer(input, config.url.is_http()));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(run_client(config));
}

/// Returns a dialer that serves one chunk of `input` per connection, and then refuses to connect.
fn create_dialer(input: &[u8], is_node: bool) -> Dialer {
    let chunks = input.split(|byte| SEPARATOR.contains(byte)).map(|chunk| match is_node {
        true => [
            format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", chunk.len()).as_bytes(),
            chunk,
        ]
        .concat(),
        false => chunk.to_vec(),
    });
    let chunks = Mutex::new(chunks.collect::<Vec<_>>().into_iter());
    Dialer::new(move |_| {
        let stream = chunks.lock().unwrap().next().map(|chunk| {
            let (client_stream, server_stream) = tokio::io::duplex(512);
            tokio::spawn(serve_chunk(server_stream, chunk));
            client_stream
        });
        async { stream.ok_or(ErrorKind::ConnectionRefused.into()) }
    })
}

async fn serve_chunk(stream: DuplexStream, chunk: Vec<u8>) {
    let (mut reader, mut writer) = tokio::io::split(stream);
    reader.read_u8().await.ok();
    let write_task = async {
        writer.write_all(&chunk).await.ok();
        tokio::time::sleep(Duration::from_secs(1)).await;
        writer.shutdown().await.ok();
    };
    let mut sink = tokio::io::sink();
    let ((), _) = tokio::join!(write_task, tokio::io::copy(&mut reader, &mut sink));
}

async fn run_client(config: PoolConfig) {
    let mut pool = Pool::new(config);
    let (mut pending_count, mut job_count, mut last_job) = (0, 0, None);
    loop {
        // Every third job gets no share, so that the polling of a node's tip is covered too.
        let mut should_submit = false;
        match pool.next_event().await {
            Event::Job(job) => {
                check_job(&job);
                job_count += 1;
                (should_submit, last_job) = (job_count % 3 != 0, Some(job));
            }
            Event::ShareResult(_, result) => {
                result.inspect_err(|rejection| check_text(&rejection.reason)).ok();
                pending_count -= 1;
            }
            Event::Dropped(..) => pending_count -= 1,
            Event::Download(_) | Event::Paused(_) => {}
            Event::Notice(text) => check_text(&text),
            Event::Disconnected { error: PoolError::Connect(_), .. } => return,
            Event::Disconnected { error: fault, unanswered_share_count: unanswered, .. } => {
                check_text(&fault.to_string());
                (pending_count, should_submit) = (pending_count - unanswered, true);
            }
        }
        if let Some(job) = last_job.as_ref().filter(|_| should_submit) {
            let (job, nonce) = (Arc::clone(job), *job.nonces().end());
            let proof = match job.algorithm.info().job_format {
                JobFormat::QuantusHeader => vec![0; 128],
                _ => vec![1; 32],
            };
            let share = Share { job, roll: 0, nonce, digest: [0; 32], proof, device_index: 0 };
            pending_count += usize::from(pool.submit(share).is_ok());
        }
        assert_eq!(pool.pending_share_count(), pending_count, "the pending share count differs");
    }
}

fn check_job(job: &Job) {
    check_text(&job.name);
    assert!(!job.nonces().is_empty() && job.difficulty > 0.0 && job.difficulty.is_finite());
    job.algorithm.info().check_header(&job.header(0).unwrap()).unwrap();
    for header in [1, 1 << 32, u64::MAX].into_iter().filter_map(|roll| job.header(roll)) {
        job.algorithm.info().check_header(&header).unwrap();
    }
}

fn check_text(text: &str) {
    assert!(
        text.len() < 4000 && !text.contains(char::is_control) && !text.contains(PASSWORD),
        "{text:?}"
    );
}
