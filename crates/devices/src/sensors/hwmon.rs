//! Linux's hwmon files, each of which holds one integer.

use std::fs;
use std::path::{Path, PathBuf};

use super::energy::EnergyCounters;
use super::readings::Readings;

const FULL_PWM: f64 = 255.0;

/// Returns `None` unless the PCI device at `device_directory` has a hwmon device.
pub(super) fn read_sensors(
    device_directory: &Path,
    energy_counters: &EnergyCounters,
) -> Option<Readings> {
    let directory = find_hwmon_directory(device_directory)?;
    let read_value =
        |file: &str, unit: f64| Some(read_integer(&directory.join(file))? as f64 / unit);
    let measure_watts = |file| energy_counters.measure_watts(&directory.join(file), read_integer);
    // In xe, channel 1 is the card and channel 2 the package. Only the package has a temperature.
    let temperature_file =
        if read_name(&directory) == "xe" { "temp2_input" } else { "temp1_input" };
    Some(Readings {
        celsius: read_value(temperature_file, 1e3),
        watts: read_value("power1_average", 1e6)
            .or_else(|| read_value("power1_input", 1e6))
            .or_else(|| measure_watts("energy1_input"))
            .or_else(|| measure_watts("energy2_input")),
        fan_percent: read_value("pwm1", FULL_PWM).map(|fraction| (fraction * 100.0).round()),
        fan_rpm: read_value("fan1_input", 1.0),
        core_mhz: read_value("freq1_input", 1e6),
        memory_mhz: read_value("freq2_input", 1e6),
    })
}

/// The hwmon index changes when the driver resets the card, so the result must not be cached.
fn find_hwmon_directory(device_directory: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(device_directory.join("hwmon")).ok()?.flatten();
    // i915 can register one more hwmon device for each tile, with only that tile's energy.
    entries.map(|entry| entry.path()).filter(|path| !read_name(path).starts_with("i915_gt")).min()
}

fn read_name(hwmon_directory: &Path) -> String {
    fs::read_to_string(hwmon_directory.join("name")).unwrap_or_default().trim().to_owned()
}

fn read_integer(path: &Path) -> Option<i64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}
