//! Runs the threads of one worker on one work source.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use adit_core::{Batch, Work};

use crate::error::DeviceError;
use crate::worker::{BatchAllocation, WorkSource};

/// Runs `mine` on a thread for each of `workers`. The first error or panic stops them all.
pub(crate) fn run_threads<W: Send>(
    workers: &mut [W],
    work_source: &dyn WorkSource,
    mine: impl Fn(&mut W, &dyn WorkSource) -> Result<(), DeviceError> + Sync,
) -> Result<(), DeviceError> {
    let work_source = FailFastWorkSource {
        work_source,
        failure: OnceLock::new(),
        has_panicked: AtomicBool::new(false),
    };
    thread::scope(|scope| {
        for worker in workers {
            let work = || {
                work_source.register_thread();
                let outcome = catch_unwind(AssertUnwindSafe(|| mine(worker, &work_source)));
                work_source.unregister_thread();
                match outcome {
                    Ok(result) => result.unwrap_or_else(|error| work_source.record_failure(error)),
                    Err(payload) => {
                        work_source.has_panicked.store(true, Ordering::Relaxed);
                        resume_unwind(payload)
                    }
                }
            };
            if let Err(error) = thread::Builder::new().spawn_scoped(scope, work) {
                return work_source.record_failure(DeviceError::Thread(error));
            }
        }
    });
    work_source.failure.into_inner().map_or(Ok(()), Err)
}

struct FailFastWorkSource<'a> {
    work_source: &'a dyn WorkSource,
    failure: OnceLock<DeviceError>,
    has_panicked: AtomicBool,
}

impl FailFastWorkSource<'_> {
    fn record_failure(&self, error: DeviceError) {
        self.failure.get_or_init(|| error);
    }

    fn has_failed(&self) -> bool {
        self.failure.get().is_some() || self.has_panicked.load(Ordering::Relaxed)
    }
}

impl WorkSource for FailFastWorkSource<'_> {
    fn allocate_batch(&self, requested_nonce_count: u32, should_block: bool) -> BatchAllocation {
        if self.has_failed() {
            BatchAllocation::Stop
        } else {
            self.work_source.allocate_batch(requested_nonce_count, should_block)
        }
    }

    fn report_batch(&self, batch: &Batch, solutions: &[u32]) {
        self.work_source.report_batch(batch, solutions);
    }

    fn is_stale(&self, work: &Work) -> bool {
        self.has_failed() || self.work_source.is_stale(work)
    }

    fn send_heartbeat(&self) {
        self.work_source.send_heartbeat();
    }

    fn register_thread(&self) {
        self.work_source.register_thread();
    }

    fn unregister_thread(&self) {
        self.work_source.unregister_thread();
    }

    fn wait_for_supported_work(&self, work: &Work) {
        self.work_source.wait_for_supported_work(work);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Mutex;
    use std::thread::ThreadId;

    use super::*;

    /// Logs each registration as `true` and each deregistration as `false`, by thread.
    #[derive(Default)]
    struct RegistrationLog(Mutex<HashMap<ThreadId, Vec<bool>>>);

    impl RegistrationLog {
        fn log_event(&self, is_registered: bool) {
            self.0.lock().unwrap().entry(thread::current().id()).or_default().push(is_registered);
        }
    }

    impl WorkSource for RegistrationLog {
        fn allocate_batch(
            &self,
            _requested_nonce_count: u32,
            _should_block: bool,
        ) -> BatchAllocation {
            BatchAllocation::Idle
        }

        fn report_batch(&self, _batch: &Batch, _solutions: &[u32]) {}

        fn register_thread(&self) {
            self.log_event(true);
        }

        fn unregister_thread(&self) {
            self.log_event(false);
        }
    }

    #[test]
    fn one_panicking_worker_stops_the_others_and_all_are_unregistered() {
        let registration_log = RegistrationLog::default();
        let outcome = catch_unwind(|| {
            run_threads(&mut [false, true, false], &registration_log, |panics, work_source| {
                assert!(!*panics);
                while !matches!(work_source.allocate_batch(1, false), BatchAllocation::Stop) {
                    thread::yield_now();
                }
                Ok(())
            })
        });
        assert!(outcome.is_err());
        let events: Vec<_> = registration_log.0.into_inner().unwrap().into_values().collect();
        assert_eq!(events, [[true, false]; 3]);
    }

    #[test]
    fn one_failing_worker_stops_the_others() {
        let result = run_threads(
            &mut [false, true, false],
            &RegistrationLog::default(),
            |fails, work_source| {
                if *fails {
                    return Err(DeviceError::WrongAnswer("broken".into()));
                }
                while !matches!(work_source.allocate_batch(1, false), BatchAllocation::Stop) {
                    thread::yield_now();
                }
                Ok(())
            },
        );
        assert!(matches!(result, Err(DeviceError::WrongAnswer(_))));
    }
}
