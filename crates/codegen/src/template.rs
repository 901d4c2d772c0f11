//! Completes the handwritten kernels of a template with their generated function.

use adit_core::{ProgramTemplate, TemplateKernel, TemplateTarget};
use ir::graph::Op;
use ir::{IrBuilder, IrWord32, TuningContext, with_graph};

use crate::opencl::{emit_function, format_prelude, get_local_bytes};
use crate::tuning::resolve_tuning;
use crate::{COUNTER_WORDS, GeneratedProgram, Kernel, MAX_SOLUTIONS, Options, Output, TunedStage};

impl GeneratedProgram {
    /// Generates the kernels of `template`.
    pub fn from_template(template: &ProgramTemplate, options: &Options) -> Self {
        let ProgramTemplate { stage, input_word_count, instantiate } = template;
        let nvidia_generation = options.dialect.nvidia_generation();
        let context = TuningContext { next_stage: None, step_count: 1, nvidia_generation };
        let mut tuning = resolve_tuning(stage, context, false, options);
        tuning.group_size = options.group_size.unwrap_or(tuning.group_size);
        let instance = instantiate(&TemplateTarget {
            nvidia_generation,
            uses_extensions: options.uses_extensions,
            local_bytes: get_local_bytes(options.dialect),
            max_group_size: options.max_group_size,
            max_workspace_bytes: options.buffer_bytes,
            outputs_digest: options.output == Output::Digests,
            tuning,
        });

        let (graph, outputs) = IrBuilder::build_graph(|builder| {
            let create_input =
                |i| IrWord32(with_graph(|graph| graph.add_pure(Op::Input(i), false)));
            let inputs = Vec::from_iter((0..*input_word_count).map(create_input));
            Vec::from_iter((stage.emit_ir)(builder, &inputs).iter().map(|word| word.0))
        });
        let function = emit_function(&graph, *input_word_count, &outputs, options);
        let report = format!(
            "#define REPORT_SOLUTION(nonce) {{ \\\n    const uint index = atomic_inc(results); \\\n    \
             if (index < {MAX_SOLUTIONS}) results[{COUNTER_WORDS} + index] = (nonce); \\\n}}\n"
        );
        let complete_kernel = |kernel: TemplateKernel| {
            let prelude = format_prelude(options.dialect, kernel.group_size);
            Kernel {
                name: kernel.name.to_owned(),
                source: format!("{prelude}{report}\n{function}\n{}", kernel.source),
                group_size: kernel.group_size,
                nonces_per_group: kernel.nonces_per_group,
                groups_per_unit: Some(kernel.groups_per_unit),
                scratch_bytes: 0,
                passes: 1,
                is_approximate: false,
                keeps_scratch: false,
                runs_concurrently: false,
                stages: vec![TunedStage { name: stage.name, tuning }],
                counts: Default::default(),
                arm_counter_index: None,
            }
        };
        Self {
            kernels: instance.kernels.into_iter().map(complete_kernel).collect(),
            state_bytes: 0,
            workspace: Some(instance.workspace),
            dataset_buffers: 0,
            queues: tuning.queues,
            jobs: Vec::new(),
        }
    }
}
