//! The watchdog's view of one attempt: heartbeats, hang detection and invalid solutions.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use super::launch_timer::LaunchTimer;
use super::thread_heartbeats::{ThreadHeartbeats, ThreadState};
use crate::settings::Watchdog;
use crate::stats::DeviceState;

/// A device discards its work if each thread has claimed this many batches since the last report.
/// A command queue holds at most three.
const MAX_UNREPORTED_BATCHES: usize = 8;
/// A device fails when this many of its last 32 solutions were invalid.
const MAX_RECENT_INVALID_SOLUTIONS: u32 = 8;

/// Why a thread blocks in the dispatcher.
#[derive(Clone, Copy)]
pub(super) enum WaitReason {
    NoWork,
    UnsupportedWork,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Creating a worker, or between two workers.
    CreatingWorker,
    /// The worker builds a dataset or a kernel.
    Building,
    Hashing,
    DroppingWorker,
    Exited,
}

pub(super) struct HealthMonitor {
    phase: Phase,
    /// The timer of all threads together.
    timer: LaunchTimer,
    pub threads: ThreadHeartbeats,
    /// By pool index: the batches claimed since the last report, or since the last dataset build.
    unreported_batch_counts: BTreeMap<usize, usize>,
    hashing_time: Option<Duration>,
    /// The number of blocked threads, indexed by [`WaitReason`].
    waiter_counts: [usize; 2],
    /// One bit per verified solution, set if it was invalid. Bit 0 is the newest.
    recent_invalid_bits: u32,
    failure: Option<String>,
    is_abandoned: bool,
}

impl HealthMonitor {
    pub fn new(now: Instant) -> Self {
        Self {
            phase: Phase::CreatingWorker,
            timer: LaunchTimer::new(now),
            threads: ThreadHeartbeats::default(),
            unreported_batch_counts: BTreeMap::new(),
            hashing_time: None,
            waiter_counts: [0; 2],
            recent_invalid_bits: 0,
            failure: None,
            is_abandoned: false,
        }
    }

    pub fn begin_worker_creation(&mut self, now: Instant) {
        self.enter_phase(Phase::CreatingWorker, now);
    }

    pub fn begin_hashing(&mut self, now: Instant) {
        self.timer = LaunchTimer::new(now);
        self.enter_phase(Phase::Hashing, now);
    }

    pub fn record_build_heartbeat(&mut self, now: Instant) {
        self.enter_phase(Phase::Building, now);
        self.unreported_batch_counts.clear();
        self.threads.set_state(ThreadState::Building);
        self.threads.restart_all_timers(now);
    }

    /// Records progress of the kernel compiler. It counts only while a worker is being created.
    pub fn record_build_progress(&mut self, now: Instant) {
        if self.phase == Phase::CreatingWorker {
            self.timer.restart(now);
        }
    }

    pub fn begin_worker_drop(&mut self, now: Instant) {
        self.timer = LaunchTimer::new(now);
        self.enter_phase(Phase::DroppingWorker, now);
    }

    pub fn record_exit(&mut self) {
        self.phase = Phase::Exited;
    }

    pub fn record_heartbeat(&mut self, now: Instant) {
        self.timer.last_heartbeat = now;
        if let Some(timer) = self.threads.get_timer() {
            timer.last_heartbeat = now;
        }
    }

    pub fn record_batch_claim(&mut self, pool_index: usize) {
        *self.unreported_batch_counts.entry(pool_index).or_default() += 1;
    }

    pub fn reset_unreported_batches(&mut self, pool_index: usize) {
        self.unreported_batch_counts.remove(&pool_index);
    }

    /// Whether it keeps claiming batches without completing one, as when jobs expire too fast.
    pub fn is_discarding_batches(&self, pool_index: usize) -> bool {
        let thread_count = self.threads.count_all_threads().max(1);
        let batch_count = self.unreported_batch_counts.get(&pool_index);
        matches!(self.phase, Phase::Hashing | Phase::Building)
            && batch_count.is_some_and(|&count| count >= MAX_UNREPORTED_BATCHES * thread_count)
    }

    pub fn record_report(&mut self, now: Instant) {
        *self.hashing_time.get_or_insert_default() += self.timer.record_launch(now);
        self.enter_phase(Phase::Hashing, now);
        self.threads.set_state(ThreadState::Hashing);
        if let Some(timer) = self.threads.get_timer() {
            timer.record_launch(now);
        }
    }

    pub fn begin_wait(&mut self, reason: WaitReason) {
        self.waiter_counts[reason as usize] += 1;
        self.threads.set_state(ThreadState::Waiting);
    }

    pub fn end_wait(&mut self, reason: WaitReason, now: Instant) {
        self.waiter_counts[reason as usize] -= 1;
        self.timer.restart(now);
        self.threads.set_state(ThreadState::Hashing);
        if let Some(timer) = self.threads.get_timer() {
            timer.restart(now);
        }
    }

    pub fn reset_hang_timer(&mut self, now: Instant) {
        self.timer.restart(now);
        self.threads.restart_all_timers(now);
    }

    /// Records the result of a verification.
    pub fn record_solution(&mut self, is_valid: bool) {
        self.recent_invalid_bits = self.recent_invalid_bits << 1 | u32::from(!is_valid);
        if self.recent_invalid_bits.count_ones() >= MAX_RECENT_INVALID_SOLUTIONS {
            let limit = MAX_RECENT_INVALID_SOLUTIONS;
            self.record_failure(format!(
                "{limit} of the last 32 solutions are invalid; check the driver and clocks"
            ));
        }
    }

    /// Only the first reason is kept.
    pub fn record_failure(&mut self, reason: String) {
        self.failure.get_or_insert(reason);
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Returns the reason if the attempt has failed. A hung attempt is also abandoned.
    pub fn detect_failure(&mut self, now: Instant, watchdog: &Watchdog) -> Option<String> {
        let device_timeout = self.compute_hang_timeout(watchdog);
        let expired = (device_timeout.map(|timeout| (self.timer.last_heartbeat, timeout)))
            .into_iter()
            .chain(self.threads.list_all_timeouts(watchdog))
            .map(|(last_heartbeat, timeout)| (now - last_heartbeat, timeout))
            .find(|(elapsed, timeout)| elapsed > timeout);
        if let Some((elapsed, timeout)) = expired {
            let (elapsed, timeout) = (elapsed.as_secs(), timeout.as_secs());
            self.record_failure(format!(
                "watchdog timeout: no heartbeat for {elapsed} s (limit {timeout} s)"
            ));
            self.abandon();
        }
        self.failure.clone()
    }

    /// From now on the thread is not waited for, and its reports are ignored.
    pub fn abandon(&mut self) {
        self.is_abandoned = true;
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned
    }

    /// Whether the thread has exited or is abandoned.
    pub fn is_finished(&self) -> bool {
        self.is_abandoned || self.phase == Phase::Exited
    }

    pub fn is_hashing(&self) -> bool {
        !self.is_abandoned && self.phase == Phase::Hashing
    }

    /// Whether the device is hashing and its next report is not overdue.
    pub fn is_report_expected(&self, now: Instant) -> bool {
        self.get_state() == DeviceState::Mining && !self.timer.is_overdue(now)
    }

    pub fn has_reported(&self) -> bool {
        self.hashing_time.is_some()
    }

    /// Whether it has hashed for `Watchdog::recovery_time` and its last 32 solutions were valid.
    pub fn has_recovered(&self, watchdog: &Watchdog) -> bool {
        self.recent_invalid_bits == 0 && self.hashing_time >= Some(watchdog.recovery_time)
    }

    pub fn get_state(&self) -> DeviceState {
        match (self.waiter_counts, self.phase) {
            ([_, (1..)], _) => DeviceState::WorkUnsupported,
            ([(1..), _], _) => DeviceState::Idle,
            (_, Phase::Hashing) => DeviceState::Mining,
            _ => DeviceState::Preparing,
        }
    }

    fn enter_phase(&mut self, phase: Phase, now: Instant) {
        self.phase = phase;
        self.timer.restart(now);
    }

    fn compute_hang_timeout(&self, watchdog: &Watchdog) -> Option<Duration> {
        match self.phase {
            _ if self.waiter_counts != [0; 2] => None,
            Phase::Exited => None,
            Phase::CreatingWorker | Phase::Building => Some(watchdog.build_timeout),
            Phase::Hashing | Phase::DroppingWorker => {
                Some(self.timer.compute_hang_timeout(watchdog))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the first whole number of seconds without a heartbeat that counts as a hang, after
    /// `record_history`.
    fn measure_hang_timeout(
        record_history: impl Fn(&mut HealthMonitor, &dyn Fn(u64) -> Instant),
    ) -> Option<u64> {
        let start = Instant::now();
        let mut monitor = HealthMonitor::new(start);
        record_history(&mut monitor, &|seconds| start + Duration::from_secs(seconds));
        let last = monitor.timer.last_heartbeat;
        (0..9999).find(|&seconds| {
            monitor
                .detect_failure(last + Duration::from_secs(seconds), &Watchdog::default())
                .is_some()
        })
    }

    /// Returns the second at which the device fails while one thread calls `signal` every second,
    /// and another has stopped after one launch of 1 s and then `last_call`.
    fn measure_thread_timeout(
        signal: fn(&mut HealthMonitor, Instant),
        last_call: fn(&mut HealthMonitor, Instant),
    ) -> Option<u64> {
        let start = Instant::now();
        let get_time = |seconds| start + Duration::from_secs(seconds);
        let mut monitor = HealthMonitor::new(start);
        monitor.begin_hashing(start);
        monitor.threads.register_thread(start);
        let run_other_thread = || {
            monitor.threads.register_thread(start);
            monitor.record_report(get_time(1));
            last_call(&mut monitor, get_time(1));
        };
        std::thread::scope(|scope| drop(scope.spawn(run_other_thread)));
        (1..9999).find(|&seconds| {
            signal(&mut monitor, get_time(seconds));
            monitor.detect_failure(get_time(seconds), &Watchdog::default()).is_some()
        })
    }

    #[test]
    fn each_thread_has_its_own_hang_timeout() {
        assert_eq!(
            measure_thread_timeout(HealthMonitor::record_report, HealthMonitor::record_heartbeat),
            Some(62)
        );
        assert_eq!(
            measure_thread_timeout(
                HealthMonitor::record_report,
                HealthMonitor::record_build_heartbeat
            ),
            Some(302)
        );
        let wait_for_work = |monitor: &mut HealthMonitor, now| {
            monitor.end_wait(WaitReason::NoWork, now);
            monitor.begin_wait(WaitReason::NoWork);
        };
        let leave_waiting =
            |monitor: &mut HealthMonitor, _| monitor.waiter_counts[WaitReason::NoWork as usize] = 1;
        assert_eq!(measure_thread_timeout(wait_for_work, leave_waiting), Some(62));
    }

    #[test]
    fn thread_that_waits_has_ended_or_is_blocked_by_a_build_is_not_hung() {
        let end_thread = |monitor: &mut HealthMonitor, _| monitor.threads.unregister_thread();
        assert_eq!(measure_thread_timeout(HealthMonitor::record_report, end_thread), None);
        assert_eq!(
            measure_thread_timeout(HealthMonitor::record_report, |p, _| p
                .begin_wait(WaitReason::NoWork)),
            None
        );
        assert_eq!(
            measure_thread_timeout(
                HealthMonitor::record_build_heartbeat,
                HealthMonitor::record_heartbeat
            ),
            None
        );
    }

    #[test]
    fn hang_timeout_depends_on_launch_duration_and_phase() {
        let measure_after_launches = |seconds: u64, last_call: fn(&mut HealthMonitor, Instant)| {
            measure_hang_timeout(|monitor, get_time| {
                monitor.begin_hashing(get_time(100));
                (1..5).for_each(|launch| monitor.record_report(get_time(100 + launch * seconds)));
                last_call(monitor, get_time(5000));
            })
        };
        assert_eq!(measure_hang_timeout(|_, _| {}), Some(301));
        assert_eq!(
            measure_hang_timeout(|monitor, get_time| monitor.begin_hashing(get_time(9))),
            Some(301)
        );
        assert_eq!(measure_after_launches(1, HealthMonitor::record_heartbeat), Some(61));
        assert_eq!(measure_after_launches(40, HealthMonitor::record_heartbeat), Some(401));
        assert_eq!(measure_after_launches(1, HealthMonitor::record_build_heartbeat), Some(301));
        assert_eq!(
            measure_after_launches(1, |monitor, _| monitor.begin_wait(WaitReason::NoWork)),
            None
        );
        let resume_after_wait = |monitor: &mut HealthMonitor, now| {
            monitor.begin_wait(WaitReason::UnsupportedWork);
            monitor.end_wait(WaitReason::UnsupportedWork, now);
            monitor.record_report(now);
        };
        assert_eq!(measure_after_launches(1, resume_after_wait), Some(61));
    }
}
