//! Parses the commands that the page posts to `/command`.

use engine::Command;
use serde_json::Value;

use crate::add_pool::{AddPoolError, NewPool};
use crate::context::MonitorContext;

/// No message includes text from the request.
#[derive(Debug, thiserror::Error)]
pub enum InvalidCommand {
    #[error("the field `command` must name a command")]
    UnknownName,
    #[error("the field `{0}` must be a non-negative integer")]
    MissingIndex(&'static str),
    #[error("the field `{0}` must be a non-empty string")]
    MissingText(&'static str),
    #[error(transparent)]
    AddPool(#[from] AddPoolError),
}

pub fn parse_command(request: &Value, context: &MonitorContext) -> Result<Command, InvalidCommand> {
    let get_index = |field: &'static str| {
        let index = request[field].as_u64().and_then(|index| usize::try_from(index).ok());
        index.ok_or(InvalidCommand::MissingIndex(field))
    };
    let get_text = |field: &'static str| {
        let text = request[field].as_str().filter(|text| !text.is_empty());
        text.ok_or(InvalidCommand::MissingText(field))
    };
    Ok(match request["command"].as_str().unwrap_or_default() {
        "pause" => Command::Pause,
        "resume" => Command::Resume,
        "enable_device" => Command::EnableDevice(get_index("index")?),
        "disable_device" => Command::DisableDevice(get_index("index")?),
        "switch_pool" => Command::SwitchToPool(get_index("index")?),
        "enable_pool" => Command::EnablePool(get_index("index")?),
        "disable_pool" => Command::DisablePool(get_index("index")?),
        "remove_pool" => Command::RemovePool(get_index("index")?),
        "add_pool" => NewPool {
            group_index: get_index("group")?,
            url: get_text("url")?,
            user: get_text("user")?,
            password: get_text("password").ok(),
        }
        .create_command(context)?,
        _ => return Err(InvalidCommand::UnknownName),
    })
}
