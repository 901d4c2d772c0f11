//! `adit devices`: the available devices.

use std::io::{self, Write};
use std::path::Path;

use devices::opencl::{self, DeviceInfo};
use devices::sensors::{Readings, Sensors, SystemSensors};
use devices::{Cpu, PhysicalDevice};

pub fn list_devices(opencl_loader: Option<&Path>) -> anyhow::Result<()> {
    let opencl_devices = opencl::discover(opencl_loader)?;
    for (index, device) in opencl_devices.iter().enumerate() {
        let DeviceInfo { vendor, platform, driver_version, opencl_version, limits, .. } =
            &device.info;
        let pci_address = device.info.pci_address.map(|address| address.to_string());
        let (memory_mib, max_buffer_mib) =
            (limits.memory_bytes >> 20, limits.max_buffer_bytes >> 20);
        let mut rows = vec![
            ("index", index.to_string()),
            ("platform", device.platform_index.to_string()),
            ("vendor", vendor.clone()),
            ("PCI address", pci_address.unwrap_or("none".into())),
            ("compute units", limits.compute_units.to_string()),
            ("memory", format!("{memory_mib} MiB, at most {max_buffer_mib} MiB per buffer")),
            ("driver", format!("{platform} {driver_version}")),
            ("version", opencl_version.clone()),
        ];
        let readings = device.pci_address().map(|address| SystemSensors::default().read(address));
        rows.extend(format_sensor_rows(readings.unwrap_or_default()));
        print_device(device, &rows)?;
    }
    let cpu = Cpu::new(None, None);
    print_device(
        &cpu,
        &[("threads", cpu.thread_count().to_string()), ("levels", config::format_cpu_levels())],
    )?;
    if opencl_devices.is_empty() {
        tracing::info!("there is no OpenCL device; a GPU needs its vendor's OpenCL driver");
    }
    Ok(())
}

fn format_sensor_rows(readings: Readings) -> impl Iterator<Item = (&'static str, String)> {
    let rows = [
        ("temperature", readings.celsius, "°C"),
        ("power", readings.watts, "W"),
        ("fan", readings.fan_percent, "%"),
        ("fan speed", readings.fan_rpm, "rpm"),
        ("core clock", readings.core_mhz, "MHz"),
        ("memory clock", readings.memory_mhz, "MHz"),
    ];
    rows.into_iter().filter_map(|(key, value, unit)| Some((key, format!("{:.0} {unit}", value?))))
}

fn print_device(device: &dyn PhysicalDevice, rows: &[(&str, String)]) -> io::Result<()> {
    writeln!(io::stdout(), "{}: {}", device.label(), device.name())?;
    rows.iter().try_for_each(|(key, value)| writeln!(io::stdout(), "  {key:<14} {value}"))
}
