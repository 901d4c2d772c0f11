//! The real-time benchmarks: failover latency, job latency and CPU load.

use std::sync::Arc;
use std::time::{Duration, Instant};

use adit_core::Algorithm;
use anyhow::Context;
use devices::PhysicalDevice;
use engine::{Command, Control, GroupSettings, Hashrate, Settings};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::sleep;

use crate::launch_timer::{LaunchTimer, LaunchTimes};
use crate::mock_pool::{self, MinerConnection};
use crate::{Options, run_while_mining};

const FAILOVER_COUNT: usize = 6;
/// Lets the batch size reach its steady state.
const WARM_UP_DURATION: Duration = Duration::from_millis(500);
/// The unit of times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

struct Bench {
    device: Arc<dyn PhysicalDevice>,
    launches: UnboundedReceiver<LaunchTimes>,
}

pub async fn measure_timing(
    options: &Options,
    device: Arc<dyn PhysicalDevice>,
) -> anyhow::Result<()> {
    let (sender, launches) = unbounded_channel();
    let mut bench = Bench { device: Arc::new(LaunchTimer(device, sender)), launches };
    let (algorithm, other_algorithm) = (options.algorithm, options.other_algorithm);

    let failover_latencies =
        bench.measure_failovers(&[algorithm; FAILOVER_COUNT + 1], false).await?;
    print_percentiles(
        "failover, from disconnect to first launch for the next pool",
        failover_latencies,
    );
    let refusal_latencies = bench.measure_failovers(&[algorithm; FAILOVER_COUNT + 1], true).await?;
    print_percentiles("failover past a pool that refuses connections", refusal_latencies);
    let mut switch_latencies = bench
        .measure_failovers(&[algorithm, other_algorithm].repeat(FAILOVER_COUNT / 2 + 1), false)
        .await?;
    // The first switch may include a kernel build.
    switch_latencies.remove(0);
    print_percentiles(
        &format!("failover with an algorithm switch between {algorithm} and {other_algorithm}"),
        switch_latencies,
    );

    let (listener, config) = mock_pool::start_listener(algorithm)?;
    let group = GroupSettings::new([config], vec![Arc::clone(&bench.device)]);
    run_while_mining(Settings::default(), group, async |control| {
        let mut connection = MinerConnection::accept(&listener).await?;
        bench.send_job_and_wait_for_launch(&mut connection).await?;
        sleep(WARM_UP_DURATION).await;
        bench.measure_job_latency(&mut connection, options.jobs.get()).await?;
        measure_cpu_load("with one job", control, None, options.seconds.get()).await?;
        measure_cpu_load(
            "with one job per second",
            control,
            Some(&mut connection),
            options.seconds.get(),
        )
        .await
    })
    .await
}

impl Bench {
    /// Sends a job. Returns the time at which it was sent, and the times of its first launch.
    async fn send_job_and_wait_for_launch(
        &mut self,
        connection: &mut MinerConnection,
    ) -> anyhow::Result<(Instant, LaunchTimes)> {
        let (job_number, send_time) = connection.send_job().await?;
        loop {
            let launch = self.launches.recv().await.context("the device was dropped")?;
            if launch.job_number == job_number {
                return Ok((send_time, launch));
            }
        }
    }

    /// Starts one pool per entry of `algorithms` and disconnects each in turn. Returns the delays
    /// until the first launch for the next pool. With `has_refusing_pools`, each failover must skip
    /// a pool that refuses connections.
    async fn measure_failovers(
        &mut self,
        algorithms: &[Algorithm],
        has_refusing_pools: bool,
    ) -> anyhow::Result<Vec<Duration>> {
        let (mut configs, mut listeners, mut refusing_sockets) =
            (Vec::new(), Vec::new(), Vec::new());
        for &algorithm in algorithms {
            let (listener, config) = mock_pool::start_listener(algorithm)?;
            listeners.push(listener);
            configs.push(config);
            if has_refusing_pools {
                let (socket, config) = mock_pool::reserve_port(algorithm)?;
                refusing_sockets.push(socket);
                configs.push(config);
            }
        }
        let group = GroupSettings::new(configs, vec![Arc::clone(&self.device)]);
        run_while_mining(Settings::default(), group, async |_| {
            let (mut latencies, mut disconnect_time) = (Vec::new(), None);
            for listener in &listeners {
                let mut connection = MinerConnection::accept(listener).await?;
                let (_, launch) = self.send_job_and_wait_for_launch(&mut connection).await?;
                latencies.extend(disconnect_time.map(|time| launch.start_time - time));
                sleep(WARM_UP_DURATION).await;
                disconnect_time = Some(Instant::now());
            }
            Ok(latencies)
        })
        .await
    }

    async fn measure_job_latency(
        &mut self,
        connection: &mut MinerConnection,
        job_count: u32,
    ) -> anyhow::Result<()> {
        let (mut enqueue_latencies, mut start_latencies) = (Vec::new(), Vec::new());
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..job_count {
            // A random delay, so that jobs arrive at every phase of a launch.
            sleep(Duration::from_millis(rng.u64(..40))).await;
            let (send_time, launch) = self.send_job_and_wait_for_launch(connection).await?;
            enqueue_latencies.push(launch.enqueue_time - send_time);
            start_latencies.push(launch.start_time - send_time);
        }
        print_percentiles("new job to its first launch being queued", enqueue_latencies);
        print_percentiles("new job to its first launch running", start_latencies);
        Ok(())
    }
}

/// Prints the hashrate and the process's CPU load. If `connection` is given, sends one job per
/// second.
async fn measure_cpu_load(
    description: &str,
    control: &Control,
    mut connection: Option<&mut MinerConnection>,
    seconds: u32,
) -> anyhow::Result<()> {
    let (before, cpu_seconds_before) =
        (control.send_command(Command::Refresh).await?, read_cpu_seconds()?);
    for _ in 0..seconds {
        if let Some(connection) = &mut connection {
            connection.send_job().await?;
        }
        sleep(Duration::from_secs(1)).await;
    }
    let after = control.send_command(Command::Refresh).await?;
    let seconds = (after.elapsed - before.elapsed).as_secs_f64();
    let hashrate = (after.devices[0].hash_count - before.devices[0].hash_count) as f64 / seconds;
    let percent = 100.0 * (read_cpu_seconds()? - cpu_seconds_before) / seconds;
    println!(
        "{description}: {} ({hashrate:.0} H/s), and {percent:.1}% of one core",
        Hashrate(hashrate)
    );
    let sensors = after.devices[0].sensors;
    if sensors != Default::default() {
        println!("  {sensors:?}");
    }
    Ok(())
}

/// Returns the user and kernel CPU time of all threads.
fn read_cpu_seconds() -> anyhow::Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let (_, after_name) = stat.rsplit_once(')').context("no name in /proc/self/stat")?;
    let ticks = after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

fn print_percentiles(description: &str, mut latencies: Vec<Duration>) {
    latencies.sort();
    let [median, p99, maximum] = [50, 99, 100].map(|percent| {
        latencies[(latencies.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3
    });
    println!(
        "{description}: p50 {median:.1} ms, p99 {p99:.1} ms, max {maximum:.1} ms over {} samples",
        latencies.len()
    );
}
