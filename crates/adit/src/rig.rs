//! Opens the configured devices.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Once};

use adit_core::Algorithm;
use config::{DeviceSelector as Selector, DeviceSettings, LaunchSettings, PerDevice};
use devices::opencl::{self, BuildProcess, Intensity, OpenClDevice, Settings};
use devices::{Cpu, CpuThreads, PhysicalDevice, WorkerConfig};
use tracing::warn;

use crate::device_selection::{
    DeviceIdentity, PlatformInfo, create_no_device_error, filter_by_platform, select_devices,
};
use crate::kernel_files::KernelFiles;

/// The hidden subcommand that builds a kernel in a child process.
pub const BUILD_KERNEL_COMMAND: &str = "build-kernel";

/// The settings that select devices and set them up.
#[derive(Clone)]
pub struct DeviceOptions {
    pub settings: DeviceSettings,
    /// The launch sizes where no pool sets them.
    launch: LaunchSettings,
    pub files: Arc<KernelFiles>,
    /// Whether the CPU mines a DAG algorithm without being requested, when there is no GPU.
    pub allow_dag_on_cpu: bool,
}

impl DeviceOptions {
    pub fn new(settings: &config::Settings) -> Self {
        Self {
            settings: settings.devices.clone(),
            launch: settings.launch.clone(),
            files: Arc::new(KernelFiles::new(&settings.devices)),
            allow_dag_on_cpu: false,
        }
    }

    /// Returns these options with a pool's `settings`. The kernel files stay shared.
    pub fn with_settings(&self, settings: DeviceSettings) -> Self {
        Self { settings, ..self.clone() }
    }

    /// The selected devices: those of OpenCL in the order named, then the CPU.
    pub fn open_devices(
        &self,
        algorithm: Option<Algorithm>,
    ) -> anyhow::Result<Vec<Arc<dyn PhysicalDevice>>> {
        let mut selected = self.open_opencl_devices()?;
        selected.retain(|device| {
            self.has_device_list() || algorithm.is_none_or(|algorithm| device.supports(algorithm))
        });
        let cpu = self.uses_cpu(algorithm, &selected)?.then(|| {
            Arc::new(self.create_cpu(convert_cpu_threads(&self.settings, 0)))
                as Arc<dyn PhysicalDevice>
        });
        Ok(selected.into_iter().map(|device| Arc::new(device) as _).chain(cpu).collect())
    }

    /// Whether the CPU also mines the algorithms that [`needs_gpu`], at pools with `algorithms`.
    pub fn is_cpu_requested(&self, algorithms: &[Algorithm]) -> bool {
        // Beside a pool with another algorithm, --threads is for that pool.
        self.allow_dag_on_cpu
            || self.settings.selectors.contains(&Selector::Cpu)
            || self.settings.thread_count.is_some() && algorithms.iter().copied().all(needs_gpu)
    }

    /// For each pool's algorithm, whether the CPU mines it.
    pub fn select_cpu_pools(
        &self,
        algorithms: &[Algorithm],
        opencl: &[OpenClDevice],
    ) -> anyhow::Result<Vec<bool>> {
        let is_requested = self.is_cpu_requested(algorithms);
        let uses_cpu = |algorithm: &Algorithm| {
            Ok(self.uses_cpu(Some(*algorithm), opencl)? && (is_requested || !needs_gpu(*algorithm)))
        };
        let with_cpu = algorithms.iter().map(uses_cpu).collect::<anyhow::Result<Vec<_>>>()?;
        if let Some(algorithm) =
            algorithms.first().filter(|_| opencl.is_empty() && !with_cpu.contains(&true))
        {
            return Err(create_no_device_error(format!(
                "{algorithm} needs a GPU, and none is found or enabled (see `adit devices`); the \
                 CPU is too slow for it, and mines it only with --devices cpu or --threads"
            )));
        }
        Ok(with_cpu)
    }

    fn uses_cpu(
        &self,
        algorithm: Option<Algorithm>,
        opencl: &[OpenClDevice],
    ) -> anyhow::Result<bool> {
        let require_opencl = |reason: &'static str| match opencl.is_empty() {
            false => Ok(()),
            // The settings contradict each other, so a restart cannot help.
            true if self.excludes_opencl() => Err(anyhow::Error::msg(reason)),
            true => Err(create_no_device_error(reason)),
        };
        if self.settings.no_cpu {
            require_opencl("there is no GPU for this, and --no-cpu leaves out the CPU")?;
        }
        if self.settings.kernel_override.is_some() {
            require_opencl("--kernel-override needs an OpenCL device, and none is selected")?;
        }
        Ok(!self.settings.no_cpu && (opencl.is_empty() || self.uses_cpu_beside_gpus(algorithm)))
    }

    fn excludes_opencl(&self) -> bool {
        self.settings.no_gpu || self.settings.selectors == [Selector::Cpu]
    }

    /// Whether the CPU works even beside OpenCL devices.
    fn uses_cpu_beside_gpus(&self, algorithm: Option<Algorithm>) -> bool {
        match self.has_device_list() {
            true => self.settings.selectors.contains(&Selector::Cpu),
            false => algorithm.is_some_and(|algorithm| algorithm.info().uses_cpu_by_default),
        }
    }

    /// Whether `--devices` was given.
    pub fn has_device_list(&self) -> bool {
        !self.settings.selectors.is_empty()
    }

    /// The CPU, selected or not.
    pub fn create_cpu(&self, threads: CpuThreads) -> Cpu {
        Cpu::new(None, self.settings.cpu_level)
            .with_threads(threads)
            .with_dataset_mode(self.settings.randomx_mode.flatten())
    }

    /// The selected OpenCL devices, with their settings.
    pub fn open_opencl_devices(&self) -> anyhow::Result<Vec<OpenClDevice>> {
        // A broken driver must not keep the CPU from mining.
        if self.settings.no_gpu
            || self.settings.selectors == [Selector::Cpu] && self.settings.opencl_loader.is_none()
        {
            return Ok(Vec::new());
        }
        let mut all = opencl::discover(self.settings.opencl_loader.as_deref())?;
        if let Some(platform) = &self.settings.opencl_platform {
            all = filter_by_platform(platform, all, PlatformInfo::from_device);
        }
        let selectors = if self.has_device_list() {
            &self.settings.selectors
        } else {
            &self.settings.opencl_selectors
        };
        let identities: Vec<DeviceIdentity> =
            all.iter().map(|device| (device.info.limits.kind, device.info.pci_address)).collect();
        let with_settings = |(position, index): (usize, usize)| {
            let mut device = all[index].clone();
            device.settings = self.files.add_to_settings(self.get_opencl_settings(position))?;
            Ok(device)
        };
        select_devices(selectors, &identities)?.into_iter().enumerate().map(with_settings).collect()
    }

    /// The settings of the OpenCL device at this position among those selected, without files.
    pub fn get_opencl_settings(&self, position: usize) -> Settings {
        Settings {
            dialect: self.settings.kernel_dialect,
            cache_directory: opencl::get_default_cache_directory()
                .filter(|_| !self.settings.no_kernel_cache),
            build_process: create_side_builder(self.settings.opencl_loader.as_deref()),
            worker: convert_launch_sizes(&self.launch, position),
            ..Settings::default()
        }
    }
}

/// The CPU's hashrate over a DAG or a matrix product is useless, so it mines such an algorithm only
/// on request.
pub fn needs_gpu(algorithm: Algorithm) -> bool {
    algorithm.has_generated_dataset() || algorithm.solver().get_hashes_per_nonce() > 1
}

/// An unavailable CPU in `--cpu-affinity` is only a warning, since XMRig saves one machine's
/// affinities in files that users copy to others.
pub fn convert_cpu_threads(settings: &DeviceSettings, reserved_cpu_count: usize) -> CpuThreads {
    static WARNING: Once = Once::new();
    let allowed_cpus = LazyCell::new(platform::list_allowed_cpus);
    let is_allowed = |index: &usize| allowed_cpus.iter().any(|cpu| cpu.index == *index);
    let (affinity, unavailable): (Vec<_>, Vec<_>) =
        settings.cpu_affinity.iter().copied().partition(is_allowed);
    if !unavailable.is_empty() {
        WARNING.call_once(|| match allowed_cpus.is_empty() {
            true => warn!("ignoring --cpu-affinity, which needs Linux"),
            false => {
                warn!("--cpu-affinity: ignoring the CPUs {unavailable:?}, which are unavailable")
            }
        });
    }
    CpuThreads { count: settings.thread_count, affinity, reserved_cpu_count }
}

/// The launch sizes of the selected OpenCL device at `position`.
pub fn convert_launch_sizes(sizes: &LaunchSettings, position: usize) -> WorkerConfig {
    let get_size = |list: &Option<PerDevice>| list.as_ref()?.get_max_value(position);
    let queue_limits = sizes.raw_intensity.as_ref().map(|list| list.get_queue_values(position));
    let queue_limits = queue_limits.filter(|limits| limits.len() > 1);
    WorkerConfig {
        queue_limits: queue_limits.unwrap_or_default().to_vec(),
        intensity: (get_size(&sizes.raw_intensity).map(Intensity::Raw))
            .or(get_size(&sizes.x_intensity).map(Intensity::PerShader))
            .or(get_size(&sizes.intensity).map(Intensity::Exponent)),
        worksize: get_size(&sizes.work_group_size),
        thread_concurrency: get_size(&sizes.thread_concurrency),
        lookup_gap: get_size(&sizes.lookup_gap),
        queue_count: get_size(&sizes.queue_count)
            .or(queue_limits.map(|limits| limits.len() as u32)),
        cpu_threads: None,
    }
}

fn create_side_builder(loader: Option<&Path>) -> Option<BuildProcess> {
    let loader = loader.into_iter().flat_map(|path| ["--opencl-loader".into(), path.into()]);
    let arguments = [OsString::from(BUILD_KERNEL_COMMAND)].into_iter().chain(loader).collect();
    Some(BuildProcess { program: std::env::current_exe().ok()?, arguments })
}

#[cfg(test)]
mod tests {
    use devices::opencl::DeviceType;

    use super::*;

    fn parse(flags: &str) -> DeviceOptions {
        DeviceOptions::new(&crate::test_support::load_config(flags).unwrap().settings)
    }

    #[test]
    fn devices_come_in_the_order_named_and_only_once() {
        let gpu = |address: &str| (DeviceType::Gpu, address.parse().ok());
        let rig = [gpu("01:00.0"), gpu("0a:00.0"), (DeviceType::Cpu, None)];
        let chosen = |flags| select_devices(&parse(flags).settings.selectors, &rig);
        assert_eq!(chosen("").unwrap(), [0, 1]);
        assert_eq!(chosen("-d cpu").unwrap(), [0; 0]);
        assert_eq!(chosen("-d OpenCL").unwrap(), [0, 1, 2]);
        assert_eq!(chosen("-d 0000:0A:00.0,2,gpu").unwrap(), [1, 2, 0]);
        assert!(chosen("-d 0,3").unwrap_err().to_string().contains("no device 3"));
        assert!(chosen("-d 02:00.0").unwrap_err().to_string().contains("0000:02:00.0"));
    }

    #[test]
    fn cpu_is_used_beside_gpus_by_default_only_for_cpu_algorithms() {
        for algorithm in registry::get_catalog().iter() {
            let uses_cpu = ["", "-d gpu", "-d gpu,cpu"]
                .map(|flags| parse(flags).uses_cpu_beside_gpus(Some(algorithm)));
            assert_eq!(
                uses_cpu,
                [algorithm.info().uses_cpu_by_default, false, true],
                "{algorithm}"
            );
        }
    }

    #[test]
    fn each_queue_may_have_its_own_launch_size() {
        use opencl::Intensity::Raw;
        let sizes = |flags, position| {
            let settings = parse(flags).get_opencl_settings(position);
            (
                settings.worker.intensity,
                settings.worker.queue_count,
                [0, 1, 2].map(|at| settings.worker.get_queue_limit(at)),
            )
        };
        let (flags, any) = ("--rawintensity 848+880,432", u32::MAX);
        assert_eq!(sizes(flags, 0), (Some(Raw(880)), Some(2), [848, 880, any]));
        assert_eq!(sizes(flags, 1), (Some(Raw(432)), None, [any; 3]));
        assert_eq!(sizes("--rawintensity 0+64 -g 3", 1), (Some(Raw(64)), Some(3), [any, 64, any]));
        for wrong in ["-w=8+16", "--rawintensity=8+"] {
            assert!(crate::test_support::load_config(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn lists_give_each_device_its_own_value() {
        let options = parse("-w 64 -I 13,d,15,16 -X 0,0,4,5 --rawintensity 0,0,0,99");
        let settings = [0, 1, 2, 3, 4].map(|position| options.get_opencl_settings(position));
        assert!(settings.iter().all(|settings| settings.worker.worksize == Some(64)));
        use opencl::Intensity::*;
        let expected = [Some(Exponent(13)), None, Some(PerShader(4)), Some(Raw(99)), None];
        assert_eq!(settings.map(|settings| settings.worker.intensity), expected);
    }
}
