//! `adit completions` and `adit manual`: shell completion scripts and man pages.

use std::io::{self, Write};

use clap_complete::Shell;
use clap_mangen::Man;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManualArgs {
    /// The subcommand whose page is printed
    command: Option<String>,
}

pub fn print_completions(args: CompletionsArgs, mut cli: clap::Command) -> anyhow::Result<()> {
    // The generator panics on a broken pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "adit", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub fn print_manual(args: ManualArgs, cli: clap::Command) -> anyhow::Result<()> {
    let mut page = cli.disable_help_subcommand(true);
    page.build();
    if let Some(name) = args.command {
        let subcommand = page.find_subcommand(&name).cloned();
        page = subcommand.ok_or_else(|| anyhow::anyhow!("unknown command {name:?}"))?;
    }
    Ok(Man::new(page).render(&mut io::stdout())?)
}
