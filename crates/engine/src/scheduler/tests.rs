use super::*;

const FAILBACK_DELAY: Duration = Duration::from_secs(60);
const SECOND: Duration = Duration::from_secs(1);

struct Fixture {
    scheduler: Scheduler,
    now: Instant,
    /// By pool index.
    algorithms: [u8; 3],
}

impl Fixture {
    fn new(strategy: Strategy, quotas: [u32; 3]) -> Self {
        let mut scheduler = Scheduler::new(strategy, FAILBACK_DELAY);
        quotas.into_iter().for_each(|quota| scheduler.add_pool(quota));
        Self { scheduler, now: Instant::now(), algorithms: [0; 3] }
    }

    /// Returns the active pool after `time`, and which pools need a connection.
    fn advance_time(&mut self, time: Duration) -> (Option<usize>, [bool; 3]) {
        self.now += time;
        self.scheduler.select_pool(self.now, |a, b| self.algorithms[a] == self.algorithms[b]);
        (
            self.scheduler.get_active_pool(),
            [0, 1, 2].map(|pool_index| self.scheduler.needs_connection(pool_index)),
        )
    }

    fn mark_up(&mut self, pool_index: usize) -> (Option<usize>, [bool; 3]) {
        self.scheduler.set_health(pool_index, PoolHealth::Up(self.now));
        self.advance_time(Duration::ZERO)
    }

    fn mark_down(&mut self, pool_index: usize) -> (Option<usize>, [bool; 3]) {
        self.scheduler.set_health(pool_index, PoolHealth::Down);
        self.advance_time(Duration::ZERO)
    }

    /// Returns each pool's active seconds, and the number of algorithm switches. Each switch takes
    /// `cost` seconds.
    fn simulate_seconds(&mut self, seconds: u32, cost: u32) -> ([u32; 3], u32) {
        let (mut times, mut switch_count, mut last) = ([0; 3], 0, None);
        for _ in 0..seconds {
            let pool_index = self.advance_time(SECOND).0.unwrap();
            times[pool_index] += 1;
            if last.replace(self.algorithms[pool_index]) != Some(self.algorithms[pool_index]) {
                switch_count += 1;
                self.scheduler.record_switch_cost(SECOND * cost);
            }
        }
        (times, switch_count)
    }
}

#[track_caller]
fn assert_near(times: [u32; 3], expected: [u32; 3], tolerance: u32) {
    assert!(
        times.iter().zip(expected).all(|(time, expected)| time.abs_diff(expected) <= tolerance),
        "{times:?}"
    );
}

#[test]
fn fallbacks_are_connected_one_at_a_time() {
    let mut fixture = Fixture::new(Strategy::Failover, [1; 3]);
    assert_eq!(fixture.advance_time(SECOND), (None, [true, false, false]));
    assert_eq!(fixture.mark_down(0), (None, [true, true, false]));
    assert_eq!(fixture.mark_down(1), (None, [true, true, true]));
    assert_eq!(fixture.mark_up(2), (Some(2), [true, true, true]));
}

#[test]
fn failback_waits_for_the_delay_unless_no_other_pool_works() {
    let mut fixture = Fixture::new(Strategy::Failover, [1; 3]);
    fixture.mark_down(0);
    fixture.mark_up(1);
    fixture.mark_up(0);
    assert_eq!(fixture.advance_time(FAILBACK_DELAY / 2), (Some(1), [true, true, false]));
    assert_eq!(fixture.advance_time(FAILBACK_DELAY / 2), (Some(0), [true, false, false]));

    assert_eq!(fixture.mark_down(0).0, Some(1));
    assert_eq!(fixture.mark_up(0).0, Some(1));
    assert_eq!(fixture.mark_down(1), (Some(0), [true, false, false]));
}

#[test]
fn round_robin_switches_only_on_failure() {
    let mut fixture = Fixture::new(Strategy::RoundRobin, [1; 3]);
    assert_eq!(fixture.mark_up(0), (Some(0), [true, false, false]));
    assert_eq!(fixture.mark_down(0), (None, [true, true, false]));
    assert_eq!(fixture.mark_up(1), (Some(1), [false, true, false]));
    fixture.mark_up(0);
    fixture.mark_up(2);
    assert_eq!(fixture.advance_time(FAILBACK_DELAY * 100).0, Some(1));
    assert_eq!(fixture.mark_down(1).0, Some(2));
    assert_eq!(fixture.mark_down(2).0, Some(0));
}

#[test]
fn rotation_waits_for_the_next_job_and_skips_a_down_pool() {
    let mut fixture = Fixture::new(Strategy::Rotate(FAILBACK_DELAY), [1; 3]);
    fixture.mark_up(0);
    assert_eq!(fixture.advance_time(FAILBACK_DELAY - SECOND), (Some(0), [true, false, false]));
    assert_eq!(fixture.advance_time(SECOND), (Some(0), [true, true, false]));
    assert_eq!(fixture.mark_down(1), (Some(0), [true, true, true]));
    assert_eq!(fixture.mark_up(2), (Some(2), [false, false, true]));
    assert_eq!(fixture.advance_time(FAILBACK_DELAY - SECOND).0, Some(2));
    assert_eq!(fixture.advance_time(SECOND).0, Some(0));
}

#[test]
fn quotas_divide_time_without_compensating_for_an_outage() {
    let mut fixture = Fixture::new(Strategy::Quota, [1, 2, 3]);
    assert_eq!(fixture.advance_time(SECOND), (None, [true; 3]));
    (0..3).for_each(|pool_index| _ = fixture.mark_up(pool_index));
    assert_near(fixture.simulate_seconds(600, 0).0, [100, 200, 300], 10);
    fixture.mark_down(2);
    fixture.mark_up(2);
    assert_near(fixture.simulate_seconds(59, 0).0, [20, 39, 0], 10);
    fixture.mark_down(2);
    fixture.simulate_seconds(3000, 0);
    fixture.mark_up(2);
    fixture.simulate_seconds(60, 0);
    assert_near(fixture.simulate_seconds(120, 0).0, [20, 40, 60], 10);
}

#[test]
fn quotas_across_algorithms_hold_without_thrashing() {
    for (cost, max_switch_count) in [(0, 600), (1, 600), (15, 80), (1000, 60)] {
        let mut fixture =
            Fixture { algorithms: [0, 1, 0], ..Fixture::new(Strategy::Quota, [1, 2, 3]) };
        (0..3).for_each(|pool_index| _ = fixture.mark_up(pool_index));
        let (times, switch_count) = fixture.simulate_seconds(36_000, cost);
        assert_near(times, [6000, 12_000, 18_000], 600);
        assert!(switch_count <= max_switch_count, "{switch_count} switches at {cost} s each");
    }
}

#[test]
fn pool_with_zero_quota_is_only_a_fallback() {
    let mut fixture = Fixture::new(Strategy::Quota, [0, 1, 1]);
    assert_eq!(fixture.mark_down(1), (None, [false, true, true]));
    assert_eq!(fixture.mark_down(2), (None, [true; 3]));
    assert_eq!(fixture.mark_up(0).0, Some(0));
    fixture.mark_up(2);
    assert_eq!(fixture.advance_time(FAILBACK_DELAY), (Some(2), [false, true, true]));
}

#[test]
fn prioritized_pool_skips_the_failback_delay() {
    for strategy in [Strategy::Failover, Strategy::RoundRobin, Strategy::Rotate(FAILBACK_DELAY)] {
        let mut fixture = Fixture::new(strategy, [1; 3]);
        fixture.mark_up(0);
        fixture.mark_down(2);
        fixture.mark_up(2);
        fixture.scheduler.prioritize_pool(2);
        assert_eq!(fixture.advance_time(SECOND), (Some(2), [false, false, true]));
        fixture.scheduler.set_enabled(2, false);
        assert_eq!(fixture.advance_time(SECOND), (Some(0), [true, false, false]));
    }
}
