//! The command line.

mod calibration;
mod commands;
mod device_selection;
mod exit;
mod invocation;
mod kernel_files;
mod logging;
mod mining;
mod mining_groups;
mod monitor_ports;
mod process_priority;
mod rig;
#[cfg(test)]
mod test_support;

use std::io::{self, Write};

fn main() {
    platform::restrict_allocator_arenas();
    let (command, config) = invocation::parse_command_line();
    logging::start_log(&config.settings.log);
    config.notices.iter().for_each(|notice| tracing::warn!("{notice}"));
    exit::exit_after(|| {
        commands::run_command(command, config)?;
        Ok(io::stdout().flush()?)
    })
}
