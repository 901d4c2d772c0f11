//! Reads config files and expands their includes.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::syntax::{self, Syntax};
use super::tree::{Node, Value};
use crate::error::{Origin, Result};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_INCLUDE_COUNT: usize = 32;
const INCLUDE_KEYS: [&str; 3] = ["include", "includes", "config"];

/// The tree of a file. In JSON, each include key is replaced by the entries of its file.
pub fn read_file(path: &Path) -> Result<(Syntax, Node)> {
    let file = Origin::from_file(path);
    let text = read_text(path).map_err(|error| file.create_error(error))?;
    let (syntax, mut root) = syntax::parse_document(&text, file)?;
    if syntax == Syntax::Json {
        IncludeResolver {
            include_stack: path.canonicalize().into_iter().collect(),
            include_count: 0,
        }
        .expand_includes(&mut root)?;
    }
    Ok((syntax, root))
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    // A byte order mark overrides the encoding.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

struct IncludeResolver {
    /// The files that are being read, the outermost first.
    include_stack: Vec<PathBuf>,
    include_count: usize,
}

impl IncludeResolver {
    fn expand_includes(&mut self, node: &mut Node) -> Result<()> {
        match &mut node.value {
            Value::List(items) => items.iter_mut().try_for_each(|item| self.expand_includes(item)),
            Value::Table(entries) => {
                for mut entry in std::mem::take(entries) {
                    if INCLUDE_KEYS.iter().any(|key| entry.has_key(key)) {
                        for name in entry.get_items() {
                            entries.extend(self.read_included_entries(name)?);
                        }
                    } else {
                        self.expand_includes(&mut entry)?;
                        entries.push(entry);
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn read_included_entries(&mut self, name: &Node) -> Result<Vec<Node>> {
        let origin = &name.origin;
        if name.get_text()?.contains("://") {
            return Err(origin.create_error(
                "URL includes are unsupported; download the file and include its path",
            ));
        }
        self.include_count += 1;
        if self.include_count > MAX_INCLUDE_COUNT {
            return Err(origin.create_error(format!("more than {MAX_INCLUDE_COUNT} includes")));
        }
        let directory = origin.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let path = directory.join(name.get_text()?);
        let create_read_error =
            |error| origin.create_error(format!("cannot read {path:?}: {error}"));
        let canonical_path = path.canonicalize().map_err(create_read_error)?;
        if self.include_stack.contains(&canonical_path) {
            return Err(origin.create_error(format!("{path:?} includes itself")));
        }
        let (_, mut root) = syntax::parse_document(
            &read_text(&path).map_err(create_read_error)?,
            Origin::from_file(&path),
        )?;
        self.include_stack.push(canonical_path);
        self.expand_includes(&mut root)?;
        self.include_stack.pop();
        Ok(root.get_entries().to_vec())
    }
}
