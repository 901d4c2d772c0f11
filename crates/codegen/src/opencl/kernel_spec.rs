//! A kernel's interface to its program: which nonces it processes, and where its digests are
//! stored.

use std::collections::BTreeSet;

use ir::Tuning;
use ir::graph::{NodeId, Op};

use super::emit_line;
use crate::{COUNTER_WORDS, MAX_SOLUTIONS, TunedStage};

/// What a kernel does with its digests.
#[derive(Clone, Copy)]
pub enum Epilogue {
    /// Stores them in the state buffer.
    Store,
    /// Stores them in the state buffer, and appends each nonce to the list of its arm of the next
    /// branch.
    StoreAndPartition { first_arm: usize, arm_count: usize, shift: u32 },
    /// Stores each contiguously in the state buffer.
    StoreEntries,
    /// The only output is the top word, which is compared with the threshold.
    ReportSolutions,
}

pub struct KernelSpec {
    pub name: String,
    /// Each stage, with the ID of its first node.
    pub stages: Vec<(TunedStage, NodeId)>,
    /// The branch arm whose nonces the kernel processes. Arms are numbered across the whole chain.
    pub branch_arm: Option<usize>,
    pub epilogue: Epilogue,
    pub pass_count: u32,
    pub keeps_scratch: bool,
    pub dataset_buffer_count: usize,
    /// The number of 16-byte chunks in the program's longest digest.
    pub state_chunk_count: usize,
}

impl KernelSpec {
    /// Returns the kernel-wide tuning parameters: those of the stage with the largest work-group
    /// size.
    pub(super) fn get_tuning(&self) -> Tuning {
        let tunings = self.stages.iter().map(|(stage, _)| stage.tuning);
        tunings.max_by_key(|tuning| tuning.group_size).unwrap_or_default()
    }

    /// Returns the tuning parameters of the stage that contains node `id`.
    pub(super) fn get_node_tuning(&self, id: NodeId) -> Tuning {
        let stage = self.stages.iter().rfind(|&&(_, first_node)| first_node <= id);
        stage.map_or_else(Tuning::default, |(stage, _)| stage.tuning)
    }

    pub(super) fn emit_signature(&self, source: &mut String) {
        let buffer = |n| format!(", __global const uint4 *restrict dataset{n}");
        let dataset: String = (0..self.dataset_buffer_count).map(buffer).collect();
        emit_line!(source, "\n__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))");
        emit_line!(source, "void {}(ARGUMENTS{dataset}) {{", self.name);
        emit_line!(source, "    const uint id = get_local_id(0);");
    }

    /// Opens the block that hashes the nonce with index `lane`, and loads its input. If
    /// `is_convergent`, either all work-items of a work-group enter the block or none does.
    pub(super) fn emit_prologue(
        &self,
        source: &mut String,
        ops: &[&Op],
        is_persistent: bool,
        is_convergent: bool,
    ) {
        let (subgroup_size, chunk_count) =
            (self.get_tuning().get_subgroup_size(), self.state_chunk_count);
        let (total, lane) = match self.branch_arm {
            None => ("count".to_owned(), "slot".to_owned()),
            Some(arm) => {
                (format!("LIST_LENGTH({arm})"), format!("LIST({chunk_count}, {arm})[slot]"))
            }
        };
        // With convergent control flow, surplus work-items rehash the last nonce and store nothing.
        let (next, slot) = match is_convergent {
            true => ("first", format!("min(item / {subgroup_size}, total - 1)")),
            false => ("first + id", "item".to_owned()),
        };
        let block = match is_persistent {
            true => {
                format!("for (; {next} < {subgroup_size} * total; first += get_global_size(0))")
            }
            // Every work-group has at least one nonce, and PoCL miscompiles barriers in a branch.
            false if is_convergent => "/* always */".to_owned(),
            false => format!("if ({next} < total)"),
        };
        emit_line!(source, "    const uint total = {total};");
        emit_line!(source, "    uint first = get_group_id(0) * GROUP_SIZE;");
        emit_line!(source, "    {block} {{");
        emit_line!(source, "        const uint item = first + id, slot = {slot}, lane = {lane};");
        let get_input_chunk =
            |op: &&Op| if let Op::Input(word) = op { Some(word / 4) } else { None };
        for chunk in ops.iter().filter_map(get_input_chunk).collect::<BTreeSet<_>>() {
            emit_line!(source, "        const uint4 input{chunk} = STATE({chunk});");
        }
    }

    /// Stores or reports the digest, and closes the kernel.
    pub(super) fn emit_epilogue(&self, source: &mut String, outputs: &[String]) {
        let stores = outputs.chunks(4).enumerate().map(|(chunk, words)| {
            let words: Vec<_> = words.iter().map(String::as_str).chain(["0u"; 3]).take(4).collect();
            let destination = match self.epilogue {
                Epilogue::StoreEntries => format!("ENTRY({}, {chunk})", outputs.len().div_ceil(4)),
                _ => format!("STATE({chunk})"),
            };
            format!("{destination} = (uint4)({});", words.join(", "))
        });
        let statements: Vec<_> = match self.epilogue {
            Epilogue::Store | Epilogue::StoreEntries => stores.collect(),
            Epilogue::StoreAndPartition { first_arm, arm_count, shift } => {
                assert!(
                    first_arm + arm_count < COUNTER_WORDS,
                    "{} branch arms exceed the maximum of {}",
                    first_arm + arm_count,
                    COUNTER_WORDS - 1
                );
                // Each atomic has a constant address, so the driver can aggregate those of a warp.
                let append_to_arm = |choice: usize| {
                    let (chunk_count, arm) = (self.state_chunk_count, first_arm + choice);
                    let destination =
                        format!("LIST({chunk_count}, {arm})[atomic_inc(&LIST_LENGTH({arm}))]");
                    format!(
                        "if (({} >> {shift}) % {arm_count} == {choice}) {destination} = lane;",
                        outputs[0]
                    )
                };
                stores.chain((0..arm_count).map(append_to_arm)).collect()
            }
            Epilogue::ReportSolutions => vec![
                format!(
                    "const uint find = {} <= threshold ? atomic_inc(results) : ~0u;",
                    outputs[0]
                ),
                format!(
                    "if (find < {MAX_SOLUTIONS}) results[{COUNTER_WORDS} + find] = first_nonce + lane;"
                ),
            ],
        };
        emit_line!(
            source,
            "        if (item == {} * slot) {{",
            self.get_tuning().get_subgroup_size()
        );
        for statement in statements {
            emit_line!(source, "            {statement}");
        }
        emit_line!(source, "        }}\n    }}\n}}");
    }
}
