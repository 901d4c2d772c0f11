//! Measures the hashrate of the mining loop on random headers, and verifies its solutions.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use adit_core::{Algorithm, Batch, Context, Target, Work};

use crate::error::DeviceError;
use crate::nonce_search::ReferenceHasher;
use crate::worker::{BatchAllocation, KernelProfile, WorkSource, Worker};

/// Long enough for batch sizes to converge and clocks to rise.
const WARM_UP_DURATION: Duration = Duration::from_millis(300);
/// The target time for verifying solutions, as a fraction of the run's duration.
const VERIFICATION_TIME_FRACTION: f64 = 0.25;
/// The number of headers in a run. A header may select the stage order, and so the hashrate.
const HEADER_COUNT: u32 = 200;
/// How long each height's program is mined: enough to build the next in the background.
const PROGRAM_DURATION: Duration = Duration::from_secs(2);
/// How long a job is mined if a new one takes milliseconds to prepare, as at a busy pool.
const JOB_DURATION: Duration = Duration::from_secs(10);
/// How many invalid solutions an approximate worker may report in a run. Among 10,000 solutions it
/// exceeds this in fewer than one run in ten million.
const MAX_APPROXIMATION_ERRORS: usize = 4;
const NONCE_SPACE_SIZE: u64 = 1 << 32;

/// The result of a run whose solutions passed verification.
#[derive(Clone, Debug)]
pub struct BenchmarkResult {
    /// The hashrate, in the unit that pools count.
    pub hashes_per_second: f64,
    /// The number of solutions that the CPU verified.
    pub solution_count: usize,
    /// The number of solutions that the target predicts.
    pub expected_solution_count: f64,
    /// Each kernel's profile, if profiling is enabled.
    pub kernel_profiles: Vec<KernelProfile>,
}

/// Warms `worker` up, then runs it for `duration`, and at least until each thread has completed two
/// batches.
pub fn run_benchmark(
    worker: &mut dyn Worker,
    algorithm: Algorithm,
    context: &Context,
    duration: Duration,
) -> Result<BenchmarkResult, DeviceError> {
    let header = create_random_header(algorithm);
    let work = |threshold| create_work(algorithm, &header, context, threshold);
    let warm_up =
        BenchmarkRun::execute(worker, algorithm, work(0), WARM_UP_DURATION.min(duration))?;
    worker.take_kernel_profiles();
    let mut reference = ReferenceHasher::new(algorithm, context)?;
    let threshold = choose_threshold(&mut reference, &warm_up, duration)?;
    let run = BenchmarkRun::execute(worker, algorithm, work(threshold), duration)?;

    let mut seen_solutions = HashSet::new();
    let max_error_count = if worker.is_approximate() { MAX_APPROXIMATION_ERRORS } else { 0 };
    let mut error_count = 0;
    for (batch, nonce) in &run.solutions {
        reference.set_context(&batch.work.context);
        let top_word = reference.compute_top_word(&batch.work.header, *nonce)?;
        let is_in_batch = nonce.wrapping_sub(batch.first) < batch.count;
        error_count += usize::from(top_word > threshold);
        if error_count > max_error_count
            || !is_in_batch
            || !seen_solutions.insert((batch.work.id, nonce))
        {
            return Err(DeviceError::WrongAnswer(format!(
                "nonce {nonce:08x} is an invalid solution"
            )));
        }
    }
    let solution_count = run.solutions.len();
    let expected_count =
        run.hash_count as f64 * (f64::from(threshold) + 1.0) / NONCE_SPACE_SIZE as f64;
    // Five standard deviations, plus 3 for the long tail of small counts.
    if (solution_count as f64 - expected_count).abs() > 5.0 * expected_count.sqrt() + 3.0 {
        let message =
            format!("{solution_count} solutions where the target predicts {expected_count:.0}");
        return Err(DeviceError::WrongAnswer(message));
    }
    Ok(BenchmarkResult {
        hashes_per_second: run.compute_hashrate()
            * algorithm.solver().get_hashes_per_nonce() as f64,
        solution_count,
        expected_solution_count: expected_count,
        kernel_profiles: worker.take_kernel_profiles(),
    })
}

/// Returns the hashrate of `worker` over `duration`, which starts after the first batch. No solution
/// is verified.
pub(crate) fn measure_hashrate(
    worker: &mut dyn Worker,
    algorithm: Algorithm,
    context: &Context,
    duration: Duration,
) -> Result<f64, DeviceError> {
    let work = create_work(algorithm, &create_random_header(algorithm), context, 0);
    Ok(BenchmarkRun::execute(worker, algorithm, work, duration)?.compute_hashrate())
}

fn create_random_header(algorithm: Algorithm) -> Vec<u8> {
    (0..algorithm.info().header.typical_bytes).map(|_| fastrand::u8(..)).collect()
}

/// Returns the first work of a run, with the job prefix of `header`.
fn create_work(
    algorithm: Algorithm,
    header: &[u8],
    context: &Context,
    threshold: u32,
) -> Arc<Work> {
    let (header, target) = (header.to_vec(), Target::from_threshold(threshold));
    let work = Work { id: 0, header, context: context.clone(), target };
    with_random_header(&work, algorithm.solver().get_job_prefix_bytes())
}

/// Returns a threshold that yields enough solutions to reveal skipped nonces, and few enough to
/// verify quickly and not to lower the hashrate.
fn choose_threshold(
    reference: &mut ReferenceHasher,
    warm_up: &BenchmarkRun,
    duration: Duration,
) -> Result<u32, DeviceError> {
    // The first hash may have to compute a light cache, so it is not timed.
    reference.compute_top_word(&warm_up.work.header, 1)?;
    let start = Instant::now();
    reference.compute_top_word(&warm_up.work.header, 0)?;
    let checks_per_second = VERIFICATION_TIME_FRACTION / start.elapsed().as_secs_f64();
    // A run takes a few batches, however short `duration` is.
    let seconds = duration.as_secs_f64().max(0.1);
    let solution_count = (checks_per_second.min(2000.0) * seconds).clamp(50.0, 10_000.0);
    // Where launches take seconds, the run hashes at least as many nonces as the warm-up.
    let hash_count = (warm_up.compute_hashrate() * seconds).max(warm_up.hash_count as f64);
    Ok(((solution_count / hash_count).min(0.25) * NONCE_SPACE_SIZE as f64) as u32)
}

/// The state of one call of `Worker::mine`.
struct BenchmarkRun {
    algorithm: Algorithm,
    duration: Duration,
    /// The block height of the first work.
    height: u64,
    /// Whether the worker declined the work, because its dataset does not fit.
    is_unsupported: bool,
    work: Arc<Work>,
    /// The creation time of `work`, relative to `start`.
    work_creation_time: Duration,
    next_nonce: u64,
    /// Set by the first report.
    start: Option<Instant>,
    is_finished: bool,
    thread_timings: HashMap<ThreadId, ThreadTiming>,
    hash_count: u64,
    solutions: Vec<(Batch, u32)>,
}

/// The hashes of one thread between the ends of its first and its latest batch. Timing each thread
/// between its own batch ends means that no partial batch has to be estimated.
#[derive(Default)]
struct ThreadTiming {
    first_end: Option<Instant>,
    seconds: f64,
    hash_count: u64,
}

impl BenchmarkRun {
    fn new(algorithm: Algorithm, work: Arc<Work>, duration: Duration) -> Self {
        Self {
            algorithm,
            duration,
            height: work.context.height,
            is_unsupported: false,
            work,
            work_creation_time: Duration::ZERO,
            next_nonce: 0,
            start: None,
            is_finished: false,
            thread_timings: HashMap::new(),
            hash_count: 0,
            solutions: Vec::new(),
        }
    }

    fn execute(
        worker: &mut dyn Worker,
        algorithm: Algorithm,
        work: Arc<Work>,
        duration: Duration,
    ) -> Result<Self, DeviceError> {
        let run = SharedRun(Mutex::new(Self::new(algorithm, work, duration)));
        worker.mine(&run)?;
        let run = run.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        match run.is_unsupported {
            true => Err(DeviceError::DatasetTooLarge { bytes: run.work.context.dataset_bytes() }),
            false => Ok(run),
        }
    }

    /// Switches to a new header, and periodically to a new program, as a pool would.
    fn renew_work(&mut self) {
        let elapsed = self.start.map(|start| start.elapsed()).unwrap_or_default();
        let job_prefix_bytes = self.algorithm.solver().get_job_prefix_bytes();
        let is_expired = match job_prefix_bytes {
            0 => elapsed > self.work_creation_time + self.duration / HEADER_COUNT,
            _ => get_job_index(elapsed) > get_job_index(self.work_creation_time),
        };
        if self.next_nonce == NONCE_SPACE_SIZE || is_expired {
            let period_index = elapsed.div_duration_f64(PROGRAM_DURATION) as u64;
            let height = self.height
                + period_index * self.algorithm.solver().get_program_period().unwrap_or(0);
            let context = Context { height, ..self.work.context.clone() };
            let kept_bytes = if is_expired { 0 } else { job_prefix_bytes };
            self.work =
                with_random_header(&Work { context, ..Work::clone(&self.work) }, kept_bytes);
            (self.next_nonce, self.work_creation_time) = (0, elapsed);
        }
    }

    /// Returns the nonces per second.
    fn compute_hashrate(&self) -> f64 {
        let timed = self.thread_timings.values().filter(|timing| timing.seconds > 0.0);
        timed.map(|timing| timing.hash_count as f64 / timing.seconds).sum()
    }
}

fn get_job_index(elapsed: Duration) -> u64 {
    elapsed.div_duration_f64(JOB_DURATION) as u64
}

/// Returns a copy of `work` with the next ID, whose header is random after `kept_bytes`.
fn with_random_header(work: &Work, kept_bytes: usize) -> Arc<Work> {
    let mut header = work.header.clone();
    fastrand::fill(&mut header[kept_bytes..]);
    Arc::new(Work { id: work.id + 1, header, ..work.clone() })
}

struct SharedRun(Mutex<BenchmarkRun>);

impl SharedRun {
    fn lock(&self) -> MutexGuard<'_, BenchmarkRun> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl WorkSource for SharedRun {
    fn allocate_batch(&self, requested_nonce_count: u32, _should_block: bool) -> BatchAllocation {
        let mut run = self.lock();
        if run.is_finished {
            return BatchAllocation::Stop;
        }
        run.thread_timings.entry(thread::current().id()).or_default();
        run.renew_work();
        let (first, count) = (
            run.next_nonce,
            u64::from(requested_nonce_count).min(NONCE_SPACE_SIZE - run.next_nonce),
        );
        run.next_nonce += count;
        BatchAllocation::Batch(Batch {
            work: run.work.clone(),
            first: first as u32,
            count: count as u32,
        })
    }

    fn report_batch(&self, batch: &Batch, solutions: &[u32]) {
        let now = Instant::now();
        let mut run = self.lock();
        run.hash_count += u64::from(batch.count);
        run.solutions.extend(solutions.iter().map(|&nonce| (batch.clone(), nonce)));
        // The final batches have the device to themselves, which would inflate their threads'
        // hashrate.
        if run.is_finished {
            return;
        }
        let timing = run.thread_timings.entry(thread::current().id()).or_default();
        if let Some(first_end) = timing.first_end {
            timing.seconds = (now - first_end).as_secs_f64();
            timing.hash_count += u64::from(batch.count);
        }
        timing.first_end.get_or_insert(now);
        let elapsed = now - *run.start.get_or_insert(now);
        run.is_finished = elapsed >= run.duration
            && run.thread_timings.values().all(|timing| timing.seconds > 0.0);
    }

    fn is_stale(&self, _work: &Work) -> bool {
        self.lock().is_finished
    }

    fn wait_for_supported_work(&self, _work: &Work) {
        let mut run = self.lock();
        (run.is_unsupported, run.is_finished) = (true, true);
    }
}

#[cfg(test)]
mod tests {
    use adit_core::{CpuHasher, Level};

    use super::*;

    /// Hashes correctly, then lets a function modify the solutions.
    struct TamperingWorker(Box<dyn CpuHasher>, fn(&Batch, &mut Vec<u32>));

    impl Worker for TamperingWorker {
        fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
            while let BatchAllocation::Batch(batch) = work_source.allocate_batch(256, true) {
                let Batch { work, first, count } = &batch;
                let mut solutions = Vec::new();
                self.0.search_nonces(
                    &work.header,
                    *first,
                    *count,
                    work.target.threshold(),
                    &mut solutions,
                )?;
                self.1(&batch, &mut solutions);
                work_source.report_batch(&batch, &solutions);
            }
            Ok(())
        }
    }

    fn run_with_tampering(
        tamper: fn(&Batch, &mut Vec<u32>),
    ) -> Result<BenchmarkResult, DeviceError> {
        let algorithm = registry::find_algorithm("sha256d").unwrap();
        let mut worker = TamperingWorker(
            algorithm.solver().create_cpu_hasher(Level::detect_best(), 0).unwrap(),
            tamper,
        );
        run_benchmark(&mut worker, algorithm, &Context::default(), Duration::from_millis(500))
    }

    #[test]
    fn benchmark_reports_hashrate_for_valid_solutions() {
        let result = run_with_tampering(|_, _| {}).unwrap();
        assert!(result.hashes_per_second > 0.0 && result.solution_count > 0, "{result:?}");
    }

    /// Reports the given number of invalid solutions in each run.
    struct ApproximateWorker(TamperingWorker, usize);

    impl Worker for ApproximateWorker {
        fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
            if let BatchAllocation::Batch(batch) = work_source.allocate_batch(256, true) {
                let (header, threshold) = (&batch.work.header, batch.work.target.threshold());
                let mut valid_nonces = Vec::new();
                self.0.0.search_nonces(
                    header,
                    batch.first,
                    batch.count,
                    threshold,
                    &mut valid_nonces,
                )?;
                let nonces = (batch.first..).filter(|nonce| !valid_nonces.contains(nonce));
                work_source.report_batch(&batch, &nonces.take(self.1).collect::<Vec<_>>());
            }
            self.0.mine(work_source)
        }

        fn is_approximate(&self) -> bool {
            true
        }
    }

    #[test]
    fn approximate_worker_may_report_a_few_invalid_solutions() {
        let algorithm = registry::find_algorithm("sha256d").unwrap();
        let run_with_errors = |error_count| {
            let hasher = algorithm.solver().create_cpu_hasher(Level::detect_best(), 0).unwrap();
            let mut worker = ApproximateWorker(TamperingWorker(hasher, |_, _| {}), error_count);
            run_benchmark(&mut worker, algorithm, &Context::default(), Duration::from_millis(200))
        };
        run_with_errors(MAX_APPROXIMATION_ERRORS).unwrap();
        let error = run_with_errors(MAX_APPROXIMATION_ERRORS + 1).unwrap_err();
        assert!(error.to_string().contains("invalid solution"), "{error}");
    }

    #[test]
    fn costly_job_outlasts_the_nonce_space_and_expires_after_its_duration() {
        let (context, target) = (Context::default(), Target::from_threshold(0));
        let work = Arc::new(Work { id: 0, header: vec![0; 136], context, target });
        let algorithm = registry::find_algorithm("pearlhash").unwrap();
        let renew_header = |elapsed, next_nonce| {
            let mut run = BenchmarkRun::new(algorithm, work.clone(), Duration::from_secs(3));
            (run.start, run.next_nonce) = (Some(Instant::now() - elapsed), next_nonce);
            run.renew_work();
            [0..76, 76..136].map(|range| run.work.header[range.clone()] != work.header[range])
        };
        assert_eq!(renew_header(Duration::from_secs(1), 1), [false, false]);
        assert_eq!(renew_header(Duration::from_secs(1), NONCE_SPACE_SIZE), [false, true]);
        assert_eq!(renew_header(JOB_DURATION, 1), [true, true]);
    }

    #[test]
    fn missing_invalid_or_duplicate_solutions_fail_the_benchmark() {
        let message = |tamper| run_with_tampering(tamper).unwrap_err().to_string();
        assert!(message(|_, solutions| solutions.clear()).contains("0 solutions where"));
        assert!(
            message(|batch, solutions| solutions.push(batch.first)).contains("invalid solution")
        );
        assert!(
            message(|_, solutions| solutions.extend(solutions.clone()))
                .contains("invalid solution")
        );
    }
}
