//! Generates an algorithm's OpenCL programs from its IR.

use adit_core::{Algorithm, GpuProgram, GpuSolver};
use codegen::{GeneratedProgram, Options, Output};

/// Generates the mining program.
pub fn generate_program(gpu: &dyn GpuSolver, options: &Options) -> GeneratedProgram {
    match gpu.describe_program(options.height, options.lookup_gap) {
        GpuProgram::Chain(chain) => GeneratedProgram::new(&chain, options),
        GpuProgram::Template(template) => GeneratedProgram::from_template(&template, options),
    }
}

/// Generates the program that computes a DAG from its light cache, if `algorithm` has one.
pub(super) fn generate_dag_program(
    algorithm: Algorithm,
    options: &Options,
) -> Option<GeneratedProgram> {
    let chain = algorithm.solver().dataset()?.generator()?.build_ir();
    Some(GeneratedProgram::new(&chain, &Options { output: Output::Entries, ..options.clone() }))
}
