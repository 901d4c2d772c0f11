//! The handle of an algorithm with its parameters set.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use lanes::Level;

use crate::{
    AlgorithmError, AlgorithmInfo, Context, ContextInput, CpuHasher, DatasetSpec, Digest,
    GpuSolver, Solver,
};

/// The height of the sample context of an algorithm that needs only a height.
const SAMPLE_HEIGHT: u64 = 1_806_260;

/// An algorithm with its parameters set. It displays as its name, followed by any parameters that
/// are not the defaults; two handles are equal if they display alike.
#[derive(Clone, Copy)]
pub struct Algorithm(&'static Instance);

type SetParameter = Box<dyn Fn(&str, &str) -> Result<Instance, String> + Send + Sync>;

struct Instance {
    solver: Box<dyn Solver>,
    label: String,
    /// The keys of the parameters that users may set, and their setter.
    parameters: Option<(&'static [&'static str], SetParameter)>,
}

/// The parameters of type `P` that users may set, and the solver `S` that they configure.
pub struct ParameterSchema<P, S> {
    /// The keys, in lower case.
    pub keys: &'static [&'static str],
    /// Parses the value of one of the keys. The error is a message for the user.
    pub set_value: fn(P, &str, &str) -> Result<P, String>,
    /// Creates the solver.
    pub create_solver: fn(AlgorithmInfo, P) -> S,
}

impl<P: Copy + PartialEq + fmt::Display + Send + Sync + 'static, S: Solver> ParameterSchema<P, S> {
    /// Creates an algorithm whose parameters are `defaults`.
    pub fn create_algorithm(&'static self, info: AlgorithmInfo, defaults: P) -> Algorithm {
        Algorithm(Box::leak(Box::new(self.create_instance(info, defaults, defaults))))
    }

    fn create_instance(&'static self, info: AlgorithmInfo, defaults: P, values: P) -> Instance {
        let set_parameter = move |key: &str, value: &str| {
            Ok(self.create_instance(info, defaults, (self.set_value)(values, key, value)?))
        };
        let name = info.name;
        Instance {
            solver: Box::new((self.create_solver)(info, values)),
            label: if values == defaults { name.to_owned() } else { format!("{name} ({values})") },
            parameters: Some((self.keys, Box::new(set_parameter))),
        }
    }
}

/// A header and its correct digest.
#[derive(Clone, Debug)]
pub struct KnownAnswer {
    /// The header, including its nonce.
    pub header: Vec<u8>,
    /// The context that it is hashed in.
    pub context: Context,
    /// The expected digest.
    pub digest: Digest,
}

impl Algorithm {
    /// Creates an algorithm without parameters. `solver` lives until the process ends.
    pub fn new(solver: impl Solver) -> Self {
        let label = solver.info().name.to_owned();
        Self(Box::leak(Box::new(Instance { solver: Box::new(solver), label, parameters: None })))
    }

    /// The implementation.
    pub fn solver(self) -> &'static dyn Solver {
        &*self.0.solver
    }

    /// The metadata.
    pub fn info(self) -> &'static AlgorithmInfo {
        self.solver().info()
    }

    /// Whether [`Self::with_parameter`] accepts the lower-case `key`.
    pub fn has_parameter(self, key: &str) -> bool {
        self.0.parameters.as_ref().is_some_and(|(keys, _)| keys.contains(&key))
    }

    /// Returns this algorithm with the parameter `key`, in any case, parsed from `value`.
    pub fn with_parameter(self, key: &str, value: &str) -> Result<Self, AlgorithmError> {
        // Instances are interned, so that reloading a configuration leaks no further ones.
        static INSTANCES: Mutex<Vec<Algorithm>> = Mutex::new(Vec::new());

        let lowercase_key = key.to_lowercase();
        let parameters = self.0.parameters.as_ref().filter(|_| self.has_parameter(&lowercase_key));
        let Some((_, set_parameter)) = parameters else {
            let algorithm = self.info().name;
            return Err(AlgorithmError::UnknownParameter { algorithm, key: key.to_owned() });
        };
        let instance =
            set_parameter(&lowercase_key, value).map_err(AlgorithmError::InvalidParameter)?;
        let mut instances = INSTANCES.lock().unwrap_or_else(PoisonError::into_inner);
        let interned = instances.iter().find(|other| other.0.label == instance.label).copied();
        Ok(interned.unwrap_or_else(|| *instances.push_mut(Self(Box::leak(Box::new(instance))))))
    }

    /// Whether devices generate a dataset for each epoch, such as Ethash's DAG.
    pub fn has_generated_dataset(self) -> bool {
        self.solver().dataset().and_then(DatasetSpec::generator).is_some()
    }

    /// Returns the GPU implementation, or [`AlgorithmError::CpuOnly`].
    pub fn require_gpu(self) -> Result<&'static dyn GpuSolver, AlgorithmError> {
        self.solver().gpu().ok_or(AlgorithmError::CpuOnly(self.info().name))
    }

    /// Creates the scalar hasher, which verifies shares and devices.
    pub fn create_reference_hasher(self) -> Result<Box<dyn CpuHasher>, AlgorithmError> {
        self.solver().create_cpu_hasher(Level::SCALAR, 0)
    }

    /// Hashes one header with a new reference hasher. To hash many, keep a [`CpuHasher`].
    pub fn hash_header(self, header: &[u8], context: &Context) -> Result<Digest, AlgorithmError> {
        let mut hasher = self.create_reference_hasher()?;
        hasher.set_context(context);
        Ok(hasher.compute_solution(header)?.digest)
    }

    /// Creates the context of the block at `height`, for [`ContextInput::Height`].
    pub fn create_context(self, height: u64) -> Result<Context, AlgorithmError> {
        let dataset = self.solver().dataset();
        dataset.map_or_else(|| Ok(Context::at_height(height)), |spec| spec.create_context(height))
    }

    /// Creates the context of the first block of the epoch whose seed hash is `seed`.
    pub fn create_epoch_context(self, seed: &[u8; 32]) -> Result<Context, AlgorithmError> {
        let generator = self.solver().dataset().and_then(DatasetSpec::generator);
        self.create_context(generator.ok_or(AlgorithmError::MissingEpoch)?.find_first_height(seed)?)
    }

    /// Computes the seed hash of the epoch of the block at `height`.
    pub fn compute_epoch_seed(self, height: u64) -> Result<[u8; 32], AlgorithmError> {
        let epoch = self.create_context(height)?.epoch.ok_or(AlgorithmError::MissingEpoch)?;
        Ok(epoch.generator.compute_seed(&epoch))
    }

    /// Creates the context of [`Self::create_known_answer`], in which any dataset is small.
    pub fn create_test_context(self) -> Result<Context, AlgorithmError> {
        let dataset = self.solver().dataset();
        dataset.map_or_else(|| self.create_sample_context(0), DatasetSpec::create_test_context)
    }

    /// Creates a synthetic context for benchmarks and the demo. A scratchpad gets `sample_bytes`.
    pub fn create_sample_context(self, sample_bytes: usize) -> Result<Context, AlgorithmError> {
        if let Some(dataset) = self.solver().dataset() {
            return dataset.create_sample_context(sample_bytes);
        }
        Ok(match self.info().context_input {
            Some(ContextInput::Height) => Context::at_height(SAMPLE_HEIGHT),
            Some(ContextInput::SeedHash) => Context::from_seed(std::array::from_fn(|i| i as u8)),
            Some(ContextInput::Scratchpad) | None => Context::default(),
        })
    }

    /// Creates the vector that a device must reproduce before it mines. With default parameters
    /// the digest is from outside Adit; with others, from the reference hasher.
    pub fn create_known_answer(self) -> Result<KnownAnswer, AlgorithmError> {
        let (info, context) = (self.info(), self.create_test_context()?);
        let header = match info.known_header {
            Some(text) => hex::decode(text).expect("known_header is hex"),
            None => (0..info.header.typical_bytes).map(|i| i as u8).collect(),
        };
        let digest = if self.0.label == info.name {
            let digest = hex::FromHex::from_hex(info.known_digest);
            info.convert_byte_order(digest.expect("known_digest is 64 hex digits"))
        } else {
            self.hash_header(&header, &context)?
        };
        Ok(KnownAnswer { header, context, digest })
    }
}

impl PartialEq for Algorithm {
    fn eq(&self, other: &Self) -> bool {
        self.0.label == other.0.label
    }
}

impl Eq for Algorithm {}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.label)
    }
}

impl fmt::Debug for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
