//! Resident memory over many jobs and reconnections. Virtual time skips the delays between them.

use std::sync::Arc;
use std::time::Duration;

use adit_core::Algorithm;
use anyhow::{Context, ensure};
use devices::PhysicalDevice;
use engine::{Command, Control, GroupSettings, Settings};

use crate::mock_pool::{self, MinerConnection};
use crate::run_while_mining;

const JOB_COUNT: u64 = 100_000;
const RECONNECTION_COUNT: u64 = 1000;
const SAMPLE_COUNT: u64 = 5;
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub async fn measure_memory(
    algorithm: Algorithm,
    device: Arc<dyn PhysicalDevice>,
) -> anyhow::Result<()> {
    let (listener, config) = mock_pool::start_listener(algorithm)?;
    let mut settings = Settings::default();
    // The device hashes in real time, so the watchdog must not time it in virtual time.
    (settings.watchdog.min_hang_timeout, settings.watchdog.build_timeout) = (YEAR, YEAR);
    run_while_mining(settings, GroupSettings::new([config], vec![device]), async |control| {
        let mut connection = MinerConnection::accept(&listener).await?;
        for job_count in 1..=JOB_COUNT {
            connection.send_job().await?;
            if job_count % (JOB_COUNT / SAMPLE_COUNT) == 0 {
                wait_for_job_count(control, job_count).await?;
                println!("after {job_count} jobs: {} resident", read_resident_size()?);
            }
        }
        for reconnection_count in 1..=RECONNECTION_COUNT {
            drop(connection);
            connection = MinerConnection::accept(&listener).await?;
            connection.send_job().await?;
            wait_for_job_count(control, JOB_COUNT + reconnection_count).await?;
            if reconnection_count % (RECONNECTION_COUNT / SAMPLE_COUNT) == 0 {
                println!(
                    "after {reconnection_count} reconnections: {} resident",
                    read_resident_size()?
                );
            }
        }
        let failure_count = control.send_command(Command::Refresh).await?.pools[0].failure_count;
        ensure!(
            failure_count == RECONNECTION_COUNT,
            "expected {RECONNECTION_COUNT} connection failures, got {failure_count}"
        );
        Ok(())
    })
    .await
}

async fn wait_for_job_count(control: &Control, job_count: u64) -> anyhow::Result<()> {
    while control.send_command(Command::Refresh).await?.pools[0].job_count < job_count {
        tokio::task::yield_now().await;
    }
    Ok(())
}

fn read_resident_size() -> anyhow::Result<String> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    Ok(size.context("no VmRSS in /proc/self/status")?.trim().to_owned())
}
