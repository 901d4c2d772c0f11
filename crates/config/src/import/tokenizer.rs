//! Splits a command line into flags with their values.

use std::collections::VecDeque;

use super::key_tables::is_known_name;
use super::short_flags;
use super::transport_security::is_transport_key;
use super::tree::{Node, Value, parse_boolean_word};
use crate::diagnostics::Diagnostics;
use crate::error::Origin;
use crate::schema::Key;

/// SRBMiner's short flags of two letters, and XMRig's numeric ones.
const FLAG_SYNONYMS: [(&str, &str); 4] =
    [("-ac", "--algorithm-cpu"), ("-ag", "--algorithm-gpu"), ("-4", "--ipv4"), ("-6", "--ipv6")];
/// ethminer separates the items of these flags with spaces.
const MULTI_VALUE_FLAGS: [&str; 5] =
    ["cu-devices", "cuda-devices", "cl-devices", "opencl-device", "opencl-devices"];
const PASSWORD_FLAGS: [&str; 3] = ["p", "pass", "password"];
/// Word processors and web pages replace hyphens with these.
const TYPOGRAPHIC_DASHES: [char; 4] = ['\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}'];

/// Mining has no positional arguments, so one that follows a foreign flag is its value.
pub fn split_arguments(arguments: &[String], diagnostics: &mut Diagnostics) -> Vec<Node> {
    let mut arguments = VecDeque::from(arguments.to_vec());
    // A shell passes the line ending of a script that was saved on Windows.
    if let Some(last) = arguments.pop_back().filter(|last| last != "\r") {
        arguments.push_back(last.strip_suffix('\r').unwrap_or(&last).to_owned());
    }
    let mut nodes: Vec<Node> = Vec::new();
    while let Some(argument) = arguments.pop_front() {
        let synonym = FLAG_SYNONYMS.iter().find(|(short, _)| *short == argument);
        let argument = synonym.map_or(&*argument, |(_, long)| long);
        let error = match (split_flag(argument), find_long_name_after_one_dash(argument)) {
            (Some((key, inline_value)), None) => {
                let value = take_value(key, inline_value, &mut arguments);
                let origin = Origin::default().with_key(key);
                nodes.push(Node { origin, value: value.map_or(Value::Absent, Value::Text) });
                continue;
            }
            (_, Some(name)) => format!("-{name}: a long flag requires two dashes"),
            _ if argument.starts_with(TYPOGRAPHIC_DASHES) => {
                "a flag starts with a typographic dash; retype it with hyphens".to_owned()
            }
            // The argument is not quoted in the error: it may be part of a password.
            _ => format!(
                "{}: followed by an unexpected argument; put a value with spaces in quotes",
                nodes.last().map_or("adit".to_owned(), |it| it.origin.format_key(&it.origin.key))
            ),
        };
        diagnostics.add_error(Origin::default().create_error(error));
        while arguments.pop_front_if(|next| !is_flag(next)).is_some() {}
    }
    nodes
}

/// Returns the value of the flag `key`, and removes it from `arguments` unless it is inline.
fn take_value(
    key: &str,
    inline_value: Option<&str>,
    arguments: &mut VecDeque<String>,
) -> Option<String> {
    let letter = key.parse().ok();
    let native_key = match letter {
        Some(letter) if short_flags::is_foreign(letter) => None,
        Some(letter) => Key::find_by_letter(letter),
        None => Key::find_by_name(&key.to_lowercase()),
    };
    let is_switch = native_key.is_some_and(Key::is_switch);
    let accepts = |value: &str| match key {
        // ethminer's pool, and lolMiner's config file and algorithm.
        "P" => value.contains(':') && !is_flag(value),
        "json" | "benchmark" => !is_flag(value),
        _ if is_switch => {
            letter.is_none() && value.split(',').all(|item| parse_boolean_word(item).is_some())
        }
        // A script with an empty variable must not send the next flag as the password.
        _ if PASSWORD_FLAGS.contains(&key) => split_flag(value).is_none_or(|(name, inline)| {
            if name.len() == 1 { inline.is_some() } else { !is_known_name(name) }
        }),
        _ => !is_flag(value),
    };
    match inline_value {
        Some(letters) if is_switch && letter.is_some() && !accepts(letters) => {
            arguments.push_front(format!("-{letters}"));
            None
        }
        Some(value) => Some(value.to_owned()),
        None => {
            let mut value = arguments.pop_front_if(|next| accepts(next))?;
            while MULTI_VALUE_FLAGS.contains(&key)
                && let Some(item) = arguments.pop_front_if(|next| !is_flag(next))
            {
                value += &format!(",{item}");
            }
            Some(value)
        }
    }
}

/// Without this check, `-user=W` would be `-u ser=W`.
fn find_long_name_after_one_dash(argument: &str) -> Option<&str> {
    let name = argument.strip_prefix('-')?.split('=').next()?;
    let is_long_name = name.len() > 2 && (is_known_name(name) || is_transport_key(name));
    (is_long_name && !name.starts_with('-')).then_some(name)
}

fn is_flag(argument: &str) -> bool {
    split_flag(argument).is_some() || FLAG_SYNONYMS.iter().any(|(short, _)| *short == argument)
}

/// Splits a flag into its name and inline value. `None` for a non-flag argument, such as `-1`.
fn split_flag(argument: &str) -> Option<(&str, Option<&str>)> {
    if let Some(long) = argument.strip_prefix("--") {
        return Some(long.split_once('=').map_or((long, None), |(key, rest)| (key, Some(rest))));
    }
    let short =
        argument.strip_prefix('-').filter(|s| s.starts_with(|c: char| c.is_ascii_alphabetic()));
    let (letter, rest) = short?.split_at(1);
    Some((letter, (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest))))
}
