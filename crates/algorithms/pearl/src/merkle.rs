//! BLAKE3's tree over a matrix, whose leaves are chunks of 1024 bytes.
//!
//! Node `index` of `level` covers the chunks from `index << level`. A last node without a sibling
//! is its own parent.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::{Mutex, PoisonError};
use std::thread;

use blake3::CHUNK_LEN;
use blake3::hazmat::{
    ChainingValue, HasherExt, Mode, merge_subtrees_non_root, merge_subtrees_root,
};

use crate::matrix::Matrix;

/// The lowest level that is stored. Its subtrees fill BLAKE3's widest vectors twice.
const STORED_LEVEL: u32 = 5;
/// The number of subtrees that a thread takes at once: 4 MiB, or about a millisecond.
const SUBTREES_PER_TASK: usize = 128;
const MAX_THREAD_COUNT: usize = 8;

/// A BLAKE3 key or root hash.
pub(crate) type Hash = [u8; 32];

/// The level and the index of a node.
pub(crate) type NodePosition = (u32, usize);

/// The upper levels of a matrix's tree. They also serve a matrix that differs in its first chunk.
pub(crate) struct MerkleTree {
    key: Hash,
    pub leaf_count: usize,
    /// The bytes of any stored subtree whose entries are all the matrix's fill.
    constant_subtree: Vec<u8>,
    /// The levels from [`STORED_LEVEL`] upwards, without the root.
    levels: Vec<Vec<ChainingValue>>,
    /// The sibling of the first node of each level below the root.
    first_leaf_siblings: Vec<ChainingValue>,
}

impl MerkleTree {
    /// Hashes `matrix`, which has more than one chunk, on several threads if it is large.
    pub fn new(key: Hash, matrix: &Matrix) -> Self {
        let leaf_count = (matrix.row_count * matrix.row_length).div_ceil(CHUNK_LEN);
        let mut tree = Self {
            key,
            leaf_count,
            constant_subtree: vec![matrix.fill.cast_unsigned(); CHUNK_LEN << STORED_LEVEL],
            levels: Vec::new(),
            first_leaf_siblings: Vec::new(),
        };
        let mut nodes = tree.hash_stored_subtrees(matrix);
        while nodes.len() > 1 {
            let parents = nodes.chunks(2).map(|children| match children {
                [left, right] => merge_nodes(&key, left, right),
                _ => children[0],
            });
            let parents = parents.collect();
            tree.levels.push(std::mem::replace(&mut nodes, parents));
        }
        tree.first_leaf_siblings = (0..get_height(leaf_count))
            .map(|level| tree.compute_node(matrix, (level, 1)))
            .collect();
        tree
    }

    fn hash_stored_subtrees(&self, matrix: &Matrix) -> Vec<ChainingValue> {
        let mut nodes = vec![ChainingValue::default(); self.leaf_count.div_ceil(1 << STORED_LEVEL)];
        let thread_count = (thread::available_parallelism().map_or(1, NonZero::get))
            .min(nodes.len() / SUBTREES_PER_TASK)
            .min(MAX_THREAD_COUNT);
        let tasks = Mutex::new(nodes.chunks_mut(SUBTREES_PER_TASK).enumerate());
        let take_task = || tasks.lock().unwrap_or_else(PoisonError::into_inner).next();
        let run_tasks = || {
            while let Some((task_index, nodes)) = take_task() {
                for (node, index) in nodes.iter_mut().zip(task_index * SUBTREES_PER_TASK..) {
                    *node = self.hash_subtree(matrix, (STORED_LEVEL, index));
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..thread_count {
                // If a thread cannot start, the others take its tasks.
                let _ = thread::Builder::new().spawn_scoped(scope, run_tasks);
            }
            run_tasks();
        });
        nodes
    }

    /// Hashes the chunks below a node of at most [`STORED_LEVEL`].
    fn hash_subtree(&self, matrix: &Matrix, (level, index): NodePosition) -> ChainingValue {
        let first_leaf = index << level;
        let offset = first_leaf * CHUNK_LEN;
        let length = (self.leaf_count - first_leaf).min(1 << level) * CHUNK_LEN;
        match matrix.is_constant(offset, length) {
            true => hash_chunks(&self.key, first_leaf, &self.constant_subtree[..length]),
            false => hash_chunks(&self.key, first_leaf, &matrix.read_bytes(offset, length)),
        }
    }

    /// Returns the value of a node below the root.
    pub fn compute_node(&self, matrix: &Matrix, (level, index): NodePosition) -> ChainingValue {
        if index == 0 {
            let siblings = &self.first_leaf_siblings[..level as usize];
            let first_leaf = self.hash_subtree(matrix, (0, 0));
            return siblings
                .iter()
                .fold(first_leaf, |left, right| merge_nodes(&self.key, &left, right));
        }
        match level.checked_sub(STORED_LEVEL) {
            Some(stored_level) => self.levels[stored_level as usize][index],
            None => self.hash_subtree(matrix, (level, index)),
        }
    }

    /// Returns the keyed hash of `matrix`, from its first chunk and one path.
    pub fn compute_root(&self, matrix: &Matrix) -> Hash {
        let level = get_height(self.leaf_count) - 1;
        let left = self.compute_node(matrix, (level, 0));
        merge_root(&self.key, &left, &self.first_leaf_siblings[level as usize])
    }
}

/// Returns the level of the root.
fn get_height(leaf_count: usize) -> u32 {
    leaf_count.next_power_of_two().ilog2()
}

fn hash_chunks(key: &Hash, first_leaf: usize, bytes: &[u8]) -> ChainingValue {
    let offset = first_leaf as u64 * CHUNK_LEN as u64;
    blake3::Hasher::new_keyed(key).set_input_offset(offset).update(bytes).finalize_non_root()
}

fn merge_nodes(key: &Hash, left: &ChainingValue, right: &ChainingValue) -> ChainingValue {
    merge_subtrees_non_root(left, right, Mode::KeyedHash(key))
}

fn merge_root(key: &Hash, left: &ChainingValue, right: &ChainingValue) -> Hash {
    merge_subtrees_root(left, right, Mode::KeyedHash(key)).into()
}

/// Returns the leaves that hold the rows of the ascending `row_indices`, ascending.
pub(crate) fn list_leaves(row_indices: &[u32], row_length: usize) -> Vec<usize> {
    let list_row_leaves = |&row_index: &u32| {
        let offset = row_index as usize * row_length;
        offset / CHUNK_LEN..(offset + row_length).div_ceil(CHUNK_LEN)
    };
    let mut leaves: Vec<usize> = row_indices.iter().flat_map(list_row_leaves).collect();
    leaves.dedup();
    leaves
}

/// Returns the nodes that connect the ascending `leaves` to the root, in the order of a proof.
pub(crate) fn list_siblings(leaves: &[usize], leaf_count: usize) -> Vec<NodePosition> {
    let (mut siblings, mut indices) = (Vec::new(), leaves.to_vec());
    for level in 0..get_height(leaf_count) {
        let is_needed =
            |index: &usize| index << level < leaf_count && indices.binary_search(index).is_err();
        let needed = indices.iter().map(|index| index ^ 1).filter(is_needed);
        siblings.extend(needed.map(|index| (level, index)));
        indices.iter_mut().for_each(|index| *index /= 2);
        indices.dedup();
    }
    siblings
}

/// Returns the root of a tree of `leaf_count` leaves, from the `chunks` of the ascending `leaves`
/// and the values of their [`list_siblings`]. `None` if `siblings` has another length.
pub(crate) fn reconstruct_root(
    key: &Hash,
    leaf_count: usize,
    leaves: &[usize],
    chunks: &[u8],
    siblings: &[ChainingValue],
) -> Option<Hash> {
    let positions =
        Some(list_siblings(leaves, leaf_count)).filter(|it| it.len() == siblings.len())?;
    let hash_leaf = |(&leaf, chunk)| ((0, leaf), hash_chunks(key, leaf, chunk));
    let nodes = (positions.into_iter().zip(siblings.iter().copied()))
        .chain(leaves.iter().zip(chunks.chunks(CHUNK_LEN)).map(hash_leaf))
        .collect();
    let tree = PartialTree { key, leaf_count, nodes };
    let level = get_height(leaf_count).checked_sub(1)?;
    Some(merge_root(key, &tree.compute_node((level, 0))?, &tree.compute_node((level, 1))?))
}

/// The nodes that a proof supplies.
struct PartialTree<'a> {
    key: &'a Hash,
    leaf_count: usize,
    nodes: HashMap<NodePosition, ChainingValue>,
}

impl PartialTree<'_> {
    fn compute_node(&self, (level, index): NodePosition) -> Option<ChainingValue> {
        if let Some(&node) = self.nodes.get(&(level, index)) {
            return Some(node);
        }
        let (level, right_index) = (level.checked_sub(1)?, 2 * index + 1);
        let left = self.compute_node((level, 2 * index))?;
        match right_index << level < self.leaf_count {
            true => Some(merge_nodes(self.key, &left, &self.compute_node((level, right_index))?)),
            false => Some(left),
        }
    }
}
