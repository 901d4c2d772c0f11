//! Parses TOML, JSON with comments and trailing commas, or `KEY=VALUE` lines into a tree.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ast};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::backslashes::escape_literal_backslashes;
use super::tree::{Node, Value};
use crate::error::{Error, Origin, Result};

const MAX_NESTING_DEPTH: usize = 16;
const MAX_VALUE_COUNT: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Toml,
    Json,
    /// lolMiner's `KEY=VALUE` lines, without quotes.
    FlagLines,
}

/// Parses `text`, the contents of `file`, into its root table.
pub fn parse_document(text: &str, file: Origin) -> Result<(Syntax, Node)> {
    if !text.trim_start().starts_with(['{', '/', '"']) {
        return match TreeBuilder::new(text, file.clone()).parse_toml() {
            Ok(root) => Ok((Syntax::Toml, root)),
            Err(error) => Ok((Syntax::FlagLines, parse_flag_lines(text, file).ok_or(error)?)),
        };
    }
    let text = &escape_literal_backslashes(text);
    let wrapped = format!("{{{text}\n}}");
    let text = if starts_with_brace(text) { text } else { &wrapped };
    Ok((Syntax::Json, TreeBuilder::new(text, file).parse_json()?))
}

/// `None` unless each line is a comment or `KEY=VALUE`, and one has a pool or an algorithm under
/// lolMiner's key without quotes.
fn parse_flag_lines(text: &str, file: Origin) -> Option<Node> {
    // A `#` inside a value, as in a referral code, starts no comment.
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
    let parse_line = |(line, text): (usize, &str)| {
        let (key, value) = text.split_once('=').filter(|(_, it)| !it.contains(['"', '\'']))?;
        let origin = Origin { line, ..file.with_key(key.trim()) };
        Some(Node { origin, value: Value::Text(value.trim().to_owned()) })
    };
    let entries = (1..)
        .zip(lines)
        .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
        .map(parse_line);
    let entries = entries.collect::<Option<Vec<_>>>()?;
    let is_lolminer = entries.iter().any(|entry| entry.is_one_of(&["pool", "algo"]));
    (is_lolminer && entries.len() <= MAX_VALUE_COUNT)
        .then_some(Node { origin: file, value: Value::Table(entries) })
}

/// xmr-stak's files have no outer braces.
fn starts_with_brace(text: &str) -> bool {
    let mut scanner = Scanner::new(text, &Default::default());
    let is_comment =
        |token: &Token| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_));
    let first = std::iter::from_fn(|| scanner.scan().ok()?).find(|token| !is_comment(token));
    first == Some(Token::OpenBrace)
}

struct TreeBuilder<'a> {
    text: &'a str,
    file: Origin,
    line_starts: Vec<usize>,
    value_count: usize,
}

impl<'a> TreeBuilder<'a> {
    fn new(text: &'a str, file: Origin) -> Self {
        let later_starts = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self {
            text,
            file,
            line_starts: [0].into_iter().chain(later_starts).collect(),
            value_count: 0,
        }
    }

    fn get_origin(&self, offset: usize) -> Origin {
        Origin {
            line: self.line_starts.partition_point(|&start| start <= offset),
            ..self.file.clone()
        }
    }

    /// The parsers' formatted errors quote the source line, which may contain a password.
    fn create_syntax_error(&self, offset: usize, message: &str) -> Error {
        let origin = self.get_origin(offset);
        let column = offset - self.line_starts[origin.line - 1] + 1;
        let line_start = self.text.get(offset + 1 - column..offset).unwrap_or_default();
        let is_in_path = line_start.contains(":\\") || line_start.ends_with('\\');
        let hint =
            if is_in_path { "; in TOML, put a path with backslashes in single quotes" } else { "" };
        origin.create_error(format!("at column {column}: {}{hint}", message.to_lowercase()))
    }

    fn check_limits(&mut self, origin: &Origin, depth: usize) -> Result<()> {
        self.value_count += 1;
        if depth > MAX_NESTING_DEPTH {
            Err(origin.create_error(format!("nested more than {MAX_NESTING_DEPTH} levels deep")))
        } else if self.value_count > MAX_VALUE_COUNT {
            Err(origin.create_error(format!("the file has more than {MAX_VALUE_COUNT} values")))
        } else {
            Ok(())
        }
    }

    fn parse_json(mut self) -> Result<Node> {
        let parsed =
            jsonc_parser::parse_to_ast(self.text, &Default::default(), &Default::default())
                .map_err(|error| {
                    self.create_syntax_error(error.range().start, &error.kind().to_string())
                })?;
        let root =
            parsed.value.ok_or_else(|| self.file.create_error("the file contains no settings"))?;
        self.convert_json(&root, self.file.clone(), 0)
    }

    fn convert_json(&mut self, value: &ast::Value, origin: Origin, depth: usize) -> Result<Node> {
        self.check_limits(&origin, depth)?;
        let mut convert_child = |value, offset, key: &str| {
            self.convert_json(value, self.get_origin(offset).with_key(key), depth + 1)
        };
        let value = match value {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::StringLit(text) => Value::Text(text.value.to_string()),
            ast::Value::NumberLit(number) => Value::Text(number.value.to_owned()),
            ast::Value::BooleanLit(boolean) => Value::Text(boolean.value.to_string()),
            ast::Value::Array(list) => {
                let items =
                    list.elements.iter().map(|item| convert_child(item, item.start(), &origin.key));
                Value::List(items.collect::<Result<_>>()?)
            }
            ast::Value::Object(table) => {
                let entries = (table.properties.iter())
                    .map(|entry| convert_child(&entry.value, entry.start(), entry.name.as_str()));
                Value::Table(entries.collect::<Result<_>>()?)
            }
        };
        Ok(Node { origin, value })
    }

    fn parse_toml(mut self) -> Result<Node> {
        let table = DeTable::parse(self.text).map_err(|error| {
            self.create_syntax_error(error.span().map_or(0, |span| span.start), error.message())
        })?;
        self.convert_toml(&DeValue::Table(table.into_inner()), 0..0, self.file.clone(), 0)
    }

    fn convert_toml(
        &mut self,
        value: &DeValue,
        span: Range<usize>,
        origin: Origin,
        depth: usize,
    ) -> Result<Node> {
        self.check_limits(&origin, depth)?;
        let source_text = self.text.get(span).unwrap_or_default();
        let mut convert_child = |value: &Spanned<DeValue>, offset, key: &str| {
            self.convert_toml(
                value.get_ref(),
                value.span(),
                self.get_origin(offset).with_key(key),
                depth + 1,
            )
        };
        let value = match value {
            DeValue::String(text) => Value::Text(text.to_string()),
            // The parsed value would change a password such as 1234_5678.
            DeValue::Integer(_)
            | DeValue::Float(_)
            | DeValue::Boolean(_)
            | DeValue::Datetime(_) => Value::Text(source_text.to_owned()),
            DeValue::Array(list) => {
                let items =
                    list.iter().map(|item| convert_child(item, item.span().start, &origin.key));
                Value::List(items.collect::<Result<_>>()?)
            }
            DeValue::Table(table) => {
                let mut entries = (table.iter())
                    .map(|(key, value)| convert_child(value, key.span().start, key.get_ref()))
                    .collect::<Result<Vec<_>>>()?;
                entries.sort_by_key(|entry| entry.origin.line);
                Value::Table(entries)
            }
        };
        Ok(Node { origin, value })
    }
}
