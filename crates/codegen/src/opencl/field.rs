//! Emits arithmetic in the Goldilocks field.

use std::collections::BTreeSet;

use ir::graph::{FieldOp, Graph, Op};
use lanes::goldilocks::{EPSILON, Element};

use super::tiles::TileLayout;
use super::{emit_array, emit_line, format_literal};
use crate::{KernelDialect, Options, Output};

/// The field operations of one kernel.
pub struct FieldEmitter<'a> {
    graph: &'a Graph,
    is_used: bool,
    /// Whether it uses the carry chains of `field_nvidia.cl`, which omit rare corrections. Only a
    /// search for solutions may, since the CPU verifies each.
    pub is_approximate: bool,
    has_fp64: bool,
    /// The tables of [`FieldOp::MultiplyToSum`].
    addend_tables: BTreeSet<usize>,
    pub tiles: TileLayout,
}

impl<'a> FieldEmitter<'a> {
    pub fn new(graph: &'a Graph, ops: &[&Op], options: &Options) -> Self {
        let get_table = |op: &&Op| match op {
            Op::Field(FieldOp::MultiplyToSum { table }, _) => Some(*table),
            _ => None,
        };
        let is_used = ops.iter().any(|op| matches!(op, Op::Field(..)));
        let is_nvidia = options.dialect != KernelDialect::Portable;
        Self {
            graph,
            is_used,
            is_approximate: is_used && is_nvidia && options.output == Output::Solutions,
            has_fp64: is_nvidia,
            addend_tables: ops.iter().filter_map(get_table).collect(),
            tiles: TileLayout::new(&graph.affine_maps),
        }
    }

    /// Emits the functions and tables, at file scope.
    pub fn emit_definitions(&self, source: &mut String) {
        if !self.is_used {
            return;
        }
        source.push_str(include_str!("field_common.cl"));
        source.push_str(match self.is_approximate {
            true => include_str!("field_nvidia.cl"),
            false => include_str!("field_exact.cl"),
        });
        if self.has_fp64 {
            source.push_str(include_str!("field_fp64.cl"));
        }
        for &table in &self.addend_tables {
            let mut entries = self.graph.tables[table].entries.clone();
            if self.is_approximate {
                entries.iter_mut().for_each(|entry| *entry = encode_addend(*entry));
            }
            // The alignment lets the compiler load two entries at a time.
            emit_line!(source, "__attribute__((aligned(16)))");
            emit_array(source, &format!("addends{table}"), true, &entries);
        }
        self.tiles.emit_definitions(source);
    }

    /// Returns the type and the expression of an operation on the expressions `operands`.
    pub fn format_op(
        &self,
        kind: FieldOp,
        operands: &[String],
        uses_fp64: bool,
    ) -> (&'static str, String) {
        let list = operands.join(", ");
        let call = |function: &str| ("ulong", format!("{function}({list})"));
        match (kind, operands) {
            (FieldOp::Add, _) => call("field_add"),
            (FieldOp::Multiply, _) => call("field_multiply"),
            (FieldOp::Square, _) => call("field_square"),
            (FieldOp::ReduceSum, _) => call("field_reduce_sum"),
            (FieldOp::Canonicalize, _) => call("field_canonicalize"),
            (FieldOp::MultiplyAdd { factor }, _) => {
                let factors = match self.is_approximate {
                    true => {
                        encode_factor(factor).map(|word| format_literal(word, false)).join(", ")
                    }
                    false => format_literal(factor, true),
                };
                ("ulong", format!("field_multiply_add({list}, {factors})"))
            }
            (FieldOp::MultiplyToSum { table }, [a, b, index]) => {
                ("ulong2", format!("field_multiply_to_sum({a}, {b}, addends{table}[{index}])"))
            }
            (FieldOp::AddLimbs { doubles: false }, _) if uses_fp64 => call("fp64_add"),
            (FieldOp::AddLimbs { doubles: true }, _) if uses_fp64 => call("fp64_add_doubled"),
            (FieldOp::AddLimbs { doubles }, [a, b]) => {
                ("ulong", format!("{a} + {}{b}", if doubles { "2 * " } else { "" }))
            }
            (FieldOp::Component(index), [vector]) => ("ulong", format!("{vector}.s{index}")),
            (FieldOp::PackTile, _) => ("uint8", format!("pack_tile(exchange, {list})")),
            (FieldOp::UnpackTile, _) => ("ulong4", format!("unpack_tile(exchange, {list})")),
            (FieldOp::ApplyMap { map }, _) => ("uint8", self.tiles.format_map(map, operands)),
            _ => unreachable!("{kind:?} does not take {} operands", operands.len()),
        }
    }
}

/// Returns the `key` with which `field_multiply_to_sum` of `field_nvidia.cl` adds `addend`.
fn encode_addend(addend: u64) -> u64 {
    let excess = Element::new((4u64 << 32) + 1);
    ((Element::new(addend) - excess) * Element::new(1u64 << 32).invert()).to_u64()
}

/// Returns `factor` and 2³² × `factor`, each as the 32-bit words u and v of u + 2⁶⁴ × v.
fn encode_factor(factor: u64) -> [u64; 4] {
    let split = |shift: u32| {
        let value = Element::new(u128::from(factor) << shift).to_u64();
        let quotient = (value / EPSILON).min(EPSILON);
        [value - quotient * EPSILON, quotient]
    };
    let ([first, second], [third, fourth]) = (split(0), split(32));
    [first, second, third, fourth]
}

#[cfg(test)]
mod tests {
    use lanes::goldilocks::MODULUS;

    use super::*;

    #[test]
    fn encoded_factor_has_32_bit_words_and_the_same_residue() {
        let mut rng = fastrand::Rng::with_seed(0);
        let random_factors = (0..100).map(|_| rng.u64(..));
        for factor in [0, 1, EPSILON, MODULUS - 1, u64::MAX].into_iter().chain(random_factors) {
            let words = encode_factor(factor).map(|word| u128::from(u32::try_from(word).unwrap()));
            assert_eq!(Element::new(words[0] + (words[1] << 64)), Element::new(factor));
            assert_eq!(
                Element::new(words[2] + (words[3] << 64)),
                Element::new(u128::from(factor) << 32)
            );
        }
    }
}
