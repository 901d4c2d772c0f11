//! Serves the built-in Quantus or Pearl pool on loopback, and measures the work that it accepts.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use adit_core::{Algorithm, JobFormat};
use anyhow::{Context, ensure};
use clap::Parser;
use config::parse_seconds;
use mock_pool::{AcceptedShare, PoolSettings};

#[derive(Parser)]
struct Options {
    /// quantus or pearlhash
    #[arg(short, long, value_parser = registry::find_algorithm)]
    algorithm: Algorithm,
    /// The share difficulty: hashes for quantus, and 2^32 multiply-adds for pearlhash
    #[arg(long)]
    difficulty: f64,
    /// The loopback port; 0 selects a free one
    #[arg(long, default_value = "0")]
    port: u16,
    /// The time between jobs
    #[arg(long, value_parser = parse_seconds, default_value = "10")]
    job_seconds: Duration,
    /// Exit this long after the first accepted share
    #[arg(long, value_parser = parse_seconds, default_value = "30")]
    seconds: Duration,
    /// Append each accepted share to this file, as HEADER_HEX TARGET_HEX PROOF_BASE64
    #[arg(long)]
    share_file: Option<PathBuf>,
}

const REPORT_INTERVAL: Duration = Duration::from_secs(5);

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let algorithm = options.algorithm;
    ensure!(
        matches!(algorithm.info().job_format, JobFormat::QuantusHeader | JobFormat::PearlHeader),
        "the built-in pool reports no shares of {algorithm}"
    );
    ensure!(options.difficulty.is_normal() && options.difficulty > 0.0, "invalid --difficulty");
    ensure!(!options.job_seconds.is_zero(), "--job-seconds must be positive");
    let open_file = |path| OpenOptions::new().create(true).append(true).open(path);
    let share_file = options.share_file.map(open_file).transpose();
    let share_file = share_file.context("cannot open --share-file")?;

    let (sender, receiver) = mpsc::channel();
    let observe_share = move |share: &AcceptedShare<'_>| {
        _ = sender.send(append_share(share_file.as_ref(), share).map(|()| share.hash_count));
    };
    let url = mock_pool::start_with_settings(PoolSettings {
        port: options.port,
        job_interval: options.job_seconds,
        share_observer: Some(Arc::new(observe_share)),
        ..PoolSettings::new(algorithm, options.difficulty)
    })?;
    println!("serving {algorithm} at {url}");

    // The first share only starts the clock, which excludes the miner's startup.
    receiver.recv()??;
    let start_time = Instant::now();
    let (mut share_count, mut hash_count, mut duration) = (0u32, 0.0, Duration::ZERO);
    while duration < options.seconds {
        duration = options.seconds.min(duration + REPORT_INTERVAL);
        while let Some(timeout) = duration.checked_sub(start_time.elapsed())
            && let Ok(share_hash_count) = receiver.recv_timeout(timeout)
        {
            (share_count, hash_count) = (share_count + 1, hash_count + share_hash_count?);
        }
        let seconds = duration.as_secs_f64();
        println!(
            "{seconds} s: {share_count} shares, {:.4e} accepted hashes/s, standard error {:.1}%",
            hash_count / seconds,
            100.0 / f64::from(share_count.max(1)).sqrt()
        );
    }
    Ok(())
}

/// Writes the line in one call, so that the lines of concurrent connections do not interleave.
fn append_share(file: Option<&File>, share: &AcceptedShare<'_>) -> io::Result<()> {
    file.map_or(Ok(()), |mut file| file.write_all(format!("{share}\n").as_bytes()))
}
