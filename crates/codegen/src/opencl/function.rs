//! Emits a graph without memory accesses as an OpenCL C function.

use ir::graph::{Graph, NodeId};

use super::body::BodyEmitter;
use super::dataset::DatasetLayout;
use super::field::FieldEmitter;
use super::kernel_spec::{Epilogue, KernelSpec};
use super::scratch::ScratchLayout;
use super::tables::Tables;
use crate::Options;
use crate::simplify::count_uses;

/// Returns the definition of `hash_words`, which takes its input words in `uint4`s and returns
/// `outputs` as one vector.
pub fn emit_function(
    graph: &Graph,
    input_word_count: usize,
    outputs: &[NodeId],
    options: &Options,
) -> String {
    let spec = KernelSpec {
        name: "hash_words".to_owned(),
        stages: Vec::new(),
        branch_arm: None,
        epilogue: Epilogue::Store,
        pass_count: 1,
        keeps_scratch: false,
        dataset_buffer_count: 0,
        state_chunk_count: 0,
    };
    let uses = count_uses(graph, outputs);
    let tables = Tables::new(graph, &[], options.dialect, 0);
    let scratch = ScratchLayout::new(&[], options.dialect, 1, 0, 1);
    let dataset = DatasetLayout::new(&[], 0, 0, options);
    let field = FieldEmitter::new(graph, &[], options);
    let mut body = BodyEmitter::emit(graph, &uses, &spec, &tables, &scratch, &dataset, &field);

    let results = Vec::from_iter(outputs.iter().map(|&id| body.format_operand(id))).join(", ");
    let parameters = (0..input_word_count.div_ceil(4)).map(|chunk| format!("uint4 input{chunk}"));
    let (parameters, output_count) = (Vec::from_iter(parameters).join(", "), outputs.len());
    format!(
        "static inline __attribute__((always_inline)) uint{output_count} {}({parameters}) {{\n\
         {}        return (uint{output_count})({results});\n}}\n",
        spec.name, body.source
    )
}
