//! Prints a program's kernels as text, in the format that `--kernel-override` reads.

use std::fmt;

use adit_core::Algorithm;
use codegen::{GeneratedProgram, Kernel, Options};

use super::dialect::get_dialect_name;
use super::generation::generate_program;
use crate::error::DeviceError;

pub(super) const HEADING_PREFIX: &str = "// Kernel ";
pub(super) const HEADING_SEPARATOR: &str = ", built on its own.";

/// A program that displays as each kernel's source, under a heading with its launch properties.
pub struct Listing {
    pub(super) algorithm: Algorithm,
    pub(super) options: Options,
    /// The generated program.
    pub program: GeneratedProgram,
}

impl Listing {
    pub(super) fn new(algorithm: Algorithm, options: Options) -> Result<Self, DeviceError> {
        let program = generate_program(algorithm.require_gpu()?, &options);
        Ok(Self { algorithm, options, program })
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { algorithm, options, program } = self;
        for (number, kernel) in (1..).zip(&program.kernels) {
            let properties = list_properties(*algorithm, options, program, kernel)
                .map(|(key, it)| format!("{key}: {it}"));
            let (count, properties) = (program.kernels.len(), properties.join("; "));
            writeln!(
                f,
                "{HEADING_PREFIX}{number} of {count}{HEADING_SEPARATOR} {properties}\n{}",
                kernel.source
            )?;
        }
        Ok(())
    }
}

/// Returns the properties that the host assumes of `kernel`, as heading keys and values. The
/// known-answer test is too short to detect every mismatch.
pub(super) fn list_properties(
    algorithm: Algorithm,
    options: &Options,
    program: &GeneratedProgram,
    kernel: &Kernel,
) -> [(&'static str, String); 8] {
    let (scratch, state) = (kernel.scratch_bytes, program.state_bytes);
    let looping = if kernel.groups_per_unit.is_some() { ", looping" } else { "" };
    [
        ("algorithm", algorithm.to_string()),
        ("form", get_dialect_name(options.dialect)),
        ("name", kernel.name.clone()),
        ("group size", kernel.group_size.to_string()),
        ("lookup gap", options.lookup_gap.to_string()),
        ("nonces a group", format!("{}{looping}", kernel.nonces_per_group)),
        ("bytes of scratch and state", format!("{scratch}, {state}")),
        ("data buffers", program.dataset_buffers.to_string()),
    ]
}
