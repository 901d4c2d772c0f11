//! `adit hash`: the digests of headers.

use std::io::{self, Write};

use anyhow::Context;

use super::parameters;
use crate::rig::DeviceOptions;

#[derive(clap::Args)]
pub struct Args {
    /// The headers, nonce included
    #[arg(value_name = "HEX", required = true)]
    headers: Vec<String>,
}

pub fn print_digests(args: Args, settings: &config::Settings) -> anyhow::Result<()> {
    let (algorithm, context) =
        parameters::apply_parameters(&settings.algorithm, settings.algorithm.get_algorithm()?)?;
    let context = context.with_context(|| {
        format!("{algorithm} needs --param {}", parameters::get_required_parameter(algorithm))
    })?;
    let decode = |(number, text): (usize, &String)| {
        let header = hex::decode(text).with_context(|| format!("header {number} is not hex"))?;
        let header = algorithm
            .solver()
            .expand_header(&header)
            .with_context(|| format!("header {number}"))?;
        Ok((header, context.clone()))
    };
    let inputs: Vec<_> = (1..).zip(&args.headers).map(decode).collect::<anyhow::Result<_>>()?;

    let device = &DeviceOptions::new(settings).open_devices(Some(algorithm))?[0];
    let digests =
        device.compute_digests(algorithm, &inputs).with_context(|| device.label().to_owned())?;
    for ((header, _), digest) in inputs.iter().zip(digests) {
        writeln!(
            io::stdout(),
            "{}",
            hex::encode(algorithm.solver().expand_digest(header, digest)?)
        )?;
    }
    Ok(())
}
