//! `--param`: an algorithm's parameters, and its blockchain context.

use std::fs::File;
use std::io::{BufRead, BufReader};

use adit_core::{Algorithm, AlgorithmError, Context, ContextInput, Scratchpad, ScratchpadLoader};
use anyhow::Context as _;
use config::AlgorithmSettings;

/// Approximately the size of a production scratchpad.
const SAMPLE_SCRATCHPAD_BYTES: usize = 256 << 20;

/// Returns the parameterized algorithm and its context, which is `None` if its input is missing.
pub fn apply_parameters(
    settings: &AlgorithmSettings,
    mut algorithm: Algorithm,
) -> anyhow::Result<(Algorithm, Option<Context>)> {
    let context_input = algorithm.info().context_input;
    let (mut height, mut context) = (None, context_input.is_none().then(Context::default));
    for (key, value) in settings.iter_parameters() {
        match (context_input, key.to_lowercase().as_str()) {
            (Some(ContextInput::Height), "height") => {
                let describe_error =
                    || format!("the height must be a non-negative integer, not {value:?}");
                height = Some(value.trim().parse().with_context(describe_error)?);
            }
            (Some(ContextInput::Scratchpad), "scratchpad") => {
                let describe_error = || format!("cannot use {value} as the scratchpad");
                let scratchpad = read_scratchpad(value).with_context(describe_error)?;
                context = Some(Context::from_scratchpad(scratchpad.snapshot()));
            }
            (Some(ContextInput::SeedHash), "seed_hash") => {
                let describe_error =
                    || format!("the seed hash must be 64 hex digits, not {value:?}");
                let seed =
                    hex::FromHex::from_hex(value.trim()).ok().with_context(describe_error)?;
                context = Some(Context { seed: Some(seed), ..Context::default() });
            }
            _ => algorithm = config::apply_parameter(algorithm, key, value)?,
        }
    }
    algorithm.solver().check_parameters()?;
    Ok((algorithm, height.map(|height| algorithm.create_context(height)).transpose()?.or(context)))
}

/// Returns `context`, or else a synthetic context of realistic size for measurements.
pub fn get_context_or_sample(
    algorithm: Algorithm,
    context: Option<Context>,
) -> Result<Context, AlgorithmError> {
    context.map_or_else(|| algorithm.create_sample_context(SAMPLE_SCRATCHPAD_BYTES), Ok)
}

/// The syntax of the `--param` that supplies the context of `algorithm`.
pub fn get_required_parameter(algorithm: Algorithm) -> &'static str {
    match algorithm.info().context_input {
        Some(ContextInput::Scratchpad) => "scratchpad=FILE",
        Some(ContextInput::SeedHash) => "seed_hash=HEX",
        _ => "height=N",
    }
}

/// Reads a file of raw entries, without a second copy in memory.
fn read_scratchpad(path: &str) -> anyhow::Result<Scratchpad> {
    let mut file = BufReader::new(File::open(path)?);
    let mut loader = ScratchpadLoader::new()?;
    while let bytes @ [_, ..] = file.fill_buf()? {
        loader.extend(bytes)?;
        let length = bytes.len();
        file.consume(length);
    }
    Ok(loader.finish()?)
}
