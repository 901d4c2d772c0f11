//! Random fault schedules. `ADIT_SEEDS=FIRST..END` replaces the default range of 1,000 seeds.

use std::assert_matches;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::time::Duration;

use engine::{DeviceState, EngineError, Stats, Strategy, Watchdog, YieldPolicy};
use fastrand::Rng;

use crate::defective_pools::{Defect, set_defect};
use crate::harness::{Rig, RigBuilder, SECOND};
use crate::in_memory_pool::{MockPool, PoolFault, Server};
use crate::mock_device::{INVALID_SOLUTION_LIMIT, MockBehavior, MockDevice, ValidSolution};
use crate::share_validator::parse_pool_and_job;

const SEEDS: Range<u64> = 0..1000;
/// More than the core count, since each thread mostly waits for its devices.
const THREAD_COUNT: usize = 6;
const FAULTY_SECONDS: u32 = 30;
/// Covers the timeout of a stalled pool or the longest restart delay, plus the variance of shares.
const MAX_RESUME_SECONDS: u32 = 150;
/// The length of a run with defective pools beside a healthy one.
const YIELD_SECONDS: usize = 480;
const GIVE_UP_SECONDS: u32 = 20;

fn create_random_rig(rng: &mut Rng) -> RigBuilder {
    let pool = |index| {
        let algorithm = if rng.u8(..4) == 0 { "keccak" } else { "sha256d" };
        MockPool::new(index, algorithm, rng.u64(..))
    };
    let pools: Vec<_> = (0..3).map(pool).collect();
    let devices = (0..rng.u8(1..=2)).map(|_| MockDevice::new(0)).collect();
    let mut builder = RigBuilder::with_mocks(pools[..rng.usize(1..=3)].to_vec(), devices);
    let settings = &mut builder.settings;
    let others = [Strategy::RoundRobin, Strategy::Rotate(SECOND * 4), Strategy::Quota];
    settings.strategy = others.get(rng.usize(..6)).copied().unwrap_or(Strategy::Failover);
    builder.pool_settings.iter_mut().for_each(|pool| pool.config.quota = rng.u32(..3));
    settings.failback_delay = SECOND * rng.u32(..6);
    settings.watchdog = Watchdog {
        min_hang_timeout: SECOND * 2,
        build_timeout: SECOND * 5,
        max_restarts: u32::MAX,
        recovery_time: SECOND * 2,
        ..Watchdog::default()
    };
    builder
}

fn create_random_pool_fault(rng: &mut Rng) -> PoolFault {
    let mut millis = |max| Duration::from_millis(rng.u64(..max));
    let (latency, downtime) = (millis(3000), millis(5000));
    match rng.u8(..12) {
        0..2 => PoolFault::CutUpstream(rng.usize(..400)),
        2..4 => PoolFault::CutDownstream(rng.usize(..500)),
        4..7 => PoolFault::Delay(latency),
        7 => PoolFault::Stall,
        _ => PoolFault::Restart { downtime, can_resume: rng.bool() },
    }
}

fn inject_faults(rig: &Rig, rng: &mut Rng) {
    for pool in &rig.pools {
        if rng.u8(..5) == 0 {
            pool.send_job(4 << rng.u32(..2), rng.bool());
        }
        if rng.u8(..6) == 0 {
            pool.inject_fault(create_random_pool_fault(rng));
        }
    }
    for mock in &rig.devices {
        let mut state = mock.lock_state();
        let behavior =
            rng.choice([MockBehavior::Hang, MockBehavior::Fail, MockBehavior::Panic]).unwrap();
        match rng.u8(..48) {
            0..3 => state.launch_behaviors.push_back(behavior),
            3 => state.creation_behaviors.push_back(behavior),
            4 => state
                .launch_behaviors
                .push_back(MockBehavior::ReportInvalidSolutions(INVALID_SOLUTION_LIMIT)),
            5 => state.launch_behaviors.push_back(MockBehavior::ReportInvalidSolutions(1)),
            6 => state.launch_behaviors.extend([MockBehavior::ReportBuildProgress; 4]),
            // Only threads that the engine has abandoned are woken.
            7..20 if !state.is_hung => {
                drop(state);
                mock.resume_hung_threads();
            }
            _ => {}
        }
    }
}

/// Whether a job withdrawal or a network fault may have kept `solution` from its pool.
fn is_loss_expected(solution: &ValidSolution, server: &Server) -> bool {
    let withdrawal_time =
        server.validator.jobs[parse_pool_and_job(&solution.header).1].withdrawal_time;
    withdrawal_time.is_some_and(|withdrawal_time| withdrawal_time <= solution.report_time)
        || server.connections.iter().any(|line| {
            line.fault_time.is_some_and(|fault_time| fault_time <= solution.report_time)
                && line.close_time.is_none_or(|close_time| close_time >= solution.claim_time)
        })
}

fn was_offline(solution: &ValidSolution, server: &Server) -> bool {
    !server.connections.iter().any(|line| {
        line.login_time.is_some_and(|since| since <= solution.report_time)
            && line.close_time.is_none_or(|close_time| close_time >= solution.report_time)
    })
}

/// Asserts that every solution is accounted for. Returns the number of shares that were found
/// during an outage and still reached their pool.
fn verify_accounting(rig: &Rig, stats: &Stats) -> u64 {
    let (mut undelivered_counts, mut resumed) = (vec![0; rig.pools.len()], 0);
    for (mock, device) in rig.devices.iter().zip(&stats.devices) {
        let state = mock.lock_state();
        assert_eq!(device.solution_count, state.solutions.len() as u64 + state.invalid_count);
        // An invalid solution for a withdrawn job is not verified, and counts as stale or lost.
        assert!(
            device.invalid_solution_count <= state.invalid_count
                && device.dropped_solution_count + device.above_target_count == 0
        );
        for solution in &state.solutions {
            let pool = parse_pool_and_job(&solution.header).0;
            let server = rig.pools[pool].lock_server();
            if server.validator.received.contains(&solution.header) {
                resumed += u64::from(was_offline(solution, &server));
            } else {
                assert!(
                    is_loss_expected(solution, &server),
                    "a valid share never reached pool {pool}"
                );
                undelivered_counts[pool] += 1;
            }
        }
    }
    for ((pool, stats), undelivered_count) in
        rig.pools.iter().zip(&stats.pools).zip(undelivered_counts)
    {
        let (server, shares) = (pool.lock_server(), stats.shares);
        assert_eq!(shares.accepted, server.sent_acceptance_count);
        let unanswered = server.validator.received.len() as u64 - shares.accepted - shares.rejected;
        assert!(
            shares.lost >= unanswered
                && shares.stale + shares.lost >= unanswered + undelivered_count
        );
    }
    resumed
}

/// Returns the count of each event in [`COVERAGE_LABELS`].
async fn simulate(seed: u64) -> [u64; COVERAGE_LABELS.len()] {
    let rng = &mut Rng::with_seed(seed);
    let mut rig = create_random_rig(rng).start().await;
    for _ in 0..FAULTY_SECONDS {
        inject_faults(&rig, rng);
        rig.advance_second().await;
    }

    rig.pools.iter().for_each(MockPool::clear_faults);
    for mut state in rig.devices.iter().map(MockDevice::lock_state) {
        (state.launch_behaviors, state.creation_behaviors) = Default::default();
    }
    let before = rig.stats.clone();
    let has_resumed = |rig: &Rig| {
        rig.stats.devices.iter().zip(&before.devices).all(|(now, before)| {
            let all_before = before.shares.accepted + before.shares.pending;
            now.state == DeviceState::Mining && now.shares.accepted > all_before
        })
    };
    assert!(rig.wait_until("mining resumes", has_resumed).await < MAX_RESUME_SECONDS);

    let stats = rig.finish().await;
    let shares = stats.sum_shares();
    [
        verify_accounting(&rig, &stats),
        shares.accepted,
        shares.rejected,
        shares.stale,
        shares.lost,
        stats.pools.iter().map(|pool| pool.failure_count).sum(),
        stats.devices.iter().map(|device| device.invalid_solution_count).sum(),
        stats.devices.iter().map(|device| device.restart_count).sum(),
        rig.devices.iter().map(|mock| mock.lock_state().late_report_count as u64).sum(),
    ]
}

const COVERAGE_LABELS: [&str; 9] = [
    "resumed",
    "accepted",
    "rejected",
    "stale",
    "lost",
    "pool failures",
    "invalid solutions",
    "restarts",
    "late reports",
];

/// Returns the seconds that one pool may waste in each half of [`YIELD_SECONDS`].
fn get_waste_limits(defect: Defect) -> [usize; 2] {
    match defect {
        // Each retry lasts until the client's reply timeout of 20 s.
        Defect::IgnoresShares => [90, 55],
        _ => [60, 25],
    }
}

/// Gives random defects to all pools but at most one. With a healthy pool, the time on the others
/// must be bounded and must fall. Without one, `give_up_after` must end the run.
///
/// Returns the wasted seconds in each third of the run, and 1 if the run gave up.
async fn simulate_defective_pools(seed: u64) -> [u64; 4] {
    let rng = &mut Rng::with_seed(seed);
    let mut builder = create_random_rig(rng);
    builder.settings.yield_policy = YieldPolicy { timeout: SECOND * 3, failed_share_limit: 3 };
    builder.settings.give_up_after = Some(SECOND * GIVE_UP_SECONDS);
    builder.settings.watchdog.min_hang_timeout = SECOND * 9999;
    let pool_count = builder.pools.len();
    let healthy_pool = (pool_count > 1 && rng.u8(..6) > 0).then(|| rng.usize(..pool_count));
    for pool in (0..pool_count).filter(|&pool| Some(pool) != healthy_pool) {
        set_defect(&builder.pools, &builder.devices, pool, rng.choice(Defect::ALL));
    }
    let mut rig = builder.start().await;
    let Some(healthy_pool) = healthy_pool else {
        assert_matches!(rig.wait_for_error().await, EngineError::NoPool(_));
        let (elapsed, max_trial) = (rig.control.get_stats().elapsed, SECOND * 40);
        let timeout = SECOND * GIVE_UP_SECONDS;
        assert!(
            (timeout..timeout + max_trial * pool_count as u32).contains(&elapsed),
            "{elapsed:?}"
        );
        return [0, 0, 0, 1];
    };

    let is_wasted = rig.record_wasted_seconds(YIELD_SECONDS).await;
    let count_wasted = |part_count: usize, part: usize| {
        let seconds = is_wasted.chunks(YIELD_SECONDS / part_count).nth(part).unwrap();
        seconds.iter().filter(|&&is_wasted| is_wasted).count()
    };
    let [first_half, second_half] = [0, 1].map(|part| count_wasted(2, part));
    let [first_limit, second_limit] = [0, 1].map(|half| {
        let defects = rig.pools.iter().filter_map(|pool| pool.lock_server().defect);
        defects.map(|defect| get_waste_limits(defect)[half]).sum::<usize>()
    });
    assert!(
        first_half <= first_limit && second_half <= second_limit,
        "seed {seed} wastes {first_half} s, then {second_half} s"
    );
    let errors = &rig.finish().await.pools[healthy_pool].errors;
    assert!(errors.is_empty(), "seed {seed} has errors at the healthy pool: {errors:?}");
    let [first, second, third] = [0, 1, 2].map(|part| count_wasted(3, part) as u64);
    [first, second, third, 0]
}

#[test]
fn random_faults_cause_no_invalid_share_lost_solution_or_stop() {
    let Some(totals) = run_seeds(simulate) else { return };
    let totals: Vec<_> = COVERAGE_LABELS.into_iter().zip(totals).collect();
    assert!(totals.iter().all(|&(_, count)| count >= 50), "{totals:?}");
}

#[test]
fn time_on_defective_pools_is_bounded_and_falls_or_the_run_gives_up() {
    let Some(totals) = run_seeds(simulate_defective_pools) else { return };
    let [first, second, third, give_up_count] = totals;
    assert!(first > second && second > third && third > 0 && give_up_count >= 50, "{totals:?}");
}

/// Runs `simulate` for each seed. Returns the sums of its results, unless `ADIT_SEEDS` is set.
fn run_seeds<const N: usize>(simulate: impl AsyncFn(u64) -> [u64; N] + Sync) -> Option<[u64; N]> {
    let requested_seeds = std::env::var("ADIT_SEEDS").ok().map(|seeds| {
        let (first, end) = seeds.split_once("..").expect("FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let seeds = Mutex::new(requested_seeds.clone().unwrap_or(SEEDS));
    let (totals, failed) = (Mutex::new([0; N]), Mutex::new(Vec::new()));
    let run = || {
        let next_seed =
            || seeds.lock().unwrap().next().filter(|_| failed.lock().unwrap().len() < 3);
        while let Some(seed) = next_seed() {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_time().start_paused(true).build().unwrap();
            match catch_unwind(std::panic::AssertUnwindSafe(|| runtime.block_on(simulate(seed)))) {
                Ok(counts) => {
                    totals.lock().unwrap().iter_mut().zip(counts).for_each(|(t, c)| *t += c)
                }
                Err(_) => failed.lock().unwrap().push(seed),
            }
        }
    };
    std::thread::scope(|scope| (0..THREAD_COUNT).for_each(|_| drop(scope.spawn(run))));
    assert_eq!(failed.into_inner().unwrap(), [0; 0], "these seeds fail");

    let totals = totals.into_inner().unwrap();
    println!("{totals:?}");
    requested_seeds.is_none().then_some(totals)
}
