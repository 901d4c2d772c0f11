//! How workers are affected when a pool changes the algorithm or the scratchpad.

use std::future::{pending, ready};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adit_core::{Algorithm, Context, Digest};
use devices::{BatchAllocation, DeviceError, PhysicalDevice, WorkSource, Worker, WorkerConfig};
use engine::{Engine, GroupSettings, Settings, Stats};
use pools::{Dialer, PoolConfig};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};

/// Reports one solution per batch, and records the creation and drop of its workers.
#[derive(Clone, Default)]
struct RecordingDevice {
    events: Arc<Mutex<Vec<String>>>,
    /// Whether it delays its first report until the batch is stale.
    delays_first_batch: bool,
}

struct RecordingWorker(RecordingDevice, Algorithm);

impl PhysicalDevice for RecordingDevice {
    fn label(&self) -> &str {
        "mock"
    }

    fn create_worker(
        &self,
        algorithm: Algorithm,
        _: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        self.events.lock().unwrap().push(format!("create {algorithm}"));
        Ok(Box::new(RecordingWorker(self.clone(), algorithm)))
    }

    fn compute_digests(
        &self,
        _: Algorithm,
        _: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError> {
        unreachable!("the engine never asks for digests")
    }
}

impl Worker for RecordingWorker {
    fn mine(&mut self, feed: &dyn WorkSource) -> Result<(), DeviceError> {
        while let BatchAllocation::Batch(batch) = feed.allocate_batch(1, true) {
            let delays_first_batch = std::mem::take(&mut self.0.delays_first_batch);
            loop {
                std::thread::sleep(Duration::from_millis(50));
                if !delays_first_batch || feed.is_stale(&batch.work) {
                    break;
                }
            }
            feed.report_batch(&batch, &[batch.first]);
        }
        Ok(())
    }
}

impl Drop for RecordingWorker {
    fn drop(&mut self) {
        self.0.events.lock().unwrap().push(format!("drop {}", self.1));
    }
}

/// Mines two shares at a pool that accepts every nonce.
async fn mine_two_shares(configured: &str, served: &str, device: &RecordingDevice) -> Arc<Stats> {
    let [configured, served] =
        [configured, served].map(|name| registry::find_algorithm(name).unwrap());
    let url = mock_pool::start(served, 1.0).unwrap();
    let settings = Settings {
        share_limit: Some(2),
        time_limit: Some(Duration::from_secs(120)),
        ..Settings::default()
    };
    let pool = PoolConfig::new(url, "user", configured, registry::get_catalog()).unwrap();
    // The engine's task polls this before it can have read a job, so the first worker is created
    // first.
    let stop = async {
        while device.events.lock().unwrap().is_empty() {
            std::thread::yield_now();
        }
        pending().await
    };
    Engine::new(settings, [GroupSettings::new([pool], vec![Arc::new(device.clone())])])
        .run(stop)
        .await
        .unwrap()
}

#[tokio::test]
async fn old_worker_is_dropped_before_the_new_one_is_created() {
    let device = RecordingDevice::default();
    assert_eq!(mine_two_shares("cn/0", "cn-pico", &device).await.sum_shares().accepted, 2);
    assert_eq!(device.events.lock().unwrap()[..3], ["create cn/0", "drop cn/0", "create cn-pico"]);
}

/// Accepts every share, and switches from cn/0 to cn-pico before it answers the third.
async fn serve_switching_pool(stream: DuplexStream) -> std::io::Result<()> {
    let create_job = |algorithm: &str, version: &str| {
        let blob = format!("{version}{}", "00".repeat(75));
        json!({"job_id": algorithm, "algo": algorithm, "blob": blob, "target": "ffffffffffffffff"})
    };
    let (mut stream, mut share_count) = (BufReader::new(stream), 0);
    while let Some(line) = (&mut stream).lines().next_line().await? {
        let request: Value = line.parse()?;
        let mut result = json!({"status": "OK"});
        if request["method"] == "login" {
            (result["id"], result["job"]) = (json!("session"), create_job("cn/0", "01"));
        } else {
            share_count += 1;
        }
        if share_count == 3 {
            let job = json!({"method": "job", "params": create_job("cn-pico", "02")});
            stream.write_all(format!("{job}\n").as_bytes()).await?;
        }
        let reply = json!({"id": request["id"], "result": result});
        stream.write_all(format!("{reply}\n").as_bytes()).await?;
    }
    Ok(())
}

#[tokio::test]
async fn pool_totals_restart_when_the_pool_changes_the_algorithm() {
    let (url, algorithm) = ("127.0.0.1:1".parse().unwrap(), registry::find_algorithm("cn/0"));
    let mut pool =
        PoolConfig::new(url, "user", algorithm.unwrap(), registry::get_catalog()).unwrap();
    pool.dialer = Some(Dialer::new(|_| {
        let (server_stream, client_stream) = duplex(1 << 16);
        tokio::spawn(serve_switching_pool(server_stream));
        ready(Ok(client_stream))
    }));
    let settings = Settings { time_limit: Some(Duration::from_secs(120)), ..Settings::default() };
    let engine = Engine::new(
        settings,
        [GroupSettings::new([pool], vec![Arc::new(RecordingDevice::default())])],
    );
    let mut control = engine.create_control();
    let has_share_after_switch = |stats: &Stats| {
        stats.pools[0].algorithm.info().name == "cn-pico"
            && stats.pools[0].effective_share_count > 0
    };
    let stop = async { while !has_share_after_switch(&control.wait_for_stats().await.unwrap()) {} };
    let stats = engine.run(stop).await.unwrap();
    assert!(has_share_after_switch(&stats), "{stats:?}");
    let (pool, device) = (&stats.pools[0], &stats.devices[0]);
    assert!(pool.effective_share_count + 3 <= pool.shares.accepted, "{pool:?}");
    assert_eq!(pool.accepted_difficulty.round(), pool.effective_share_count as f64);
    // Each nonce is a solution.
    assert!(pool.hash_count + 3 <= device.solution_count.into(), "{stats:?}");
    assert_eq!(device.hash_count, pool.hash_count);
}

#[tokio::test]
async fn solution_from_before_an_addendum_is_stale_and_not_invalid() {
    let device = RecordingDevice { delays_first_batch: true, ..RecordingDevice::default() };
    let stats = mine_two_shares("wildkeccak", "wildkeccak", &device).await;
    let shares = stats.sum_shares();
    assert_eq!((shares.accepted, shares.rejected, shares.stale), (2, 0, 1));
    assert_eq!(stats.devices[0].invalid_solution_count, 0);
}
