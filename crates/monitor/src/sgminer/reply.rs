//! Serializes a reply as JSON or as text.

use std::time::SystemTime;

use serde_json::Value;

use crate::derived_stats::to_unix_seconds;
use crate::escape::escape_control_characters;
use crate::identity::VERSION;

/// Ordered fields. In the text format, the first field's name identifies the record.
pub type Record = Vec<(String, Value)>;

macro_rules! record {
    ($($name:expr => $value:expr),* $(,)?) => {
        vec![$(($name.to_string(), serde_json::json!($value))),*]
    };
}
pub(super) use record;

pub struct Reply {
    status: Record,
    section: Option<(&'static str, Vec<Record>)>,
}

impl Reply {
    pub fn success(code: u16, message: &str) -> Self {
        Self::new("S", code, message)
    }

    pub fn error(code: u16, message: &str) -> Self {
        Self::new("E", code, message)
    }

    fn new(status: &str, code: u16, message: &str) -> Self {
        let status = record! {
            "STATUS" => status,
            "When" => to_unix_seconds(SystemTime::now()),
            "Code" => code,
            "Msg" => message,
            "Description" => format!("adit {VERSION}"),
        };
        Self { status, section: None }
    }

    pub fn with_section(
        self,
        name: &'static str,
        records: impl IntoIterator<Item = Record>,
    ) -> Self {
        Self { section: Some((name, records.into_iter().collect())), ..self }
    }

    pub fn to_json(&self) -> String {
        let section = self.section.as_ref().map(|(name, records)| {
            let objects: Vec<_> = records.iter().map(format_json_record).collect();
            format!("\"{name}\":[{}],", objects.join(","))
        });
        let (status, section) = (format_json_record(&self.status), section.unwrap_or_default());
        format!("{{\"STATUS\":[{status}],{section}\"id\":1}}")
    }

    pub fn to_text(&self) -> String {
        let mut text = format_text_record(&self.status);
        let Some((name, records)) = &self.section else { return text };
        for record in records {
            // A record whose first field is not its index is prefixed with the section name.
            if !record
                .first()
                .is_some_and(|(field, _)| ["GPU", "POOL", "GROUP", name].contains(&&**field))
            {
                text += &format!("{name},");
            }
            text += &format_text_record(record);
        }
        text
    }
}

pub fn format_joined_json(replies: &[(String, Reply)]) -> String {
    let format_member = |(name, reply): &(String, Reply)| {
        format!("{}:[{}],", Value::from(&**name), reply.to_json())
    };
    format!("{{{}\"id\":1}}", replies.iter().map(format_member).collect::<String>())
}

pub fn format_joined_text(replies: &[(String, Reply)]) -> String {
    let format_reply =
        |(name, reply): &(String, Reply)| format!("CMD={}|{}", escape_value(name), reply.to_text());
    replies.iter().map(format_reply).collect()
}

fn format_json_record(record: &Record) -> String {
    let fields: Vec<_> = record.iter().map(|(name, value)| format!("\"{name}\":{value}")).collect();
    format!("{{{}}}", fields.join(","))
}

fn format_text_record(record: &Record) -> String {
    let format_field = |(name, value): &(String, Value)| match value {
        Value::String(text) => format!("{name}={}", escape_value(text)),
        other => format!("{name}={other}"),
    };
    record.iter().map(format_field).collect::<Vec<_>>().join(",") + "|"
}

fn escape_value(text: &str) -> String {
    let separators = ['\\', ',', '|', '='];
    separators.iter().fold(escape_control_characters(text), |text, &separator| {
        text.replace(separator, &format!("\\{separator}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_fixtures::SPECIAL_CHARACTERS;

    #[test]
    fn special_characters_are_escaped_in_json_and_text() {
        let records = [record! {"POOL" => 0, "User" => SPECIAL_CHARACTERS}, record! {"Count" => 2}];
        let reply = Reply::success(7, "").with_section("POOLS", records);
        let json: Value = reply.to_json().parse().unwrap();
        assert_eq!(json["POOLS"][0]["User"], SPECIAL_CHARACTERS);
        let expected = r#"|POOL=0,User=a\|b\,c\=d\\"<i>\\n\\0\\u{1b}[2J|POOLS,Count=2|"#;
        assert!(reply.to_text().ends_with(expected), "{}", reply.to_text());
    }
}
