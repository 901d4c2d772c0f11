//! The description of GPU programs whose work-items cooperate, such as a matrix product.

use ir::{IrChain, IrStage, Tuning};

/// What `codegen` generates an algorithm's kernels from.
pub enum GpuProgram {
    /// A lane program for each stage.
    Chain(IrChain),
    /// Handwritten kernels around one lane program.
    Template(ProgramTemplate),
}

/// Handwritten kernels that call a generated function. They take the same arguments as generated
/// kernels. The job buffer holds [`GpuSolver::encode_input`](crate::GpuSolver::encode_input)'s
/// bytes, and the state buffer is the [`Workspace`].
pub struct ProgramTemplate {
    /// The lane program, which becomes `uint8 hash_words(uint4 input0, uint4 input1, …)`. Its name
    /// and tuning parameters are those of the whole program.
    pub stage: IrStage,
    /// The lane program's input length, in 32-bit words.
    pub input_word_count: usize,
    /// Creates the kernels for a device.
    pub instantiate: Box<dyn Fn(&TemplateTarget) -> TemplateInstance>,
}

/// The device and the options that a template is instantiated for.
#[derive(Clone, Copy, Debug)]
pub struct TemplateTarget {
    /// The major number of the compute capability. Zero for the portable dialect.
    pub nvidia_generation: u64,
    /// Whether the kernels may use vendor extensions that the preprocessor detects. If they then
    /// fail to build or to pass the known-answer test, they are instantiated again without.
    pub uses_extensions: bool,
    /// The local memory that one work-group may declare.
    pub local_bytes: usize,
    /// The maximum work-group size.
    pub max_group_size: usize,
    /// The maximum size of the workspace.
    pub max_workspace_bytes: u64,
    /// Whether the digest of the launch's only nonce is written to the start of the workspace.
    /// Otherwise solutions are reported with `REPORT_SOLUTION(nonce)`.
    pub outputs_digest: bool,
    /// The tuning parameters, with the user's overrides.
    pub tuning: Tuning,
}

/// A template's kernels for one device.
pub struct TemplateInstance {
    /// The kernels, in launch order.
    pub kernels: Vec<TemplateKernel>,
    /// The memory that they share.
    pub workspace: Workspace,
}

/// One kernel of a template. It must be correct for any number of work-groups.
pub struct TemplateKernel {
    /// Its name in its source.
    pub name: &'static str,
    /// Its OpenCL C, which follows `GROUP_SIZE`, the dialect's prelude and `hash_words`.
    pub source: String,
    /// The work-group size.
    pub group_size: usize,
    /// A launch has at most one work-group for this many nonces.
    pub nonces_per_group: usize,
    /// A launch has at most this many work-groups for each compute unit.
    pub groups_per_unit: usize,
}

/// A buffer whose size does not depend on the launch, and whose contents persist between launches.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The size.
    pub bytes: u64,
    /// Its first bytes before the first launch. The rest is uninitialized.
    pub initial_bytes: Vec<u8>,
    /// Launches of a multiple of this many nonces discard no work.
    pub nonce_granularity: u32,
    /// The maximum nonce count of a launch.
    pub max_nonce_count: u32,
}
