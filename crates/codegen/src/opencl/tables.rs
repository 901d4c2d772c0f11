//! The layout of lookup tables in local memory.
//!
//! A *plain* table is stored once, so lookups may cause bank conflicts. A *bank-free* table has a
//! copy of each entry for every lane of a warp, so they cause none. If few bank-free tables fit,
//! the rotations of an entry are computed instead of stored.

use std::collections::{BTreeMap, BTreeSet};

use ir::graph::{Graph, Op, rotate_left};

use super::{emit_array, emit_line, format_rotation, get_type_name};
use crate::KernelDialect;

/// The size of all copies of one entry, which cover every bank.
const ENTRY_BYTES: usize = 128;
/// The size of a bank-free table.
const BANK_FREE_TABLE_BYTES: usize = 256 * ENTRY_BYTES;

/// A table whose entries are stored rotated left by `rotation`, which saves a rotation per lookup.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    table: usize,
    rotation: u32,
}

/// The tables of one kernel.
pub struct Tables<'a> {
    graph: &'a Graph,
    /// The tables that are indexed by a loop index. They stay in constant memory.
    constant_tables: BTreeSet<usize>,
    /// The entries of all plain tables: those of 32 bits, and those of 64.
    plain_entries: [Vec<u64>; 2],
    /// The index in `plain_entries` at which each plain table starts.
    plain: BTreeMap<Variant, usize>,
    bank_free: Vec<Variant>,
    /// Rotations by multiples of this are stored.
    rotation_step: u32,
    /// Whether an address can be computed by one dot-product instruction, which runs on the
    /// multiplier.
    has_dot_products: bool,
}

impl<'a> Tables<'a> {
    /// Lays out the tables that `ops` use. Bank-free ones may take `bank_free_bytes`.
    pub fn new(
        graph: &'a Graph,
        ops: &[&Op],
        dialect: KernelDialect,
        bank_free_bytes: usize,
    ) -> Self {
        let constant_tables = ops.iter().filter_map(|op| {
            if let Op::ConstantLoad { table, .. } = op { Some(*table) } else { None }
        });
        // The entries of a 16-entry table are already in different banks.
        let large = |rotation_step| -> Vec<_> {
            collect_variants(ops, rotation_step)
                .filter(|variant| graph.tables[variant.table].entries.len() == 256)
                .collect()
        };
        let small_bytes: usize = collect_variants(ops, 8)
            .map(|variant| graph.tables[variant.table].entries.len())
            .filter(|&entries| entries < 256)
            .map(|entries| 8 * entries)
            .sum();
        let bank_free_bytes = bank_free_bytes.saturating_sub(small_bytes);
        let mut choices =
            [8, 16, 32].into_iter().map(|rotation_step| (rotation_step, large(rotation_step)));
        let (rotation_step, bank_free) = choices
            .find(|(_, large)| count_bank_free_bytes(large) <= bank_free_bytes)
            .unwrap_or((8, vec![]));

        let (mut plain, mut plain_entries) = (BTreeMap::new(), [vec![], vec![]]);
        for variant in
            collect_variants(ops, rotation_step).filter(|variant| !bank_free.contains(variant))
        {
            let table = &graph.tables[variant.table];
            let entries = &mut plain_entries[usize::from(table.is_64_bit)];
            plain.insert(variant, entries.len());
            entries.extend(
                table
                    .entries
                    .iter()
                    .map(|&entry| rotate_left(entry, variant.rotation, table.is_64_bit)),
            );
        }
        let has_dot_products = dialect.nvidia_generation() >= 7;
        Self {
            graph,
            constant_tables: constant_tables.collect(),
            plain_entries,
            plain,
            bank_free,
            rotation_step,
            has_dot_products,
        }
    }

    pub fn local_bytes(&self) -> usize {
        count_bank_free_bytes(&self.bank_free)
            + 4 * self.plain_entries[0].len()
            + 8 * self.plain_entries[1].len()
    }

    fn plain_arrays(&self) -> impl Iterator<Item = (bool, &Vec<u64>)> {
        [false, true]
            .into_iter()
            .zip(&self.plain_entries)
            .filter(|(_, entries)| !entries.is_empty())
    }

    /// Emits the tables' contents, at file scope.
    pub fn emit_constants(&self, source: &mut String) {
        let bank_free = self.bank_free.iter().map(|variant| variant.table);
        for id in bank_free.chain(self.constant_tables.iter().copied()).collect::<BTreeSet<_>>() {
            let table = &self.graph.tables[id];
            emit_array(source, &format!("table{id}"), table.is_64_bit, &table.entries);
        }
        for (is_64_bit, entries) in self.plain_arrays() {
            emit_array(
                source,
                &format!("entries_{}", get_type_name(is_64_bit)),
                is_64_bit,
                entries,
            );
        }
    }

    /// Emits the declaration and initialization of local memory, at the top of the kernel.
    pub fn emit_setup(&self, source: &mut String) {
        let format_loop =
            |entry_count: usize| format!("for (uint i = id; i < {entry_count}; i += GROUP_SIZE)");
        for (is_64_bit, entries) in self.plain_arrays() {
            let type_name = get_type_name(is_64_bit);
            emit_line!(source, "    __local {type_name} plain_{type_name}[{}];", entries.len());
            emit_line!(
                source,
                "    {} plain_{type_name}[i] = entries_{type_name}[i];",
                format_loop(entries.len())
            );
        }
        if !self.bank_free.is_empty() {
            emit_line!(
                source,
                "    __local ulong slabs[{}];",
                count_bank_free_bytes(&self.bank_free) / 8
            );
        }
        for (n, &Variant { table, rotation }) in self.bank_free.iter().enumerate() {
            let is_64_bit = self.graph.tables[table].is_64_bit;
            let (copy_count, size) = if is_64_bit { (16, 8) } else { (32, 4) };
            let offset = format!("{} + i * {size}", n * BANK_FREE_TABLE_BYTES);
            let destination = format!(
                "*(__local {} *)((__local char *)slabs + {offset})",
                get_type_name(is_64_bit)
            );
            let entry =
                format_rotation(format!("table{table}[i / {copy_count}]"), rotation, is_64_bit);
            emit_line!(source, "    {} {destination} = {entry};", format_loop(256 * copy_count));
        }
        if self.local_bytes() > 0 {
            emit_line!(source, "    barrier(CLK_LOCAL_MEM_FENCE);");
        }
        if !self.bank_free.is_empty() {
            emit_line!(source, "    const uint slabs_address = address_when_filled(slabs);");
            emit_line!(source, "    const uint bank_uint = slabs_address + id % 32 * 4;");
            emit_line!(source, "    const uint bank_ulong = slabs_address + id % 16 * 8;");
        }
    }

    /// Returns the expression for one lookup.
    pub fn format_lookup(&self, table: usize, word: &str, shift: u32, rotation: u32) -> String {
        let (entry_count, is_64_bit) =
            (self.graph.tables[table].entries.len(), self.graph.tables[table].is_64_bit);
        let (variant, type_name) =
            (select_variant(table, rotation, self.rotation_step), get_type_name(is_64_bit));
        let entry = match self.bank_free.iter().position(|&other| other == variant) {
            Some(n) => {
                assert!(
                    shift.is_multiple_of(8),
                    "shift {shift} of a 256-entry lookup is not a multiple of 8"
                );
                let offset = if self.has_dot_products {
                    let dot = ["dot_low", "dot_high"][shift as usize / 16];
                    format!(
                        "{dot}({:#x}u, {word}, bank_{type_name})",
                        ENTRY_BYTES << (shift % 16 * 2)
                    )
                } else {
                    format!("({word} >> {shift} & 255) * {ENTRY_BYTES} + bank_{type_name}")
                };
                format!("read_{type_name}({offset} + {})", n * BANK_FREE_TABLE_BYTES)
            }
            None => format!(
                "(plain_{type_name} + {})[{word} >> {shift} & {}]",
                self.plain[&variant],
                entry_count - 1
            ),
        };
        format_rotation(entry, rotation - variant.rotation, is_64_bit)
    }
}

/// Swapping the halves of a 64-bit entry is free, so rotations by 32 are never stored.
fn select_variant(table: usize, rotation: u32, rotation_step: u32) -> Variant {
    Variant { table, rotation: rotation % 32 / rotation_step * rotation_step }
}

fn collect_variants(ops: &[&Op], rotation_step: u32) -> impl Iterator<Item = Variant> {
    let used = ops.iter().filter_map(|op| match **op {
        Op::Lookup { table, rotation, .. } => Some(select_variant(table, rotation, rotation_step)),
        _ => None,
    });
    used.collect::<BTreeSet<_>>().into_iter()
}

fn count_bank_free_bytes(bank_free: &[Variant]) -> usize {
    bank_free.len() * BANK_FREE_TABLE_BYTES
}
