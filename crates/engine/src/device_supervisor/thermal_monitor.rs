//! Reads a device's sensors on a separate thread, and applies its temperature limit.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use devices::PhysicalDevice;
use devices::sensors::Readings;
use tokio::time::Instant;
use tracing::{info, warn};

use crate::settings::Settings;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Older readings are discarded.
const MAX_READING_AGE: Duration = Duration::from_secs(10);

pub(super) struct ThermalMonitor {
    label: String,
    /// The requests to the sensor thread, and its replies. `None` for a device without a PCI
    /// address.
    channels: Option<(SyncSender<()>, Receiver<Readings>)>,
    last_request_time: Option<Instant>,
    last_reply_time: Instant,
    readings: Readings,
    cutoff: f64,
    resume_celsius: f64,
    is_cooling: bool,
    /// Whether the missing temperature has been logged.
    has_warned: bool,
}

impl ThermalMonitor {
    pub fn start(device: &dyn PhysicalDevice, cutoff: f64, settings: &Settings) -> Self {
        let label = device.label().to_owned();
        let channels = device.pci_address().map(|address| {
            let ((request_sender, request_receiver), (reply_sender, reply_receiver)) =
                (sync_channel(1), sync_channel(1));
            let sensors = settings.sensors.clone();
            let run_thread = move || {
                request_receiver.iter().try_for_each(|()| reply_sender.send(sensors.read(address)))
            };
            // If the spawn fails, no reply arrives, which is reported as for a hung sensor.
            drop(thread::Builder::new().name(format!("{label} sensors")).spawn(run_thread));
            (request_sender, reply_receiver)
        });
        Self {
            label,
            channels,
            last_request_time: None,
            last_reply_time: Instant::now(),
            readings: Readings::default(),
            cutoff,
            resume_celsius: cutoff - settings.temperature.hysteresis,
            is_cooling: false,
            has_warned: false,
        }
    }

    pub fn get_readings(&self) -> Readings {
        self.readings
    }

    /// A device whose sensor stops responding while it cools stays paused.
    pub fn is_cooling(&self) -> bool {
        self.is_cooling
    }

    pub fn poll_sensors(&mut self, now: Instant) {
        let Some((request_sender, reply_receiver)) = &self.channels else { return };
        let reply = reply_receiver.try_recv().ok();
        if self.last_request_time.is_none_or(|time| now - time >= POLL_INTERVAL)
            && request_sender.try_send(()).is_ok()
        {
            self.last_request_time = Some(now);
        }
        match reply {
            Some(readings) => (self.readings, self.last_reply_time) = (readings, now),
            None if now - self.last_reply_time > MAX_READING_AGE => {
                self.readings = Readings::default()
            }
            None => return,
        }
        self.apply_limit();
    }

    fn apply_limit(&mut self) {
        let Self { label, cutoff, resume_celsius, .. } = &*self;
        match self.readings.celsius {
            None if !self.has_warned && cutoff.is_finite() => {
                warn!("{label} gives no temperature, so Adit cannot pause it at {cutoff} °C");
                self.has_warned = true;
            }
            Some(celsius) if !self.is_cooling && celsius >= *cutoff => {
                warn!("{label} is at {celsius:.0} °C, and pauses until {resume_celsius} °C");
                self.is_cooling = true;
            }
            Some(celsius) if self.is_cooling && celsius <= *resume_celsius => {
                info!("{label} has cooled to {celsius:.0} °C, and resumes");
                self.is_cooling = false;
            }
            _ => {}
        }
    }
}
