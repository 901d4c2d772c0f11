//! Partitions the pools into mining groups by their devices.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::bail;
use config::{DeviceSettings, LaunchSettings};
use devices::opencl::OpenClDevice;
use devices::{Cpu, PhysicalDevice, WorkerConfig};
use engine::{GroupSettings, PoolSettings};
use pools::PoolConfig;
use tracing::info;

use crate::rig::{DeviceOptions, convert_cpu_threads, convert_launch_sizes, needs_gpu};

const CPU_LABEL: &str = "cpu";
/// A GPU's host threads sleep between launches, and its verifier between shares.
const GPUS_PER_RESERVED_CPU: usize = 4;

/// A pool, with the settings in its scope that select and set up devices.
pub struct PoolPlan {
    config: PoolConfig,
    devices: DeviceSettings,
    launch: LaunchSettings,
}

impl PoolPlan {
    pub fn new(config: PoolConfig, settings: &config::Settings) -> Self {
        Self { config, devices: settings.devices.clone(), launch: settings.launch.clone() }
    }
}

/// The devices that one pool's settings select.
#[derive(Clone)]
struct Selection {
    /// In the order named, which is that of the pool's launch sizes.
    opencl: Vec<OpenClDevice>,
    uses_cpu: bool,
    is_cpu_requested: bool,
    /// The devices of all pools with the same `--devices`, even if this pool uses only some.
    labels: BTreeSet<String>,
}

/// Opens one group for each set of devices, in the order of the sets' first pools. A group's devices
/// are those of OpenCL in the order that its first pool names them, then the CPU.
pub fn open_groups(
    options: &DeviceOptions,
    pools: &[PoolPlan],
) -> anyhow::Result<Vec<GroupSettings>> {
    let selections = select_devices(options, pools)?;
    let device_sets: Vec<_> = selections.iter().map(|selection| &selection.labels).collect();
    let partition = partition_pools(&device_sets, |index| pools[index].config.url.to_string())?;
    let count_opencl_devices = |indices: &Vec<usize>| selections[indices[0]].opencl.len();
    let opencl_count: usize = partition.iter().map(count_opencl_devices).sum();
    let open = |indices: &Vec<usize>| {
        let members: Vec<_> = indices.iter().map(|&i| (&pools[i], &selections[i])).collect();
        let other_gpu_count = opencl_count - count_opencl_devices(indices);
        open_group(options, &members, other_gpu_count.div_ceil(GPUS_PER_RESERVED_CPU))
    };
    let groups: Vec<_> = partition.iter().map(open).collect();
    if groups.len() > 1 {
        groups.iter().enumerate().for_each(|(index, group)| log_group(index, group));
    }
    Ok(groups)
}

/// Pools with the same `--devices`, or with none, are resolved together. They are one failover list
/// even if their algorithms use different devices by default.
fn select_devices(options: &DeviceOptions, pools: &[PoolPlan]) -> anyhow::Result<Vec<Selection>> {
    let mut selections: Vec<Option<Selection>> = vec![None; pools.len()];
    while let Some(first_index) = selections.iter().position(Option::is_none) {
        let selectors = &pools[first_index].devices.selectors;
        let indices: Vec<_> =
            (0..pools.len()).filter(|&i| pools[i].devices.selectors == *selectors).collect();
        let algorithms: Vec<_> = indices.iter().map(|&i| pools[i].config.algorithm).collect();
        let mut settings = pools[first_index].devices.clone();
        settings.thread_count = indices.iter().find_map(|&i| pools[i].devices.thread_count);
        let options = options.with_settings(settings);
        let mut opencl = options.open_opencl_devices()?;
        if selectors.is_empty() && indices.len() < pools.len() {
            // The default must not claim a GPU that only another group can use.
            opencl.retain(|device| algorithms.iter().any(|&algorithm| device.supports(algorithm)));
        }
        let with_cpu = options.select_cpu_pools(&algorithms, &opencl)?;
        let is_cpu_requested = options.is_cpu_requested(&algorithms);
        let cpu_label = with_cpu.contains(&true).then(|| CPU_LABEL.to_owned());
        let labels: BTreeSet<_> =
            opencl.iter().map(|device| device.label().to_owned()).chain(cpu_label).collect();
        for (index, uses_cpu) in indices.into_iter().zip(with_cpu) {
            let (opencl, labels) = (opencl.clone(), labels.clone());
            selections[index] = Some(Selection { opencl, uses_cpu, is_cpu_requested, labels });
        }
    }
    Ok(selections.into_iter().flatten().collect())
}

/// Returns the pool indices of each group. Fails if two of `device_sets` overlap and are not equal.
fn partition_pools(
    device_sets: &[&BTreeSet<String>],
    format_url: impl Fn(usize) -> String,
) -> anyhow::Result<Vec<Vec<usize>>> {
    let describe_pool = |index: usize| {
        let labels: Vec<_> = device_sets[index].iter().map(String::as_str).collect();
        format!("pool {} ({}, on {})", index + 1, format_url(index), labels.join(", "))
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, &devices) in device_sets.iter().enumerate() {
        let overlap = groups
            .iter_mut()
            .find_map(|group| Some((device_sets[group[0]].intersection(devices).next()?, group)));
        match overlap {
            None => groups.push(vec![index]),
            Some((_, group)) if device_sets[group[0]] == devices => group.push(index),
            Some((label, group)) => bail!(
                "{} and {} both use {label}; with --devices, give them the same devices to fail \
                 over between them, or no common device to mine for both at once",
                describe_pool(group[0]),
                describe_pool(index)
            ),
        }
    }
    Ok(groups)
}

fn open_group(
    options: &DeviceOptions,
    members: &[(&PoolPlan, &Selection)],
    reserved_cpu_count: usize,
) -> GroupSettings {
    let (_, Selection { opencl, labels, .. }) = members[0];
    let mut cpu: Option<Cpu> = None;
    let mut pools = Vec::new();
    for &(pool, selection) in members {
        let create_opencl_config = |device: &OpenClDevice| {
            let position = selection.opencl.iter().position(|own| own.label() == device.label())?;
            Some(convert_launch_sizes(&pool.launch, position))
        };
        let mut worker_configs: Vec<_> = opencl.iter().map(create_opencl_config).collect();
        if selection.uses_cpu {
            let threads = convert_cpu_threads(&pool.devices, reserved_cpu_count);
            cpu.get_or_insert_with(|| options.create_cpu(threads.clone()));
            worker_configs
                .push(Some(WorkerConfig { cpu_threads: Some(threads), ..Default::default() }));
        } else if labels.contains(CPU_LABEL) {
            worker_configs.push(None);
        }
        pools.push(PoolSettings { config: pool.config.clone(), worker_configs });
    }
    if !members.iter().any(|(_, selection)| selection.is_cpu_requested) {
        // A pool may change to such an algorithm later.
        cpu = cpu.map(|cpu| cpu.with_algorithm_filter(|algorithm| !needs_gpu(algorithm)));
    }
    let devices = opencl.iter().map(|device| Arc::new(device.clone()) as Arc<dyn PhysicalDevice>);
    GroupSettings { pools, devices: devices.chain(cpu.map(|cpu| Arc::new(cpu) as _)).collect() }
}

/// Converts `cutoffs` from a list of GPUs to a list of all devices, among which the CPU may be.
pub fn skip_cpu_cutoff(cutoffs: &mut Vec<Option<f64>>, groups: &[GroupSettings]) {
    let mut devices = groups.iter().flat_map(|group| &group.devices);
    let cpu_index = devices.position(|device| device.opencl().is_none());
    if let Some(index) = cpu_index.filter(|&index| index < cutoffs.len()) {
        cutoffs.insert(index, None);
    }
}

fn log_group(index: usize, group: &GroupSettings) {
    let labels: Vec<_> = group.devices.iter().map(|device| device.label()).collect();
    let format_pool =
        |pool: &PoolSettings| format!("{} at {}", pool.config.algorithm, pool.config.url);
    let pools: Vec<_> = group.pools.iter().map(format_pool).collect();
    info!("group {index} ({}): {}", labels.join(", "), pools.join(", "));
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use super::*;

    fn partition(sets: &[&str]) -> Result<Vec<Vec<usize>>, String> {
        let sets: Vec<BTreeSet<_>> =
            sets.iter().map(|set| set.split(',').map(str::to_owned).collect()).collect();
        partition_pools(&sets.iter().collect::<Vec<_>>(), |index| format!("url{index}"))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn equal_device_sets_form_one_group_and_overlapping_sets_are_an_error() {
        assert_eq!(
            partition(&["gpu0,gpu1", "cpu", "gpu1,gpu0", "gpu2", "cpu"]),
            Ok(vec![vec![0, 2], vec![1, 4], vec![3]])
        );
        let error = partition(&["cpu", "gpu0,gpu1", "gpu1,gpu2"]).unwrap_err();
        let expected =
            "pool 2 (url1, on gpu0, gpu1) and pool 3 (url2, on gpu1, gpu2) both use gpu1;";
        assert!(error.starts_with(expected), "{error}");
    }

    fn open(flags: &str) -> Vec<GroupSettings> {
        let config = crate::test_support::load_config(&format!("-u wallet {flags}")).unwrap();
        let pools = crate::mining::plan_pools(&config).unwrap();
        open_groups(&DeviceOptions::new(&config.settings), &pools).unwrap()
    }

    #[test]
    fn pools_without_devices_of_their_own_are_one_failover_list() {
        for flags in ["", "-d cpu"] {
            let groups = open(&format!("{flags} -o 127.0.0.1:1 -a x11 -o 127.0.0.1:2 -a rx/0"));
            assert_eq!(groups.iter().map(|group| group.pools.len()).collect::<Vec<_>>(), [2]);
        }
    }

    #[test]
    fn cpu_follows_a_pool_to_a_dag_algorithm_only_on_request() {
        let kawpow = registry::find_algorithm("kawpow").unwrap();
        let supports_kawpow = ["--no-gpu", "-d cpu"].map(|flags| {
            open(&format!("{flags} -a rx/0 -o 127.0.0.1:1"))[0].devices[0].supports(kawpow)
        });
        assert_eq!(supports_kawpow, [false, true]);
    }

    #[test]
    fn cpu_group_reserves_a_cpu_for_the_gpus_and_has_no_temperature_cutoff() {
        if devices::opencl::discover(None).unwrap().is_empty() {
            assert!(std::env::var_os("ADIT_REQUIRE_ALL").is_none(), "no OpenCL device");
            return;
        }
        let groups = open("-o 127.0.0.1:1 -a rx/0 -d cpu -o 127.0.0.1:2 -a kawpow -d 0");
        let cpu_config = groups[0].pools[0].worker_configs[0].clone().unwrap();
        assert_eq!(cpu_config.cpu_threads.unwrap().reserved_cpu_count, 1);
        let mut cutoffs = vec![Some(70.0), Some(80.0)];
        skip_cpu_cutoff(&mut cutoffs, &groups);
        assert_eq!(cutoffs, [None, Some(70.0), Some(80.0)]);
    }

    #[test]
    fn pools_of_one_group_keep_their_own_thread_counts() {
        let groups = open("-a x11 -d cpu -o 127.0.0.1:1 -t 3 -o 127.0.0.1:2 -t 5");
        let get_layout = |pool: &PoolSettings| {
            let threads = pool.worker_configs[0].clone().unwrap().cpu_threads.unwrap();
            (threads.count.map(NonZero::get), threads.reserved_cpu_count)
        };
        let layouts: Vec<_> = groups[0].pools.iter().map(get_layout).collect();
        assert_eq!(layouts, [(Some(3), 0), (Some(5), 0)]);
    }
}
