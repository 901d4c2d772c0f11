//! External test vectors and real blocks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use adit_core::{Batch, Digest, JobFormat, Target, Work, top_word};
use devices::{BatchAllocation, WorkSource};
use serde_json::Value;

use super::*;

/// The test vectors that share one OpenCL program.
struct VectorGroup {
    algorithm: Algorithm,
    inputs: Vec<(Vec<u8>, Context)>,
    digests: Vec<Digest>,
}

/// Returns the algorithm and the context specified by `vector`.
fn parse_algorithm_and_context(vector: &Value) -> (Algorithm, Context) {
    let mut algorithm = registry::find_algorithm(vector["algorithm"].as_str().unwrap()).unwrap();
    let mut context = Context::default();
    for (key, value) in vector["params"].as_object().into_iter().flatten() {
        match key.as_str() {
            "height" => context = algorithm.create_context(value.as_u64().unwrap()).unwrap(),
            "scratchpad" => {
                let [seed, entry_count] =
                    ["seed", "entries"].map(|key| value[key].as_u64().unwrap());
                let scratchpad = Scratchpad::generate(seed, entry_count as usize).unwrap();
                for addendum in value["addenda"].as_array().into_iter().flatten() {
                    scratchpad.apply(&hex::decode(addendum.as_str().unwrap()).unwrap()).unwrap();
                }
                context.scratchpad = Some(scratchpad.snapshot());
            }
            _ => {
                algorithm = algorithm
                    .with_parameter(key, value.to_string().trim_matches(['"', '[', ']']))
                    .unwrap()
            }
        }
    }
    (algorithm, context)
}

/// Lists the vector files of the registry and of each algorithm crate.
fn list_vector_files() -> impl Iterator<Item = PathBuf> {
    let list_entries =
        |path| fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    list_entries(crates.join("algorithms"))
        .chain([crates.join("registry")])
        .flat_map(move |directory| list_entries(directory.join("tests/vectors")))
}

fn load_vector_groups() -> Vec<VectorGroup> {
    let mut groups = BTreeMap::new();
    for path in list_vector_files() {
        for line in fs::read_to_string(path).unwrap().lines() {
            let vector: Value = serde_json::from_str(line).unwrap();
            let name = vector["algorithm"].as_str().unwrap();
            if registry::find_algorithm(name).unwrap().solver().gpu().is_none() {
                continue;
            }
            let decode_field = |key: &str| hex::decode(vector[key].as_str().unwrap()).unwrap();
            let (algorithm, context) = parse_algorithm_and_context(&vector);
            let empty_group = VectorGroup { algorithm, inputs: vec![], digests: vec![] };
            let group = groups.entry(algorithm.to_string()).or_insert(empty_group);
            let header = algorithm.solver().expand_header(&decode_field("input")).unwrap();
            group.inputs.push((header, context));
            group.digests.push(
                algorithm.info().convert_byte_order(decode_field("digest").try_into().unwrap()),
            );
        }
    }
    assert!(!groups.is_empty());
    groups.into_values().collect()
}

/// A feed of single-nonce batches, which records the IDs of the works that had a solution.
struct SingleNonceFeed {
    batches: Mutex<Vec<Batch>>,
    solved_work_ids: Mutex<Vec<u64>>,
}

impl WorkSource for SingleNonceFeed {
    fn allocate_batch(&self, _requested_count: u32, _wait: bool) -> BatchAllocation {
        self.batches.lock().unwrap().pop().map_or(BatchAllocation::Stop, BatchAllocation::Batch)
    }

    fn report_batch(&self, batch: &Batch, solutions: &[u32]) {
        self.solved_work_ids.lock().unwrap().extend(solutions.iter().map(|_| batch.work.id));
    }
}

/// Verifies each digest's top word through the mining kernels: the nonce must be a solution at that
/// threshold, and not at the threshold minus 1.
fn assert_top_words(
    device: &dyn PhysicalDevice,
    VectorGroup { algorithm, inputs, digests }: &VectorGroup,
) {
    let (mut batches, mut expected) = (Vec::new(), Vec::new());
    for ((header, context), digest) in inputs.iter().zip(digests) {
        expected.push(batches.len() as u64);
        for threshold in (0..=top_word(digest)).rev().take(2) {
            let (id, target) = (batches.len() as u64, Target::from_threshold(threshold));
            let work = Work { id, header: header.clone(), context: context.clone(), target };
            batches.push(Batch {
                work: Arc::new(work),
                first: algorithm.info().header.read_nonce(header),
                count: 1,
            });
        }
    }
    let feed = SingleNonceFeed { batches: Mutex::new(batches), solved_work_ids: Mutex::default() };
    mock_feed::prepare_miner(device, *algorithm)
        .mine(&feed)
        .unwrap_or_else(|error| panic!("{algorithm}: {error}"));
    let mut solved_work_ids = feed.solved_work_ids.into_inner().unwrap();
    solved_work_ids.sort_unstable();
    assert_eq!(solved_work_ids, expected, "{algorithm}");
}

/// Full digests need a second build of each algorithm's last kernel, which takes minutes for the
/// whole registry. They are therefore compared only for a subset, or for all algorithms with
/// `ADIT_WHOLE_DIGESTS=1`.
#[test]
fn vectors_and_real_blocks_pass() {
    let Some(device) = find_first_device("vectors_and_real_blocks_pass") else { return };
    let compares_all_digests =
        std::env::var_os("ADIT_WHOLE_DIGESTS").is_some_and(|value| value == "1");
    for group in load_vector_groups() {
        let VectorGroup { algorithm, inputs, digests } = &group;
        // A CPU OpenCL driver would need an hour to generate the full-size DAGs.
        if algorithm.has_generated_dataset() && device.info.limits.kind == DeviceType::Cpu {
            continue;
        }
        let uses_blobs = matches!(
            algorithm.info().job_format,
            JobFormat::CryptoNoteBlob | JobFormat::ScratchpadBlob
        );
        if compares_all_digests
            || uses_blobs
            || ["keccak", "x11", "quantus"].contains(&algorithm.info().name)
        {
            let actual_digests = device
                .compute_digests(*algorithm, inputs)
                .unwrap_or_else(|error| panic!("{algorithm}: {error}"));
            assert_eq!(&actual_digests, digests, "{algorithm}");
        } else {
            assert_top_words(&device, &group);
        }
    }
}
