//! The value types of settings, and their parsers.

use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use adit_core::{Algorithm, Level};
use devices::CpuDatasetMode;
use devices::opencl::{Dialect, PciAddress};
use pools::PoolUrl;

use crate::algorithms::{NameError, find_algorithm};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_HYSTERESIS_CELSIUS: u8 = 30;
const MAX_PRIORITY: u8 = 5;

/// The value of `--algorithm`. Only `bench`, `tune` and `selftest` accept several algorithms.
#[derive(Clone)]
pub enum AlgorithmSelection {
    /// `all`.
    All,
    /// `auto`: the pool's jobs name the algorithm.
    FromPool,
    /// The named algorithms, with their default parameters.
    List(Vec<Algorithm>),
}

impl AlgorithmSelection {
    /// `None` unless exactly one algorithm is named.
    pub fn get_single(&self) -> Option<Algorithm> {
        match self {
            Self::List(algorithms) if algorithms.len() == 1 => algorithms.first().copied(),
            _ => None,
        }
    }
}

/// One item of `--devices`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceSelector {
    /// The native CPU miner.
    Cpu,
    /// Every GPU.
    Gpus,
    /// Every OpenCL device.
    OpenCl,
    /// An OpenCL device by its index.
    Index(usize),
    /// An OpenCL device by its PCI address.
    Address(PciAddress),
}

/// A launch size for each device, or for each of a device's command queues. Zero is automatic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PerDevice(Vec<Vec<u32>>);

impl PerDevice {
    /// The values of the selected device at `position`. A single item applies to every device.
    pub fn get_queue_values(&self, position: usize) -> &[u32] {
        let index = if self.0.len() == 1 { 0 } else { position };
        self.0.get(index).map_or(&[], Vec::as_slice)
    }

    /// The largest of those values, or `None` for automatic.
    pub fn get_max_value(&self, position: usize) -> Option<u32> {
        self.get_queue_values(position).iter().copied().max().filter(|&value| value > 0)
    }
}

/// A switch that is off has no value, so the parser is only called for one that is on.
pub fn parse_switch(_text: &str) -> Result<bool> {
    Ok(true)
}

pub fn parse_path(text: &str) -> Result<PathBuf> {
    if text.contains(char::is_control) {
        return Err("the path has a control character; in TOML, put a path with backslashes in \
                    single quotes"
            .into());
    }
    if text.is_empty() { Err("the path is empty".into()) } else { Ok(text.into()) }
}

/// Parses a non-negative number of seconds.
pub fn parse_seconds(text: &str) -> std::result::Result<Duration, String> {
    let seconds = f64::from_str(text).map_err(|error| error.to_string())?;
    Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}

pub fn parse_integer_seconds(text: &str) -> Result<Duration> {
    Ok(Duration::from_secs(NonZero::<u64>::from_str(text)?.get()))
}

pub fn parse_minutes(text: &str) -> Result<Duration> {
    let duration = parse_seconds(text)?.saturating_mul(60);
    if duration.is_zero() { Err("expected more than 0 minutes".into()) } else { Ok(duration) }
}

pub fn parse_difficulty_factor(text: &str) -> Result<f64> {
    let factor = text.parse().ok().filter(|&factor: &f64| factor > 0.0 && factor.is_finite());
    Ok(factor.ok_or("expected a positive finite number")?)
}

pub fn parse_algorithms(text: &str) -> std::result::Result<AlgorithmSelection, NameError> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(AlgorithmSelection::All);
    }
    if text.eq_ignore_ascii_case("auto") {
        return Ok(AlgorithmSelection::FromPool);
    }
    let algorithms: std::result::Result<_, _> = text.split(',').map(find_algorithm).collect();
    algorithms.map(AlgorithmSelection::List)
}

pub fn parse_hashrates(text: &str) -> Result<Vec<(Algorithm, f64)>> {
    let parse_item = |item: &str| {
        let (name, hashrate) = item.split_once('=').ok_or("expected NAME=HASHES_PER_SECOND")?;
        let hashrate = hashrate.trim().parse().ok().filter(|&it: &f64| it >= 0.0 && it.is_finite());
        Ok((find_algorithm(name)?, hashrate.ok_or("expected a non-negative finite hashrate")?))
    };
    text.split(',').map(parse_item).collect()
}

/// The importers move a URL's login to other settings. A login remains only in an invalid URL.
pub fn parse_url(text: &str) -> Result<PoolUrl> {
    Ok(PoolUrl::parse_with_login(text)?.0)
}

pub fn parse_priority(text: &str) -> Result<u8> {
    let priority = text.parse().ok().filter(|&priority| priority <= MAX_PRIORITY);
    Ok(priority.ok_or_else(|| format!("expected an integer from 0 to {MAX_PRIORITY}"))?)
}

pub fn parse_parameter(text: &str) -> Result<Vec<(String, String)>> {
    let (key, value) = text.split_once('=').ok_or("the value is not KEY=VALUE")?;
    Ok(vec![(key.to_owned(), value.to_owned())])
}

pub fn parse_devices(text: &str) -> Result<Vec<DeviceSelector>> {
    let parse_item = |item: &str| match item.trim().to_lowercase().as_str() {
        "cpu" => Some(DeviceSelector::Cpu),
        "gpu" => Some(DeviceSelector::Gpus),
        "opencl" => Some(DeviceSelector::OpenCl),
        other => (other.parse().map(DeviceSelector::Index))
            .or_else(|_| other.parse().map(DeviceSelector::Address))
            .ok(),
    };
    let selectors: Option<_> = text.split(',').map(parse_item).collect();
    Ok(selectors.ok_or("expected cpu, gpu, opencl, an index, or a PCI address such as 01:00.0")?)
}

pub fn parse_cpu_level(text: &str) -> Result<Level> {
    let level =
        Level::detect_available().into_iter().find(|it| it.name().eq_ignore_ascii_case(text));
    Ok(level.ok_or_else(|| format!("this CPU supports {}", format_cpu_levels()))?)
}

/// The values that `--cpu-level` accepts on this CPU.
pub fn format_cpu_levels() -> String {
    Level::detect_available().into_iter().map(Level::name).collect::<Vec<_>>().join(", ")
}

/// `None` selects the mode by the available memory.
pub fn parse_randomx_mode(text: &str) -> Result<Option<CpuDatasetMode>> {
    match text.to_lowercase().as_str() {
        "auto" => Ok(None),
        "fast" => Ok(Some(CpuDatasetMode::Fast)),
        "light" => Ok(Some(CpuDatasetMode::Light)),
        _ => Err("expected auto, fast or light".into()),
    }
}

pub fn parse_dialect(text: &str) -> Result<Dialect> {
    match text.to_lowercase().as_str() {
        "portable" => Ok(Dialect::Portable),
        "nvidia" => Ok(Dialect::Nvidia),
        _ => Err("expected portable or nvidia".into()),
    }
}

pub fn parse_per_device(text: &str) -> Result<PerDevice> {
    if text.contains('+') {
        return Err("only --rawintensity takes N+M".into());
    }
    parse_per_queue(text)
}

pub fn parse_per_queue(text: &str) -> Result<PerDevice> {
    let parse_size = |size: &str| match size.trim() {
        "d" | "D" => Some(0),
        number => number.parse().ok(),
    };
    let sizes: Option<_> =
        text.split(',').map(|item| item.split('+').map(parse_size).collect()).collect();
    Ok(PerDevice(sizes.ok_or("expected comma-separated integers, or d for automatic")?))
}

/// Degrees Celsius for each device: infinity for `off`, and `None`, the default, for 0.
pub fn parse_cutoffs(text: &str) -> Result<Vec<Option<f64>>> {
    let parse_item = |item: &str| {
        if item.eq_ignore_ascii_case("off") {
            return Ok(Some(f64::INFINITY));
        }
        let celsius = u8::from_str(item).or(Err("expected an integer in °C, or off"))?;
        Ok((celsius > 0).then_some(celsius.into()))
    };
    text.split(',').map(str::trim).map(parse_item).collect()
}

pub fn parse_hysteresis(text: &str) -> Result<f64> {
    match text.parse() {
        Ok(celsius @ 1..=MAX_HYSTERESIS_CELSIUS) => Ok(celsius.into()),
        _ => Err(format!("expected an integer from 1 to {MAX_HYSTERESIS_CELSIUS}").into()),
    }
}
