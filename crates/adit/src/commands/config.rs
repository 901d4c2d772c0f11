//! `adit config`: the effective configuration.

use std::io::{self, Write};

use config::{Config, EffectiveConfig, Secrets};

pub fn print_config(config: &Config) -> anyhow::Result<()> {
    let output = &config.settings.output;
    let secrets = if output.with_secrets { Secrets::Included } else { Secrets::Redacted };
    if !output.json {
        return print_toml(config, secrets);
    }
    Ok(writeln!(io::stdout(), "{}", EffectiveConfig::new(config)?.to_json(secrets))?)
}

pub fn print_toml(config: &Config, secrets: Secrets) -> anyhow::Result<()> {
    let effective = EffectiveConfig::new(config)?;
    if secrets == Secrets::Redacted && effective.has_secrets() {
        tracing::info!("secrets are hidden; `adit config --with-secrets` prints them");
    }
    Ok(write!(io::stdout(), "{}", effective.to_toml(secrets))?)
}
