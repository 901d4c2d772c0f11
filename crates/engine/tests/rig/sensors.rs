//! Devices that overheat, and sensors that hang.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, RwLock};

use devices::opencl::PciAddress;
use devices::sensors::{Readings, Sensors};
use engine::DeviceState::{Cooling, Mining};

use crate::harness::{Rig, RigBuilder};
use crate::mock_device::NONCES_PER_LAUNCH;

#[derive(Default)]
pub struct MockSensors {
    /// By PCI bus.
    celsius: Mutex<HashMap<u8, f64>>,
    /// The sensor of bus 1 blocks while this is locked for writing.
    driver_lock: RwLock<()>,
}

impl Sensors for MockSensors {
    fn read(&self, address: PciAddress) -> Readings {
        let _guard = (address.bus == 1).then(|| self.driver_lock.read());
        let celsius = self.celsius.lock().unwrap().get(&address.bus).copied();
        Readings { celsius, watts: Some(2.0), ..Readings::default() }
    }
}

impl MockSensors {
    /// A mock device's index is also its PCI bus number.
    async fn set_temperature(&self, rig: &mut Rig, device: usize, celsius: f64) {
        self.celsius.lock().unwrap().insert(device as u8, celsius);
        let is_reported = |rig: &Rig| rig.stats.devices[device].sensors.celsius == Some(celsius);
        rig.wait_until("the temperature is shown", is_reported).await;
    }
}

async fn start_rig(device_cutoffs: Vec<Option<f64>>) -> (Rig, Arc<MockSensors>) {
    let (mut builder, sensors) =
        (RigBuilder::new(&["sha256d"], 3), Arc::new(MockSensors::default()));
    builder.settings.sensors = sensors.clone();
    builder.settings.temperature.device_cutoffs = device_cutoffs;
    (builder.start().await, sensors)
}

#[tokio::test(start_paused = true)]
async fn only_the_hot_device_pauses_and_it_resumes_after_the_hysteresis() {
    for (device_cutoffs, cutoff) in [(vec![], 90.0), (vec![None, Some(99.0), Some(70.0)], 70.0)] {
        let (mut rig, sensors) = start_rig(device_cutoffs).await;
        sensors.set_temperature(&mut rig, 1, 89.0).await;
        for (offset, state) in
            [(-1, Mining), (0, Cooling), (-9, Cooling), (-10, Mining), (-1, Mining)]
        {
            sensors.set_temperature(&mut rig, 2, cutoff + f64::from(offset)).await;
            rig.advance_second().await;
            let before = rig.stats.clone();
            rig.run_for(70).await;
            let hashed =
                [1, 2].map(|d| rig.stats.devices[d].hash_count > before.devices[d].hash_count);
            assert_eq!((rig.stats.devices[2].state, hashed), (state, [true, state == Mining]));
        }
        let efficiency = rig.stats.devices[1].compute_hashes_per_joule();
        assert_eq!(efficiency, Some(f64::from(NONCES_PER_LAUNCH) / 2.0));
        assert_eq!(rig.stats.devices[0].sensors, Readings::default());
        assert_eq!(rig.finish().await.devices[2].restart_count, 0);
    }
}

#[tokio::test(start_paused = true)]
#[allow(clippy::await_holding_lock, reason = "the lock simulates a hung sensor")]
async fn hung_sensor_blocks_nothing_and_its_last_reading_expires() {
    let (mut rig, sensors) = start_rig(Vec::new()).await;
    sensors.set_temperature(&mut rig, 1, 60.0).await;
    let _guard = sensors.driver_lock.write();
    rig.wait_until("the reading expires", |rig| rig.stats.devices[1].sensors.celsius.is_none())
        .await;
    sensors.set_temperature(&mut rig, 2, 95.0).await;
    rig.wait_for_share(1).await;
    rig.run_for(20).await;
    sensors.set_temperature(&mut rig, 2, 94.0).await;
    let line = rig.stats.format_status_line(0);
    let expected_prefix = "6 H/s (gpu0 3 H/s, gpu1 3 H/s, gpu2 0 H/s 94 °C 2 W 0 H/J [cooling]); ";
    assert!(line.starts_with(expected_prefix), "{line}");
    rig.finish().await;
}
