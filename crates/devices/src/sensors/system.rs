//! The sensors of this machine's GPUs.

use std::path::PathBuf;

use super::energy::EnergyCounters;

use super::hwmon;
use super::readings::Readings;
use crate::pci_address::PciAddress;

/// A source of readings.
pub trait Sensors: Send + Sync {
    /// Reads the sensors of the GPU at `address`. Blocks for as long as its driver does, and up to
    /// 100 ms longer if its power is derived from an energy counter.
    fn read(&self, address: PciAddress) -> Readings;
}

/// The sensors of this machine: Linux's hwmon files, from AMD's and Intel's drivers, and NVML.
pub struct SystemSensors {
    /// The directory that has an entry for each PCI address.
    pci_directory: PathBuf,
    energy_counters: EnergyCounters,
}

impl Default for SystemSensors {
    fn default() -> Self {
        Self { pci_directory: "/sys/bus/pci/devices".into(), energy_counters: Default::default() }
    }
}

impl Sensors for SystemSensors {
    fn read(&self, address: PciAddress) -> Readings {
        let directory = self.pci_directory.join(address.to_string());
        let readings = hwmon::read_sensors(&directory, &self.energy_counters);
        #[cfg(any(target_os = "linux", windows))]
        let readings = readings.or_else(|| super::nvml::read_sensors(address));
        readings.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Instant;

    use super::*;

    /// Writes `files`, a space-separated list of `name=value`, to `directory` under the PCI root.
    fn write_files(sensors: &SystemSensors, directory: &str, files: &str) {
        let directory = sensors.pci_directory.join(directory);
        fs::create_dir_all(&directory).unwrap();
        for (file, value) in files.split(' ').filter_map(|file| file.split_once('=')) {
            fs::write(directory.join(file), format!("{value}\n")).unwrap();
        }
    }

    fn create_sysfs() -> (tempfile::TempDir, SystemSensors) {
        let root = tempfile::tempdir().unwrap();
        let sensors = SystemSensors { pci_directory: root.path().into(), ..Default::default() };
        (root, sensors)
    }

    #[test]
    fn each_card_is_read_by_pci_address_for_any_hwmon_index() {
        let (_root, sensors) = create_sysfs();
        write_files(
            &sensors,
            "0000:0a:00.0/hwmon/hwmon0",
            "name=amdgpu temp1_input=64500 temp2_input=99000 power1_average=131000000 \
             power1_input=1 pwm1=102 fan1_input=1500 freq1_input=1905000000 freq2_input=875000000",
        );
        let files = "temp1_input=-2000 power1_input=9500000 pwm1=nan";
        write_files(&sensors, "0000:03:00.0/hwmon/hwmon7", files);
        let read_card = |address: &str| sensors.read(address.parse().unwrap());
        let complete = Readings {
            celsius: Some(64.5),
            watts: Some(131.0),
            fan_percent: Some(40.0),
            fan_rpm: Some(1500.0),
            core_mhz: Some(1905.0),
            memory_mhz: Some(875.0),
        };
        assert_eq!(read_card("0a:00.0"), complete);
        let partial = Readings { celsius: Some(-2.0), watts: Some(9.5), ..Readings::default() };
        assert_eq!(read_card("03:00.0"), partial);
        assert_eq!(read_card("fffe:ff:1f.7"), Readings::default());
    }

    #[test]
    fn intel_cards_report_package_temperature_and_power() {
        const DIRECTORY: &str = "0000:03:00.0/hwmon/hwmon9";
        for (files, counter) in [
            ("name=xe temp2_input=71000 temp3_input=88000 energy2_input=0", "energy1_input"),
            ("name=xe temp2_input=71000", "energy2_input"),
            ("name=i915 temp1_input=71000", "energy1_input"),
        ] {
            let (_root, sensors) = create_sysfs();
            write_files(&sensors, DIRECTORY, files);
            if files.contains("i915") {
                write_files(
                    &sensors,
                    "0000:03:00.0/hwmon/hwmon10",
                    "name=i915_gt0 energy1_input=0",
                );
            }
            let read_card = |joules: i64| {
                write_files(&sensors, DIRECTORY, &format!("{counter}={}", joules * 1_000_000));
                sensors.read("03:00.0".parse().unwrap())
            };
            let idle = Readings { celsius: Some(71.0), watts: Some(0.0), ..Readings::default() };
            let start = Instant::now();
            assert_eq!(read_card(500), idle, "{files}");
            let watts = read_card(515).watts.unwrap();
            let min_watts = 15.0 / start.elapsed().as_secs_f64();
            assert!((min_watts..=150.0).contains(&watts), "{files}: {watts} W");
            assert_eq!(read_card(1), idle, "{files}: after a counter reset");
        }
    }
}
