//! Measures the hashrates that a login reports to a pool that switches algorithms.

mod cache;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use adit_core::Algorithm;
use config::DeviceSettings;
use devices::{DeviceError, PhysicalDevice, WorkerConfig, run_benchmark};
use engine::{GroupSettings, Hashrate, PoolSettings};
use tracing::{info, warn};

use self::cache::HashrateCache;
use crate::rig::needs_gpu;

/// The pool prefers its current coin by 5%, so a more accurate figure would change little.
const MEASUREMENT_DURATION: Duration = Duration::from_secs(2);

/// A device with the configuration that it has for one pool.
struct ConfiguredDevice<'a> {
    device: &'a dyn PhysicalDevice,
    config: WorkerConfig,
    cache_key: String,
}

pub struct Calibrator {
    /// The CPU's settings that change its hashrates, for the cache key.
    cpu_settings: String,
    /// Read when the first pool needs it.
    cache: Option<HashrateCache>,
}

impl Calibrator {
    pub fn new(settings: &DeviceSettings) -> Self {
        let DeviceSettings { cpu_level, randomx_mode, .. } = settings;
        let cpu_count = thread::available_parallelism().map_or(1, usize::from);
        let cpu_settings = format!("{cpu_count} CPUs, level {cpu_level:?}, mode {randomx_mode:?}");
        Self { cpu_settings, cache: None }
    }

    /// Completes the hashrates of each pool that switches algorithms.
    pub fn calibrate_groups(
        mut self,
        mut groups: Vec<GroupSettings>,
    ) -> anyhow::Result<Vec<GroupSettings>> {
        groups.iter_mut().try_for_each(|group| self.calibrate_group(group))?;
        Ok(groups)
    }

    fn calibrate_group(&mut self, group: &mut GroupSettings) -> anyhow::Result<()> {
        let GroupSettings { pools, devices, .. } = group;
        for pool in pools.iter_mut().filter(|pool| pool.config.switches_algorithms()) {
            let devices = self.configure_devices(devices, pool);
            let cache = self.cache.get_or_insert_with(HashrateCache::read_default);
            let config = &mut pool.config;
            let recalibrate = config.switching.recalibrate;
            let algorithms = config.list_uncalibrated_algorithms().into_iter();
            config.add_hashrates(algorithms.map(|algorithm| {
                (algorithm, calibrate_algorithm(algorithm, &devices, cache, recalibrate))
            }));

            let offered = config.list_switching_hashrates().into_iter();
            let offered: Vec<_> = offered
                .map(|(algorithm, rate)| format!("{algorithm} {}", Hashrate(rate)))
                .collect();
            anyhow::ensure!(
                !offered.is_empty(),
                "{}: no algorithm to offer; each is excluded by --algo-perf, or no device mines it",
                config.url
            );
            info!("{}: offering {}", config.url, offered.join(", "));
        }
        Ok(())
    }

    fn configure_devices<'a>(
        &self,
        devices: &'a [Arc<dyn PhysicalDevice>],
        pool: &PoolSettings,
    ) -> Vec<ConfiguredDevice<'a>> {
        let configure = |(device, config): (&'a Arc<dyn PhysicalDevice>, &Option<WorkerConfig>)| {
            let config = config.clone()?;
            let details = match device.opencl() {
                Some(opencl) => format!("driver {}", opencl.info.driver_version),
                None => self.cpu_settings.clone(),
            };
            let cache_key = format!("{}: {}, {details}, {config:?}", device.label(), device.name());
            Some(ConfiguredDevice { device: &**device, config, cache_key })
        };
        devices.iter().zip(&pool.worker_configs).filter_map(configure).collect()
    }
}

/// Returns the total hashrate of `devices`. Those that `cache` lacks are measured concurrently, as
/// they mine. A device that fails counts as zero, and is measured again at the next start.
fn calibrate_algorithm(
    algorithm: Algorithm,
    devices: &[ConfiguredDevice],
    cache: &mut HashrateCache,
    recalibrate: bool,
) -> f64 {
    let devices = devices.iter().filter(|configured| is_useful(configured.device, algorithm));
    let is_cached = |configured: &&ConfiguredDevice| {
        cache.get_hashrate(&configured.cache_key, algorithm, recalibrate).is_some()
    };
    let uncached: Vec<_> = devices.clone().filter(|configured| !is_cached(configured)).collect();
    if !uncached.is_empty() {
        info!("calibrating {algorithm} for algorithm switching");
        let results: Vec<_> = thread::scope(|scope| {
            let spawn = |&configured| scope.spawn(move || measure_hashrate(configured, algorithm));
            let threads: Vec<_> = uncached.iter().map(spawn).collect();
            threads.into_iter().map(|thread| thread.join()).collect()
        });
        for (ConfiguredDevice { device, cache_key, .. }, result) in uncached.iter().zip(results) {
            match result {
                Ok(Ok(hashrate)) => cache.set_hashrate(cache_key, algorithm, hashrate),
                Ok(Err(error)) => warn!("{} cannot mine {algorithm}: {error}", device.label()),
                Err(_) => warn!("{} cannot mine {algorithm}: its thread panicked", device.label()),
            }
        }
        if let Err(error) = cache.write_file() {
            warn!("cannot save the calibration: {error}");
        }
    }
    let get_hashrate = |configured: &ConfiguredDevice| {
        cache.get_hashrate(&configured.cache_key, algorithm, recalibrate)
    };
    devices.filter_map(get_hashrate).sum()
}

fn is_useful(device: &dyn PhysicalDevice, algorithm: Algorithm) -> bool {
    device.supports(algorithm) && (device.opencl().is_some() || !needs_gpu(algorithm))
}

fn measure_hashrate(
    ConfiguredDevice { device, config, .. }: &ConfiguredDevice,
    algorithm: Algorithm,
) -> Result<f64, DeviceError> {
    let context = algorithm.create_sample_context(0)?;
    let mut worker = device.create_worker(algorithm, config)?;
    Ok(run_benchmark(&mut *worker, algorithm, &context, MEASUREMENT_DURATION)?.hashes_per_second)
}
