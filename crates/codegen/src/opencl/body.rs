//! Emits a kernel's body: one statement per IR operation.

use ir::graph::{
    BinaryOp, FieldOp, Graph, NodeId, Op, QuadLane, UnaryOp, Variability, position_or_push,
};
use lanes::SUBGROUP_SIZE;

use super::dataset::DatasetLayout;
use super::field::FieldEmitter;
use super::kernel_spec::KernelSpec;
use super::scratch::ScratchLayout;
use super::tables::Tables;
use super::{emit_line, format_literal, format_rotation, get_type_name};

pub struct BodyEmitter<'a> {
    graph: &'a Graph,
    uses: &'a [u32],
    spec: &'a KernelSpec,
    tables: &'a Tables<'a>,
    scratch: &'a ScratchLayout,
    dataset: &'a DatasetLayout,
    field: &'a FieldEmitter<'a>,
    indent_depth: usize,
    additions: RatioSelector,
    limb_additions: RatioSelector,
    rotations: RatioSelector,
    lookups: RatioSelector,
    /// The fenced dataset load whose result has not been used yet.
    pending_load: Option<NodeId>,
    pub source: String,
    /// The values that the statements read from the job buffer, in buffer order.
    pub job_values: Vec<NodeId>,
}

/// Selects `sixteenths` of every sixteen operations, evenly spaced.
#[derive(Default)]
struct RatioSelector(usize);

impl RatioSelector {
    fn select_next(&mut self, sixteenths: usize) -> bool {
        self.0 = self.0 % 16 + sixteenths;
        self.0 >= 16
    }
}

impl<'a> BodyEmitter<'a> {
    pub fn emit(
        graph: &'a Graph,
        uses: &'a [u32],
        spec: &'a KernelSpec,
        tables: &'a Tables,
        scratch: &'a ScratchLayout,
        dataset: &'a DatasetLayout,
        field: &'a FieldEmitter,
    ) -> Self {
        let mut body = Self {
            graph,
            uses,
            spec,
            additions: RatioSelector::default(),
            limb_additions: RatioSelector::default(),
            rotations: RatioSelector::default(),
            lookups: RatioSelector::default(),
            tables,
            scratch,
            dataset,
            field,
            indent_depth: 2,
            pending_load: None,
            source: String::new(),
            job_values: vec![],
        };
        for (id, node) in (0..).zip(&graph.nodes) {
            if uses[id as usize] > 0 && node.variability == Variability::PerLane {
                body.emit_statement(id);
            }
        }
        body
    }

    /// Returns the expression for node `id` as an operand. A per-job value is assigned a job buffer
    /// slot.
    pub fn format_operand(&mut self, id: NodeId) -> String {
        let node = &self.graph[id];
        match node.op {
            Op::Constant(value) => format_literal(value, node.is_64_bit),
            _ if node.variability == Variability::PerJob => {
                let index = position_or_push(&mut self.job_values, id);
                let earlier = self.job_values[..index].iter();
                let word: usize =
                    earlier.map(|&other| 1 + usize::from(self.graph[other].is_64_bit)).sum();
                if node.is_64_bit {
                    format!("join(job[{word}], job[{}])", word + 1)
                } else {
                    format!("job[{word}]")
                }
            }
            _ if self.is_split_variable(id) => format!("join(v{id}_low, v{id}_high)"),
            _ => format!("v{id}"),
        }
    }

    /// Whether node `id` is a loop variable that is declared as two halves. NVIDIA's assembler would
    /// otherwise copy the results of carry chains to aligned register pairs, in every round.
    fn is_split_variable(&self, id: NodeId) -> bool {
        let node = &self.graph[id];
        self.field.is_approximate && node.is_64_bit && matches!(node.op, Op::LoopVariable(_))
    }

    fn emit_lines(&mut self, lines: impl IntoIterator<Item = String>) {
        for line in lines {
            emit_line!(self.source, "{}{line}", "    ".repeat(self.indent_depth));
        }
    }

    fn emit_statement(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let is_pending = |operand: NodeId| matches!(self.graph[operand].op, Op::ExtractWord(read, _) if Some(read) == self.pending_load);
        if node.op.operands().into_iter().any(is_pending) {
            self.pending_load = None;
            self.emit_lines(["PIN".to_owned()]);
        }
        if matches!(node.op, Op::Lookup { .. }) && self.lookups.select_next(1) {
            self.emit_lines(["NO_EARLIER".to_owned()]);
        }
        match node.op {
            Op::Loop { count } => {
                self.emit_lines([
                    "#pragma unroll 1".to_owned(),
                    format!("for (uint v{id} = 0; v{id} < {count}; v{id}++) {{"),
                ]);
                self.indent_depth += 1;
            }
            Op::Conditional { mask, index } => {
                let index = self.format_operand(index);
                self.emit_lines([format!("if ({mask:#x}u >> {index} & 1) {{")]);
                self.indent_depth += 1;
            }
            Op::Field(kind, ref operands) => {
                let names: Vec<_> = operands.iter().map(|&id| self.format_operand(id)).collect();
                let uses_fp64 = matches!(kind, FieldOp::AddLimbs { .. })
                    && self
                        .limb_additions
                        .select_next(self.spec.get_node_tuning(id).fp64_additions);
                let (type_name, value) = self.field.format_op(kind, &names, uses_fp64);
                self.emit_lines([format!("{type_name} v{id} = {value};")]);
            }
            Op::LoopVariable(initial) if self.is_split_variable(id) => {
                let initial = self.format_operand(initial);
                self.emit_lines([format!(
                    "uint v{id}_low = low({initial}), v{id}_high = high({initial});"
                )]);
            }
            Op::EndLoop { ref updates, .. } => self.emit_loop_end(updates),
            Op::Load { access, offset, word_count } => {
                let offset = self.format_operand(offset);
                self.emit_lines(self.scratch.format_load(
                    access,
                    &format!("v{id}"),
                    &offset,
                    word_count,
                ));
            }
            Op::Logic { table, ref inputs } => {
                let [a, b, c] = [0, 1, 2].map(|i| {
                    inputs.get(i).map_or("0u".to_owned(), |&input| self.format_operand(input))
                });
                self.emit_lines([format!("LOGIC(v{id}, {a}, {b}, {c}, {table:#04x});")]);
            }
            Op::DatasetLoad { index, word_count } => {
                let index = self.format_operand(index);
                self.emit_lines(self.dataset.format_load(&format!("v{id}"), &index, word_count));
                if self.dataset.fences_loads {
                    self.pending_load = Some(id);
                    self.emit_lines(["PIN".to_owned()]);
                }
            }
            Op::Store { access, offset, ref words } => {
                let words: Vec<_> = words.iter().map(|&word| self.format_operand(word)).collect();
                let offset = self.format_operand(offset);
                self.emit_lines(self.scratch.format_store(
                    access,
                    &format!("v{id}"),
                    &offset,
                    &words,
                ));
            }
            _ => {
                let value = self.format_expression(id);
                self.emit_lines([format!("{} v{id} = {value};", get_type_name(node.is_64_bit))]);
            }
        }
    }

    /// Assigns the loop variables in parallel, since the next value of one may be another variable.
    fn emit_loop_end(&mut self, updates: &[(NodeId, NodeId)]) {
        let live: Vec<_> =
            updates.iter().filter(|(variable, _)| self.uses[*variable as usize] > 0).collect();
        for &&(variable, next) in &live {
            let next = self.format_operand(next);
            self.emit_lines([format!(
                "{} next{variable} = {next};",
                get_type_name(self.graph[variable].is_64_bit)
            )]);
        }
        for &(id, _) in live {
            self.emit_lines([match self.is_split_variable(id) {
                true => format!("v{id}_low = low(next{id}), v{id}_high = high(next{id});"),
                false => format!("v{id} = next{id};"),
            }]);
        }
        self.indent_depth -= 1;
        self.emit_lines(["}".to_owned()]);
    }

    fn format_expression(&mut self, id: NodeId) -> String {
        let (is_64_bit, tuning) = (self.graph[id].is_64_bit, self.spec.get_node_tuning(id));
        let names: Vec<_> = self.graph[id]
            .op
            .operands()
            .into_iter()
            .map(|operand| self.format_operand(operand))
            .collect();
        match (&self.graph[id].op, &names[..]) {
            (Op::Nonce, _) => "first_nonce + lane".to_owned(),
            (Op::Input(word), _) => format!("input{}.s{}", word / 4, word % 4),
            (Op::QuadSelect(_), [a, b, c, d]) => format!("share({a}, {b}, {c}, {d})"),
            (Op::QuadShuffle { source: QuadLane::Absolute(n), .. }, [word]) => {
                format!("from_member({word}, {n})")
            }
            (Op::QuadShuffle { source: QuadLane::Relative(n), .. }, [word]) => {
                format!("from_member({word}, id + {n})")
            }
            (Op::SubgroupLaneId, _) => format!("id % {SUBGROUP_SIZE}"),
            (Op::SubgroupBroadcast { .. }, [word, lane_id]) => format!("ASK({word}, {lane_id})"),
            (Op::DatasetHeadLoad(_), [index]) => self.dataset.format_head(index),
            (Op::Unary(UnaryOp::LeadingZeros, _), [a]) => format!("clz({a})"),
            (Op::Unary(UnaryOp::CountOnes, _), [a]) => format!("popcount({a})"),
            (Op::OptimizationBarrier(_), [a]) => format!("settled({a})"),
            (Op::LoopVariable(_), [initial]) => initial.clone(),
            (Op::Unary(UnaryOp::SqrtTimesFour, _), [a]) => format!("four_roots({a})"),
            (Op::Unary(UnaryOp::Low, _), [a]) => format!("low({a})"),
            (Op::Unary(UnaryOp::High, _), [a]) => format!("high({a})"),
            (Op::Unary(UnaryOp::SwapBytes, _), [a]) if is_64_bit => {
                format!("join(swap32(high({a})), swap32(low({a})))")
            }
            (Op::Unary(UnaryOp::SwapBytes, _), [a]) => format!("swap32({a})"),
            (&Op::Binary(kind, _, right), [a, b]) => match kind {
                BinaryOp::Add
                    if !is_64_bit && self.additions.select_next(tuning.multiplied_additions) =>
                {
                    format!("ADD_BY_PRODUCT({a}, {b})")
                }
                BinaryOp::Add => format!("{a} + {b}"),
                BinaryOp::Sub => format!("{a} - {b}"),
                BinaryOp::Mul => format!("{a} * {b}"),
                BinaryOp::MulHigh => format!("mul_hi({a}, {b})"),
                BinaryOp::Div => format!("{a} / {b}"),
                BinaryOp::Min => format!("min({a}, {b})"),
                BinaryOp::And => format!("{a} & {b}"),
                BinaryOp::Or => format!("{a} | {b}"),
                BinaryOp::Xor => format!("{a} ^ {b}"),
                BinaryOp::Shl => format!("{a} << {b}"),
                BinaryOp::Shr => format!("{a} >> {b}"),
                BinaryOp::ShrSigned => format!("as_uint(as_int({a}) >> {b})"),
                BinaryOp::Rotl => match self.graph.constant_value(right) {
                    Some(bits)
                        if !is_64_bit
                            && self.rotations.select_next(tuning.multiplied_rotations) =>
                    {
                        format!("rotate_by_product({a}, {bits})")
                    }
                    Some(bits) => format_rotation(a.clone(), bits as u32, is_64_bit),
                    None => format!("rotate({a}, {b})"),
                },
                BinaryOp::Join => format!("join({a}, {b})"),
            },
            (Op::ConstantLoad { table, .. }, [index]) => format!("table{table}[{index}]"),
            (&Op::Lookup { table, shift, rotation, .. }, [word]) => {
                self.tables.format_lookup(table, word, shift, rotation)
            }
            (&Op::ExtractWord(load, index), [name]) => match self.graph[load].op {
                Op::Load { access, .. } => self.scratch.format_loaded_word(access, name, index),
                _ => format!("{name}[{}].s{}", index / 4, index % 4),
            },
            (other, _) => unreachable!("{other:?} is not an expression"),
        }
    }
}
