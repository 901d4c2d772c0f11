//! Runs the engine until it ends or a signal comes.

use std::io;
use std::mem::ManuallyDrop;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use config::{Config, MonitorSettings};
use engine::{Engine, EngineError, Settings, Stats, Strategy};
use monitor::{Dashboard, Log, LogFormat, MonitorContext};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::calibration::Calibrator;
use crate::mining_groups::{PoolPlan, open_groups, skip_cpu_cutoff};
use crate::rig::DeviceOptions;
use crate::{logging, monitor_ports};

/// The minimum build timeout as a multiple of `--hang-timeout`.
const BUILD_TIMEOUT_FACTOR: u32 = 5;
/// How long drivers may take to list their devices.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(300);
/// How long a calibration may take, with its kernel and dataset builds.
const CALIBRATION_TIMEOUT: Duration = Duration::from_mins(30);

/// Mines for the configured pools.
pub fn mine(config: Config) -> anyhow::Result<()> {
    let settings = build_engine_settings(&config.settings);
    let pools = plan_pools(&config)?;
    run(settings, DeviceOptions::new(&config.settings), pools, config.settings.monitor).map(drop)
}

/// Returns each configured pool with its devices and launch sizes.
pub fn plan_pools(config: &Config) -> Result<Vec<PoolPlan>, config::Error> {
    let pools = config.resolve_pools()?.into_iter().zip(&config.pools);
    Ok(pools.map(|(pool, settings)| PoolPlan::new(pool, settings)).collect())
}

fn build_engine_settings(configured: &config::Settings) -> Settings {
    let config::Settings { run, unattended, .. } = configured;
    let mut settings = Settings {
        share_limit: run.share_limit.filter(|&limit| limit > 0),
        time_limit: run.time_limit,
        ..Settings::default()
    };
    settings.status_interval = run.status_interval.unwrap_or(settings.status_interval);
    settings.strategy = (unattended.load_balance.then_some(Strategy::Quota))
        .or(unattended.round_robin.then_some(Strategy::RoundRobin))
        .or(unattended.rotation_interval.map(Strategy::Rotate))
        .unwrap_or(settings.strategy);
    settings.failback_delay = unattended.failback_delay.unwrap_or(settings.failback_delay);
    settings.give_up_after = unattended.no_pool_timeout.or(settings.give_up_after);

    let Settings { watchdog, temperature, .. } = &mut settings;
    watchdog.min_hang_timeout = unattended.hang_timeout.unwrap_or(watchdog.min_hang_timeout);
    let scaled_build_timeout = watchdog.min_hang_timeout.saturating_mul(BUILD_TIMEOUT_FACTOR);
    watchdog.build_timeout = watchdog.build_timeout.max(scaled_build_timeout);
    watchdog.max_restarts = unattended.max_restarts.unwrap_or(watchdog.max_restarts);
    temperature.hysteresis = unattended.temperature_hysteresis.unwrap_or(temperature.hysteresis);
    match unattended.temperature_cutoffs[..] {
        [for_all] => temperature.cutoff = for_all.unwrap_or(temperature.cutoff),
        _ => temperature.device_cutoffs.clone_from(&unattended.temperature_cutoffs),
    }
    settings
}

/// Opens the mining groups of `pools`, and mines. `None` if a signal came before that.
pub fn run(
    mut settings: Settings,
    devices: DeviceOptions,
    pools: Vec<PoolPlan>,
    monitor: MonitorSettings,
) -> anyhow::Result<Option<Arc<Stats>>> {
    // The engine runs on this thread, and must never wait for standard error.
    Log::set_synchronous(false);
    let ports = monitor_ports::open_ports(&monitor)?;
    let output = logging::get_output();
    let has_dashboard = output.allows_dashboard && Dashboard::is_available();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // Dropping it would wait for a stuck driver, or for a name look-up.
    let runtime = ManuallyDrop::new(runtime);
    runtime.block_on(async {
        let mut stop =
            pin!(listen_for_stop_signal(has_dashboard).context("cannot listen for signals")?);
        let calibrator = Calibrator::new(&devices.settings);
        let prepare_groups = async {
            // A driver can hang as early as this.
            let groups =
                call_drivers(DISCOVERY_TIMEOUT, move || open_groups(&devices, &pools)).await?;
            call_drivers(CALIBRATION_TIMEOUT, move || calibrator.calibrate_groups(groups)).await
        };
        let groups = tokio::select! {
            groups = prepare_groups => groups?,
            () = &mut stop => return Ok(None),
        };
        skip_cpu_cutoff(&mut settings.temperature.device_cutoffs, &groups);
        let first_pools = groups.iter().map(|group| group.pools[0].clone()).collect();
        let engine = Engine::new(settings.clone(), groups);
        let view = MonitorContext::new(
            engine.create_control(),
            &settings,
            first_pools,
            monitor.worker_id,
            registry::get_catalog(),
        );
        let serving = ports.spawn_server(Arc::clone(&view), output.format == LogFormat::Json)?;
        let colours = output.format == LogFormat::Colored;
        let dashboard = has_dashboard.then(|| Dashboard::open(view, colours)).transpose();
        let _dashboard = dashboard.context("cannot show the dashboard; try --text-only")?;
        let outcome = engine.run(stop).await;
        serving.join();
        Ok(Some(outcome?))
    })
}

/// Runs `task` on another thread, and abandons it after `time_limit`.
async fn call_drivers<T: Send + 'static>(
    time_limit: Duration,
    task: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let outcome = timeout(time_limit, spawn_blocking(task)).await;
    outcome.or(Err(EngineError::NoDeviceLeft)).context("a driver hangs")??
}

/// With a dashboard, a hang-up and SIGQUIT count too, so that the terminal is restored.
#[cfg(unix)]
fn listen_for_stop_signal(has_dashboard: bool) -> io::Result<impl Future<Output = ()>> {
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    if has_dashboard {
        kinds.extend([SignalKind::hangup(), SignalKind::quit()]);
    }
    let mut signals = kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>()?;
    Ok(std::future::poll_fn(move |context| {
        let has_come = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    }))
}

#[cfg(windows)]
fn listen_for_stop_signal(_has_dashboard: bool) -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(line: &str) -> Result<Settings, config::Error> {
        Ok(build_engine_settings(&crate::test_support::load_config(line)?.settings))
    }

    #[test]
    fn one_strategy_may_be_chosen() {
        use Strategy::*;
        let chosen = ["", "--load-balance", "--round-robin", "--rotate 1.5"]
            .map(|line| settings(line).unwrap().strategy);
        assert_eq!(chosen, [Failover, Quota, RoundRobin, Rotate(Duration::from_secs(90))]);
        // As in sgminer, zero selects the default.
        assert_eq!(settings("--rotate 0").unwrap().strategy, Failover);
    }

    #[test]
    fn hang_timeout_lengthens_the_build_timeout_and_never_shortens_it() {
        let timeouts = ["", "--hang-timeout 5", "--hang-timeout 200"]
            .map(|line| settings(line).unwrap().watchdog.build_timeout.as_secs());
        assert_eq!(timeouts, [300, 300, 1000]);
    }

    #[test]
    fn the_cutoff_is_on_unless_it_is_turned_off() {
        let limits = |line| {
            let limits = settings(line).unwrap().temperature;
            (limits.cutoff, limits.device_cutoffs)
        };
        assert_eq!(limits(""), (90.0, vec![]));
        assert_eq!(limits("--temp-cutoff 0"), (90.0, vec![]));
        assert_eq!(limits("--temp-cutoff 80"), (80.0, vec![]));
        let own = vec![Some(75.0), None, Some(f64::INFINITY)];
        assert_eq!(limits("--temp-cutoff 75,0,OFF"), (90.0, own));
    }
}
