//! Runs a chain on a CPU: a batch of lanes passes through each stage in turn.

use adit_core::{AlgorithmError, Context, CpuHasher, Level, Solution, allocate_pages};
use lanes::{BATCH_LANES, Batch, CpuScratch, Row};
use memmap2::MmapMut;
use stages::{MAX_WORDS, RoutineCompiler, StageInfo};

use crate::Chain;
use crate::step::{BoundStage, ChainStep, CpuVariant};
use crate::variant_selector::VariantSelector;

/// The row after the longest digest holds each lane's nonce, since branches reorder lanes.
const NONCE_ROW: usize = MAX_WORDS;
/// The maximum number of lanes in a word.
const MAX_WORD_LANES: usize = 64;

type Rows = Box<[Row]>;

/// One thread's state for a chain.
pub(crate) struct ChainHasher {
    chain: &'static Chain,
    level: Level,
    context: Context,
    /// For each step, the runner of each arm.
    runners: Vec<Vec<StageRunner>>,
    rows: Rows,
    /// For a branch: the lanes of one arm, and the digests of the arms so far.
    branch_rows: [Rows; 2],
    scratch: MmapMut,
}

/// One thread's state for a stage.
struct StageRunner {
    variants: VariantSelector,
    compiler: Option<Box<dyn RoutineCompiler>>,
}

/// What all batches of one header share.
struct PreparedHeader {
    /// The first stage's input, with zeros after it for a last partial word.
    words: Vec<u32>,
    step_order: Vec<usize>,
}

impl Chain {
    /// Lists the variants of a stage that may be the fastest, the widest first. An interleaved stage
    /// keeps the lane counts that fit `cache_bytes`, and runs one lane only where two do not fit.
    fn select_variants(
        &self,
        stage: &dyn BoundStage,
        level: Level,
        cache_bytes: usize,
    ) -> Vec<CpuVariant> {
        let mut variants = stage.list_cpu_variants(level);
        let lane_bytes = stage.get_scratch_bytes();
        if self.is_cache_bound && lane_bytes > 0 && variants.len() > 1 {
            let max_lane_count = (cache_bytes / lane_bytes).max(1);
            let lane_counts = max_lane_count.min(2)..=max_lane_count;
            variants.retain(|variant| lane_counts.contains(&variant.lane_count));
            variants.dedup_by_key(|variant| variant.lane_count);
        } else {
            variants.truncate(1);
        }
        variants
    }

    /// Returns the scratch size of one hasher: the largest that any stage needs.
    pub(crate) fn compute_scratch_bytes(&self, level: Level, cache_bytes: usize) -> usize {
        let compute_stage_bytes = |stage: &dyn BoundStage| match stage.get_scratch_bytes() {
            0 => 0,
            bytes => {
                CpuScratch::lane_stride(bytes)
                    * self.select_variants(stage, level, cache_bytes)[0].lane_count
            }
        };
        self.iter_stages().map(compute_stage_bytes).max().unwrap_or_default()
    }
}

impl ChainHasher {
    pub fn new(
        chain: &'static Chain,
        level: Level,
        cache_bytes: usize,
    ) -> Result<Self, AlgorithmError> {
        let scratch = allocate_pages(chain.compute_scratch_bytes(level, cache_bytes))?;
        let create_runner = |stage: &dyn BoundStage| StageRunner {
            variants: VariantSelector::new(chain.select_variants(stage, level, cache_bytes)),
            compiler: (level != Level::SCALAR).then(|| stage.create_compiler()).flatten(),
        };
        let create_runners =
            |step: &ChainStep| step.arms.iter().map(|arm| create_runner(&**arm)).collect();
        let create_rows = || Rows::from(vec![Row::default(); NONCE_ROW + 1]);
        Ok(Self {
            chain,
            level,
            context: Context::default(),
            runners: chain.steps.iter().map(create_runners).collect(),
            rows: create_rows(),
            branch_rows: [create_rows(), create_rows()],
            scratch,
        })
    }

    fn prepare_header(&self, header: &[u8]) -> Result<PreparedHeader, AlgorithmError> {
        let input = self.chain.encode_header(header, &self.context)?;
        let words = input.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
        let step_order = match self.chain.compute_step_order {
            Some(compute_step_order) => compute_step_order(header),
            None => (0..self.chain.steps.len()).collect(),
        };
        Ok(PreparedHeader { words: words.chain([0; 4]).collect(), step_order })
    }

    /// Hashes `lane_count` consecutive nonces, and leaves the digests in `self.rows`.
    fn hash_batch(
        &mut self,
        header: &PreparedHeader,
        first_nonce: u32,
        lane_count: usize,
    ) -> Result<(), AlgorithmError> {
        let Self { chain, context, runners, rows, branch_rows, scratch, .. } = self;
        let (mut valid_bytes, nonce_offset) = chain.get_input_layout();
        let padded_count = lane_count.next_multiple_of(MAX_WORD_LANES);
        for (row, &word) in rows.iter_mut().zip(&header.words[nonce_offset / 16 * 4..][..4]) {
            row.0[..padded_count].fill(word);
        }
        for row in [nonce_offset / 4 % 4, NONCE_ROW] {
            for (nonce, lane) in rows[row].0[..padded_count].iter_mut().zip(0..) {
                *nonce = first_nonce.wrapping_add(lane);
            }
        }

        let mut run_steps = |shared: &[u8]| {
            let mut run_stage = |runner: &mut StageRunner, rows: &mut [Row], lane_count: usize| {
                let routine =
                    runner.compiler.as_mut().and_then(|compiler| compiler.compile(context.height));
                let mut batch =
                    Batch { rows, lane_count, header: &header.words, scratch, shared, routine };
                runner.variants.run_batch(&mut batch, context.height);
            };
            for &index in &header.step_order {
                let (step, runners) = (&chain.steps[index], &mut runners[index]);
                let StageInfo { input_bytes, digest_bytes, .. } = *step.arms[0].info();
                rows[valid_bytes.min(input_bytes) / 4..input_bytes / 4].fill(Row::default());
                valid_bytes = digest_bytes;
                if let [runner] = &mut runners[..] {
                    run_stage(runner, rows, lane_count);
                    continue;
                }
                let ([arm_rows, digests], mut done_count) = (&mut *branch_rows, 0);
                for (arm, runner) in runners.iter_mut().enumerate() {
                    let count = gather_arm_lanes(rows, lane_count, step, arm, arm_rows);
                    run_stage(runner, arm_rows, count);
                    for row in (0..digest_bytes / 4).chain([NONCE_ROW]) {
                        digests[row].0[done_count..][..count]
                            .copy_from_slice(&arm_rows[row].0[..count]);
                    }
                    done_count += count;
                }
                std::mem::swap(rows, digests);
            }
        };
        match &chain.dataset {
            Some(dataset) => dataset.read_cpu_data(context, &mut run_steps)?,
            None => run_steps(&[]),
        }
        Ok(())
    }
}

impl CpuHasher for ChainHasher {
    fn set_context(&mut self, context: &Context) {
        self.context.clone_from(context);
    }

    fn granularity(&self) -> u32 {
        // Beside a cache-bound stage, the unused lanes of the other stages cost nothing.
        let is_significant =
            |step: &ChainStep| !self.chain.is_cache_bound || step.arms[0].get_scratch_bytes() > 0;
        let steps =
            self.chain.steps.iter().zip(&self.runners).filter(|(step, _)| is_significant(step));
        let runners = steps.flat_map(|(_, runners)| runners);
        runners.map(|runner| runner.variants.max_lane_count() as u32).max().unwrap_or(1)
    }

    fn describe_backend(&self) -> &'static str {
        self.level.name()
    }

    fn search_nonces(
        &mut self,
        header: &[u8],
        first_nonce: u32,
        nonce_count: u32,
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError> {
        let header = self.prepare_header(header)?;
        let initial_length = nonces.len();
        for offset in (0..nonce_count).step_by(BATCH_LANES) {
            let lane_count = BATCH_LANES.min((nonce_count - offset) as usize);
            self.hash_batch(&header, first_nonce.wrapping_add(offset), lane_count)?;
            let (top_words, lane_nonces) = (&self.rows[7].0[..lane_count], &self.rows[NONCE_ROW].0);
            // Almost no batch has a solution, and this test compiles to vector code.
            if top_words.iter().fold(false, |any, &word| any | (word <= threshold)) {
                let solutions =
                    top_words.iter().zip(lane_nonces).filter(|(word, _)| **word <= threshold);
                nonces.extend(solutions.map(|(_, nonce)| nonce));
            }
        }
        nonces[initial_length..].sort_unstable();
        Ok(())
    }

    fn compute_solution(&mut self, header: &[u8]) -> Result<Solution, AlgorithmError> {
        let prepared = self.prepare_header(header)?;
        self.hash_batch(&prepared, self.chain.info.header.read_nonce(header), 1)?;
        let read_byte = |index: usize| self.rows[index / 4].0[0].to_le_bytes()[index % 4];
        let proof = (32..32 + self.chain.proof_bytes).map(read_byte).collect();
        Ok(Solution { digest: std::array::from_fn(read_byte), proof })
    }
}

/// Copies the lanes that take one arm of a branch to `arm_rows`, and returns their number.
fn gather_arm_lanes(
    rows: &[Row],
    lane_count: usize,
    step: &ChainStep,
    arm: usize,
    arm_rows: &mut [Row],
) -> usize {
    let (mut indices, mut count) = ([0; BATCH_LANES], 0);
    for (lane, &word) in rows[0].0[..lane_count].iter().enumerate() {
        // The arm is unpredictable, so this loop is branch-free.
        indices[count] = lane;
        count += usize::from((word >> step.selector_shift) as usize & (step.arms.len() - 1) == arm);
    }
    for row in (0..step.arms[0].info().input_bytes / 4).chain([NONCE_ROW]) {
        for (word, &lane) in arm_rows[row].0.iter_mut().zip(&indices[..count]) {
            *word = rows[row].0[lane % BATCH_LANES];
        }
    }
    count
}
