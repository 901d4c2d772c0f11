//! Partitions a chain of stages into kernels, and emits each.

use ir::graph::{NodeId, Op};
use ir::{
    IrBuilder, IrChain, IrChainStep, IrInputLayout, IrStage, IrWord32, Tuning, TuningContext,
    with_graph,
};

use crate::opencl::{self, Epilogue, KernelSpec};
use crate::simplify::JobValues;
use crate::tuning::resolve_tuning;
use crate::{GeneratedProgram, MAX_DATASET_BUFFERS, Options, Output, TunedStage};

/// Stages that share a kernel.
struct KernelStages<'a> {
    stages: Vec<(&'a IrStage, Tuning)>,
    arm: Option<usize>,
    /// `None` if it reads the header.
    input_words: Option<usize>,
    next_step: usize,
}

/// How many arms the branches among `steps` have in all.
fn count_arms(steps: &[IrChainStep]) -> usize {
    steps.iter().map(|step| step.arms.len()).filter(|&arms| arms > 1).sum()
}

impl GeneratedProgram {
    /// Generates the kernels of `chain`.
    pub fn new(chain: &IrChain, options: &Options) -> Self {
        let (header, steps) = (chain.input, &chain.steps[..]);
        let kernels = partition_stages(header, steps, options);
        let dataset_buffers = MAX_DATASET_BUFFERS
            .min(header.max_dataset_bytes.div_ceil(options.buffer_bytes) as usize);
        let digest_words = (options.output == Output::Digests).then_some(8);
        let state_words = kernels
            .iter()
            .filter_map(|kernel_stages| kernel_stages.input_words)
            .chain(digest_words)
            .max();
        let state_chunk_count = state_words.unwrap_or_default().div_ceil(4);
        let tunings = kernels
            .iter()
            .flat_map(|kernel_stages| &kernel_stages.stages)
            .map(|(_, tuning)| tuning);
        let mut program = Self {
            kernels: vec![],
            state_bytes: 16 * state_chunk_count + 4 * count_arms(steps),
            workspace: None,
            dataset_buffers,
            queues: tunings
                .map(|tuning| if tuning.runs_concurrently { 2 } else { tuning.queues })
                .max()
                .unwrap_or(1),
            jobs: vec![],
        };
        for kernel_stages in kernels {
            let (mut graph, (digest, stages)) =
                IrBuilder::build_graph(|builder| kernel_stages.emit_ir(builder, header));
            let (epilogue, outputs) = match steps.get(kernel_stages.next_step) {
                Some(IrChainStep { arms, selector_shift: shift }) if arms.len() > 1 => {
                    let first_arm = count_arms(&steps[..kernel_stages.next_step]);
                    (
                        Epilogue::StoreAndPartition {
                            first_arm,
                            arm_count: arms.len(),
                            shift: *shift,
                        },
                        &digest[..],
                    )
                }
                Some(_) => (Epilogue::Store, &digest[..]),
                None => match options.output {
                    Output::Solutions => (Epilogue::ReportSolutions, &digest[7..8]),
                    Output::Digests => (Epilogue::Store, &digest[..8]),
                    Output::Entries => (Epilogue::StoreEntries, &digest[..]),
                },
            };
            let (first, names) = (
                kernel_stages.stages[0].0,
                kernel_stages.stages.iter().map(|(stage, _)| stage.name),
            );
            let spec = KernelSpec {
                name: names.chain(first.part.map(|(part, _)| part)).collect::<Vec<_>>().join("_"),
                stages,
                branch_arm: kernel_stages.arm,
                epilogue,
                pass_count: first.part.map_or(1, |(_, passes)| passes),
                keeps_scratch: first.part.is_some(),
                dataset_buffer_count: dataset_buffers,
                state_chunk_count,
            };
            let (kernel, job_values) = opencl::emit_kernel(&mut graph, outputs, &spec, options);
            program.kernels.push(kernel);
            program.jobs.push(match kernel_stages.input_words {
                None => JobValues::new(graph, job_values),
                Some(_) => JobValues::default(),
            });
        }
        program
    }
}

fn partition_stages<'a>(
    header: IrInputLayout,
    steps: &'a [IrChainStep],
    options: &Options,
) -> Vec<KernelStages<'a>> {
    let mut kernels: Vec<KernelStages> = Vec::new();
    let mut input_words = None;
    for (index, IrChainStep { arms, .. }) in steps.iter().enumerate() {
        let (first, branches, next_step) = (&arms[0], arms.len() > 1, index + 1);
        let next_stage = steps.get(next_step).map(|step| step.arms[0].name);
        let nvidia_generation = options.dialect.nvidia_generation();
        let context = TuningContext { next_stage, step_count: steps.len(), nvidia_generation };
        let with_tuning = |stage: &'a IrStage| {
            (stage, resolve_tuning(stage, context, header.selects_stage_order, options))
        };
        input_words = input_words.filter(|_| !first.takes_header);
        match kernels.last_mut() {
            Some(last) if !branches && last.can_fuse(with_tuning(first)) => {
                last.stages.push(with_tuning(first));
                last.next_step = next_step;
            }
            _ => kernels.extend(arms.iter().zip(count_arms(&steps[..index])..).map(
                |(stage, arm)| {
                    let arm = branches.then_some(arm);
                    KernelStages { stages: vec![with_tuning(stage)], arm, input_words, next_step }
                },
            )),
        }
        input_words = Some(first.digest_words);
    }
    kernels
}

impl KernelStages<'_> {
    /// Whether the next stage can be fused into this kernel.
    fn can_fuse(&self, next: (&IrStage, Tuning)) -> bool {
        let last = self.stages[self.stages.len() - 1];
        let needs_own_kernel = |(stage, tuning): (&IrStage, Tuning)| {
            stage.part.is_some() || tuning.uses_quad_subgroups
        };
        last.1.fuses_next_stage
            && self.arm.is_none()
            && !needs_own_kernel(last)
            && !needs_own_kernel(next)
    }

    /// Emits the stages. Returns the digest, and each stage with its first node.
    fn emit_ir(
        &self,
        builder: IrBuilder,
        header: IrInputLayout,
    ) -> (Vec<NodeId>, Vec<(TunedStage, NodeId)>) {
        let header_word = |i| if i == header.nonce_index { Op::Nonce } else { Op::Header(i) };
        let inputs: Vec<Op> = match self.input_words {
            None => (0..header.word_count).map(header_word).collect(),
            Some(words) => (0..words).map(Op::Input).collect(),
        };
        let node = |op| IrWord32(with_graph(|graph| graph.add_pure(op, false)));
        let mut words: Vec<_> = inputs.into_iter().map(node).collect();
        let mut stages = Vec::new();
        for &(stage, tuning) in &self.stages {
            let first = with_graph(|graph| graph.nodes.len() as NodeId);
            stages.push((TunedStage { name: stage.name, tuning }, first));
            builder.set_tuning(tuning);
            words = (stage.emit_ir)(builder, &words);
            words.truncate(stage.digest_words);
        }
        (words.iter().map(|word| word.0).collect(), stages)
    }
}
