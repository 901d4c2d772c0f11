//! Looks up commands by name, and executes those that change the engine's state.

use engine::{Command, CommandError};

use super::reply::{Reply, record};
use super::reports::{self, Report};
use crate::add_pool::{AddPoolError, NewPool};
use crate::context::MonitorContext;
use crate::derived_stats::FIRST_GROUP;

const MAX_JOINED_COMMAND_COUNT: usize = 16;

enum Action {
    Report(Report),
    Gpu,
    Check,
    Write(WriteCommand),
    /// An sgminer command that Adit does not support, with the reason.
    Unsupported(&'static str),
}

/// A command that requires write access (`W:`). Each `u16` is the status code on success.
enum WriteCommand {
    CheckPrivilege,
    Device(u16, fn(usize) -> Command),
    Pool(u16, fn(usize) -> Command),
    AddPool,
    Quit,
}

fn find_action(name: &str) -> Option<Action> {
    Some(match name {
        "gpu" => Action::Gpu,
        "check" => Action::Check,
        "privileged" => Action::Write(WriteCommand::CheckPrivilege),
        "gpuenable" => Action::Write(WriteCommand::Device(16, Command::EnableDevice)),
        "gpudisable" => Action::Write(WriteCommand::Device(13, Command::DisableDevice)),
        "switchpool" => Action::Write(WriteCommand::Pool(27, Command::SwitchToPool)),
        "enablepool" => Action::Write(WriteCommand::Pool(47, Command::EnablePool)),
        "disablepool" => Action::Write(WriteCommand::Pool(48, Command::DisablePool)),
        "removepool" => Action::Write(WriteCommand::Pool(68, Command::RemovePool)),
        "addpool" => Action::Write(WriteCommand::AddPool),
        "quit" => Action::Write(WriteCommand::Quit),
        "gpuintensity" => Action::Unsupported("Intensity can only be set at startup"),
        "restart" => {
            Action::Unsupported("Adit does not restart itself; use quit and a service manager")
        }
        "save" => Action::Unsupported("Adit never writes a config file"),
        "gpufan" | "gpuengine" | "gpumem" | "gpuvddc" => {
            Action::Unsupported("Adit does not control clocks or voltages or fans")
        }
        _ if name.starts_with("pga") => Action::Unsupported("Adit does not support FPGAs"),
        _ => Action::Report(reports::find_report(name)?),
    })
}

pub async fn execute_command(
    name: &str,
    parameter: &str,
    has_write_access: bool,
    context: &MonitorContext,
) -> Reply {
    match find_action(name) {
        None => reject_unknown_command(),
        Some(Action::Unsupported(reason)) => Reply::error(14, reason),
        Some(Action::Report(report)) => report(&context.control.get_stats(), &context.identity),
        Some(Action::Gpu) => (parameter.trim().parse().ok())
            .and_then(|index| {
                reports::report_gpu(index, &context.control.get_stats(), &context.identity)
            })
            .unwrap_or_else(reject_device_index),
        Some(Action::Check) => check_command(&parameter.to_ascii_lowercase(), has_write_access),
        Some(Action::Write(_)) if !has_write_access => deny_access(name),
        Some(Action::Write(write_command)) => {
            execute_write_command(write_command, parameter, context)
                .await
                .unwrap_or_else(|error_reply| error_reply)
        }
    }
}

/// Executes joined commands such as `summary+devs` on one snapshot. Only reports without a
/// parameter can be joined.
pub fn execute_joined_commands(names: &str, context: &MonitorContext) -> Vec<(String, Reply)> {
    let (stats, mut replies) = (context.control.get_stats(), Vec::<(String, Reply)>::new());
    for name in names.split('+').take(MAX_JOINED_COMMAND_COUNT) {
        if replies.iter().all(|(previous_name, _)| previous_name != name) {
            let reply = match find_action(name) {
                Some(Action::Report(report)) => report(&stats, &context.identity),
                Some(_) => deny_access(name),
                None => reject_unknown_command(),
            };
            replies.push((name.to_owned(), reply));
        }
    }
    replies
}

fn check_command(name: &str, has_write_access: bool) -> Reply {
    let (exists, access) = match find_action(name) {
        None | Some(Action::Unsupported(_)) => ("N", "N"),
        Some(Action::Write(_)) if !has_write_access => ("Y", "N"),
        Some(_) => ("Y", "Y"),
    };
    Reply::success(72, "Check command")
        .with_section("CHECK", [record! {"Exists" => exists, "Access" => access}])
}

async fn execute_write_command(
    write_command: WriteCommand,
    parameter: &str,
    context: &MonitorContext,
) -> Result<Reply, Reply> {
    let index = parameter.trim().parse::<usize>();
    let (code, command) = match write_command {
        WriteCommand::CheckPrivilege => return Ok(Reply::success(46, "Privileged access OK")),
        WriteCommand::Device(code, command) => {
            (code, command(index.map_err(|_| reject_device_index())?))
        }
        WriteCommand::Pool(code, command) => {
            (code, command(index.map_err(|_| reject_pool_index())?))
        }
        WriteCommand::AddPool => (55, parse_add_pool(parameter, context)?),
        WriteCommand::Quit => (0, Command::Stop),
    };
    let message = if matches!(command, Command::Stop) { "BYE" } else { "Done" };
    match context.control.send_command(command).await {
        Ok(_) => Ok(Reply::success(code, message)),
        Err(CommandError::NoSuchDevice(_)) => Err(reject_device_index()),
        Err(CommandError::NoSuchPool(_) | CommandError::NoSuchGroup(_)) => Err(reject_pool_index()),
        Err(error @ CommandError::LastEnabledPool) => Err(Reply::error(51, &error.to_string())),
        Err(error @ CommandError::EngineStopped) => Err(Reply::error(14, &error.to_string())),
    }
}

/// Parses `details` as `URL,USER,PASSWORD[,GROUP]`. No error message includes any of these values.
fn parse_add_pool(details: &str, context: &MonitorContext) -> Result<Command, Reply> {
    let reject_details = |reason: &str| Reply::error(53, reason);
    let fields = split_at_commas(details);
    let (url, user, password, group_index) = match &fields[..] {
        [url, user, password] => (url, user, password, Some(FIRST_GROUP)),
        [url, user, password, group] => (url, user, password, group.trim().parse().ok()),
        _ => return Err(reject_details("addpool requires 3 fields: URL and user and password")),
    };
    let reject_group = || reject_details("addpool's optional fourth field must be a group's index");
    let group_index = group_index.ok_or_else(reject_group)?;
    let pool = NewPool { group_index, url, user, password: Some(password) };
    pool.create_command(context).map_err(|error| match error {
        AddPoolError::NoSuchGroup(_) => reject_group(),
        AddPoolError::TooManyPools => Reply::error(54, "Too many pools"),
        AddPoolError::InvalidUrl(error) => reject_details(&error.to_string()),
    })
}

/// A backslash escapes the next character.
fn split_at_commas(text: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            ',' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

fn reject_unknown_command() -> Reply {
    Reply::error(14, "Invalid command")
}

fn deny_access(name: &str) -> Reply {
    Reply::error(45, &format!("Access denied to '{name}' command"))
}

fn reject_device_index() -> Reply {
    Reply::error(1, "Invalid GPU id")
}

fn reject_pool_index() -> Reply {
    Reply::error(26, "Invalid pool id")
}
