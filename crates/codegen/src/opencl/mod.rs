//! Emits a graph as one OpenCL C kernel.

mod body;
mod dataset;
mod field;
mod function;
mod kernel;
mod kernel_spec;
mod scratch;
mod tables;
mod tiles;

pub use function::emit_function;
pub use kernel::{emit_kernel, format_prelude, get_local_bytes};
pub use kernel_spec::{Epilogue, KernelSpec};
pub use tiles::supports_tiles;

/// Appends a formatted line to a `String`.
macro_rules! emit_line {
    ($source:expr, $($format:tt)*) => {{
        $source.push_str(&format!($($format)*));
        $source.push('\n');
    }};
}
use emit_line;

fn get_type_name(is_64_bit: bool) -> &'static str {
    if is_64_bit { "ulong" } else { "uint" }
}

fn format_literal(value: u64, is_64_bit: bool) -> String {
    format!("{value:#x}{}", if is_64_bit { "ul" } else { "u" })
}

/// Emits an array in constant memory, at file scope.
fn emit_array(source: &mut String, name: &str, is_64_bit: bool, entries: &[u64]) {
    emit_line!(source, "__constant {} {name}[] = {{", get_type_name(is_64_bit));
    for line in entries.chunks(8) {
        let line: Vec<_> = line.iter().map(|&entry| format_literal(entry, is_64_bit)).collect();
        emit_line!(source, "    {},", line.join(", "));
    }
    emit_line!(source, "}};");
}

fn format_rotation(word: String, bits: u32, is_64_bit: bool) -> String {
    match (bits, is_64_bit) {
        (0, _) => word,
        (_, false) => format!("rotate({word}, {bits}u)"),
        (_, true) => format!("rotate64({word}, {bits}u)"),
    }
}
