//! `adit demo`: mines against the built-in pool.

use std::time::Duration;

use adit_core::{AlgorithmInfo, JobFormat};
use anyhow::{Context, ensure};
use config::{AlgorithmSelection, parse_seconds};
use engine::Settings;
use pools::PoolConfig;

use crate::mining;
use crate::mining_groups::PoolPlan;
use crate::rig::DeviceOptions;

const DEFAULT_ALGORITHM: &str = "x11";
/// About 16 shares in ten seconds: a readable log, and a negligible probability of no share.
const SHARE_INTERVAL: Duration = Duration::from_millis(600);
const STATUS_INTERVAL: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// Mining duration in seconds, from the first hash
    #[arg(long = "seconds", value_name = "S", value_parser = parse_seconds, default_value = "10")]
    duration: Duration,
}

pub fn run_demo(args: Args, configured: &config::Settings) -> anyhow::Result<()> {
    let mut devices = DeviceOptions::new(configured);
    // The built-in pool adapts its difficulty to any hashrate.
    devices.allow_dag_on_cpu = true;
    let mut algorithm = configured.algorithm.clone();
    if !algorithm.is_set() {
        algorithm.selection =
            Some(AlgorithmSelection::List(vec![registry::find_algorithm(DEFAULT_ALGORITHM)?]));
    }
    let algorithm = algorithm.apply_parameters(algorithm.get_algorithm()?)?;
    let url = mock_pool::start(algorithm, get_initial_difficulty(algorithm.info()))
        .context("cannot start the pool")?;
    let pool = PoolConfig::new(url, "demo", algorithm, registry::get_catalog())?;
    tracing::info!(
        "mining {algorithm} for {} s against the built-in pool",
        args.duration.as_secs_f64()
    );
    let settings = Settings {
        share_interval: Some(SHARE_INTERVAL),
        status_interval: STATUS_INTERVAL,
        mining_time_limit: Some(args.duration),
        ..Settings::default()
    };
    let pools = vec![PoolPlan::new(pool, configured)];
    let stats = mining::run(settings, devices, pools, configured.monitor.clone())?;
    let accepted = stats.map_or(0, |stats| stats.sum_shares().accepted);
    ensure!(accepted > 0, "no share was accepted");
    Ok(())
}

/// A difficulty high enough for any device. The miner adjusts it after measuring its hashrate.
fn get_initial_difficulty(algorithm: &AlgorithmInfo) -> f64 {
    match algorithm.job_format {
        // This difficulty is 2^32 hashes per share.
        JobFormat::BitcoinHeader
        | JobFormat::PrebuiltHeader
        | JobFormat::HeaderHashAndHeight
        | JobFormat::HeaderHashAndSeed
        | JobFormat::ZanoWork => algorithm.difficulty_factor,
        JobFormat::ScratchpadBlob | JobFormat::QuantusHeader | JobFormat::EpicHeader => {
            u32::MAX.into()
        }
        // 2^50 multiply-adds, which take the fastest GPUs about a second.
        JobFormat::PearlHeader => 262_144.0,
        // A GPU's first launch takes seconds, and should already yield shares.
        JobFormat::CryptoNoteBlob => 5000.0,
    }
}
