//! Hash counts across an algorithm switch, and an algorithm whose nonce is many hashes and whose
//! shares have large proofs.

use std::future::pending;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use adit_core::{
    Algorithm, AlgorithmError, AlgorithmInfo, Context, CpuHasher, CpuMemory, Level, Solution,
    Solver,
};
use devices::Cpu;
use engine::{Command, Engine, GroupSettings, Hashrate, Settings};

use crate::defective_pools::Defect;
use crate::harness::RigBuilder;
use crate::in_memory_pool::MockPool;
use crate::mock_device::NONCES_PER_LAUNCH;

/// Six launches exceed `u64::MAX` hashes.
const HASHES_PER_NONCE: u64 = 1 << 60;
const PROOF_BYTES: usize = 100_000;

/// sha256d with [`HASHES_PER_NONCE`] and [`PROOF_BYTES`].
struct ScaledSolver(&'static dyn Solver);

fn create_scaled_algorithm() -> Algorithm {
    Algorithm::new(ScaledSolver(registry::find_algorithm("sha256d").unwrap().solver()))
}

impl Solver for ScaledSolver {
    fn info(&self) -> &AlgorithmInfo {
        self.0.info()
    }

    fn get_hashes_per_nonce(&self) -> u64 {
        HASHES_PER_NONCE
    }

    fn get_cpu_memory(&self, level: Level) -> CpuMemory {
        self.0.get_cpu_memory(level)
    }

    fn create_cpu_hasher(
        &'static self,
        level: Level,
        cache_bytes: usize,
    ) -> Result<Box<dyn CpuHasher>, AlgorithmError> {
        Ok(Box::new(ProofHasher(self.0.create_cpu_hasher(level, cache_bytes)?)))
    }
}

struct ProofHasher(Box<dyn CpuHasher>);

impl CpuHasher for ProofHasher {
    fn set_context(&mut self, context: &Context) {
        self.0.set_context(context);
    }

    fn granularity(&self) -> u32 {
        self.0.granularity()
    }

    fn describe_backend(&self) -> &'static str {
        self.0.describe_backend()
    }

    fn search_nonces(
        &mut self,
        header: &[u8],
        first_nonce: u32,
        nonce_count: u32,
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError> {
        self.0.search_nonces(header, first_nonce, nonce_count, threshold, nonces)
    }

    fn compute_solution(&mut self, header: &[u8]) -> Result<Solution, AlgorithmError> {
        Ok(Solution { proof: vec![0; PROOF_BYTES], ..self.0.compute_solution(header)? })
    }
}

#[tokio::test(start_paused = true)]
async fn hashrates_and_totals_are_nonces_times_hashes_per_nonce() {
    let mut builder = RigBuilder::new(&["sha256d"], 1);
    builder.pool_settings[0].config.algorithm = create_scaled_algorithm();
    let mut rig = builder.start().await;
    rig.run_for(40).await;
    let hashes_per_launch = u128::from(NONCES_PER_LAUNCH) * u128::from(HASHES_PER_NONCE);
    let (device, pool) = (&rig.stats.devices[0], &rig.stats.pools[0]);
    assert_eq!(device.hashrates.ten_seconds, Some(Hashrate(hashes_per_launch as f64)));
    assert_eq!([device.hash_count, pool.hash_count], [40 * hashes_per_launch; 2]);
    // The pool's target is 4 nonces per share.
    let expected_hash_count = 4.0 * pool.shares.accepted as f64 * HASHES_PER_NONCE as f64;
    assert!((pool.effective_hash_count / expected_hash_count - 1.0).abs() < 1e-6);
    assert!(pool.errors.is_empty(), "{:?}", pool.errors);
    assert!(rig.stats.format_status_line(0).starts_with("gpu0 3.46 EH/s"));
    rig.finish().await;
}

#[tokio::test(start_paused = true)]
async fn device_total_and_average_restart_at_an_algorithm_switch() {
    let mut builder = RigBuilder::new(&["sha256d", "keccak"], 1);
    builder.pool_settings[0].config.algorithm = create_scaled_algorithm();
    let mut rig = builder.start().await;
    rig.run_for(5).await;
    rig.send_command(Command::SwitchToPool(1)).await;
    rig.run_for(10).await;
    let (device, pools) = (&rig.stats.devices[0], &rig.stats.pools);
    assert!(pools[0].hash_count > u128::from(HASHES_PER_NONCE) && pools[1].hash_count > 0);
    assert_eq!(device.hash_count, pools[1].hash_count);
    assert!(device.hashrates.average.unwrap().0 < 2.0 * f64::from(NONCES_PER_LAUNCH));
    rig.finish().await;
}

/// Runs in real time, since threads that wait for share capacity never become quiescent.
#[tokio::test]
async fn pending_proofs_are_bounded_at_active_and_inactive_pools() {
    /// The smallest count whose proofs reach 1 MiB.
    const MAX_PENDING_COUNT: u64 = 11;
    let configs = [0, 1].map(|index| {
        let pool = MockPool::new(index, "sha256d", 0);
        pool.lock_server().defect = Some(Defect::IgnoresShares);
        let mut config = pool.create_config();
        config.algorithm = create_scaled_algorithm();
        config
    });
    let group = GroupSettings::new(configs, vec![Arc::new(Cpu::new(NonZero::new(1), None))]);
    let settings = Settings { time_limit: Some(Duration::from_secs(120)), ..Settings::default() };
    let engine = Engine::new(settings, [group]);
    let control = engine.create_control();
    let wait_until_both_limits_apply = async {
        let mut has_switched = false;
        loop {
            tokio::time::sleep(Duration::from_millis(5)).await;
            let stats = control.send_command(Command::Refresh).await.unwrap();
            let shares = stats.pools[0].shares;
            assert!(shares.pending <= MAX_PENDING_COUNT, "{shares:?}");
            if has_switched && shares.lost > 0 {
                assert_eq!(shares.pending, MAX_PENDING_COUNT);
                break;
            }
            let has_backlog = stats.devices[0].shares.pending > 10 * MAX_PENDING_COUNT;
            if !has_switched && has_backlog && shares.pending == MAX_PENDING_COUNT {
                assert_eq!(shares.lost, 0);
                control.send_command(Command::SwitchToPool(1)).await.unwrap();
                has_switched = true;
            }
        }
    };
    tokio::select! {
        result = engine.run(pending()) => panic!("the run ended early: {result:?}"),
        () = wait_until_both_limits_apply => {}
    }
}
