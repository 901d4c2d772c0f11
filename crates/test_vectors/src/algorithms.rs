//! Checks of whole algorithms, on every level that this CPU supports.

use std::collections::BTreeSet;

use adit_core::{Algorithm, Catalog, Context, CpuHasher, Level, Scratchpad, Solution};
use serde_json::{Map, Value};

#[derive(serde::Deserialize)]
struct Vector {
    algorithm: String,
    input: String,
    digest: String,
    #[serde(default, alias = "mix", alias = "witness")]
    proof: String,
    #[serde(default)]
    params: Map<String, Value>,
}

/// Creates a hasher in `context` for each distinct implementation that this CPU runs, with a
/// description. A slow algorithm leaves out the levels that run the same code again, and an
/// interleaved one gets a hasher for each lane count.
pub fn create_distinct_hashers(
    algorithm: Algorithm,
    context: &Context,
) -> Vec<(String, Box<dyn CpuHasher>)> {
    let (solver, best) = (algorithm.solver(), Level::detect_best());
    let memory = solver.get_cpu_memory(best);
    let levels_and_cache_sizes = match (memory.is_cache_bound, memory.dataset) {
        _ if algorithm.has_generated_dataset() => {
            vec![(Level::SCALAR, 0)]
        }
        (false, _) => Level::detect_available().into_iter().map(|level| (level, 0)).collect(),
        (true, Some(_)) => vec![(Level::SCALAR, 0), (best, 0)],
        (true, None) => {
            vec![
                (Level::SCALAR, 0),
                (best, 0),
                (best, 2 * memory.scratch_bytes),
                (best, usize::MAX),
            ]
        }
    };
    let create_hasher = |(level, cache_bytes): (Level, usize)| {
        let mut hasher = solver.create_cpu_hasher(level, cache_bytes).unwrap();
        hasher.set_context(context);
        (format!("{algorithm} on {} with {} lanes", level.name(), hasher.granularity()), hasher)
    };
    levels_and_cache_sizes.into_iter().map(create_hasher).collect()
}

fn generate_scratchpad(specification: &Value) -> Scratchpad {
    let [seed, entry_count] = ["seed", "entries"].map(|key| specification[key].as_u64().unwrap());
    let scratchpad = Scratchpad::generate(seed, entry_count as usize).unwrap();
    for addendum in specification["addenda"].as_array().into_iter().flatten() {
        scratchpad.apply(&hex::decode(addendum.as_str().unwrap()).unwrap()).unwrap();
    }
    scratchpad
}

fn apply_parameters(
    mut algorithm: Algorithm,
    parameters: &Map<String, Value>,
) -> (Algorithm, Context) {
    let mut context = Context::default();
    for (key, value) in parameters {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match key.as_str() {
            "height" => context = algorithm.create_context(value.as_u64().unwrap()).unwrap(),
            "scratchpad" => context.scratchpad = Some(generate_scratchpad(value).snapshot()),
            "seed_hash" => context.seed = Some(hex::FromHex::from_hex(text).unwrap()),
            _ => algorithm = algorithm.with_parameter(key, &text).unwrap(),
        }
    }
    (algorithm, context)
}

/// Checks the digest and the proof of each JSON line of `vectors`.
pub fn check_algorithm_vectors(catalog: Catalog, vectors: &str) {
    assert!(!vectors.is_empty(), "no vectors");
    let (mut failures, mut hashers) = (BTreeSet::new(), Vec::new());
    for line in vectors.lines() {
        let vector: Vector = serde_json::from_str(line).unwrap();
        let algorithm = catalog.find_algorithm(&vector.algorithm).unwrap();
        let (algorithm, context) = apply_parameters(algorithm, &vector.params);
        let input = hex::decode(&vector.input).unwrap();
        // The previous hashers keep a shared light cache alive until the next ones hold it.
        let _previous_hashers =
            std::mem::replace(&mut hashers, create_distinct_hashers(algorithm, &context));
        for (description, hasher) in &mut hashers {
            let Solution { digest, proof } = hasher.compute_solution(&input).unwrap();
            let digest = algorithm.info().convert_byte_order(digest);
            if hex::encode(digest) != vector.digest || hex::encode(proof) != vector.proof {
                failures.insert(description.clone());
            }
        }
    }
    assert!(failures.is_empty(), "{failures:?}");
}
