//! Reads text files that a user may have edited.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Returns the file's text, without a byte order mark and with LF line endings.
pub(super) fn read_text(path: &Path, max_mebibytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take((max_mebibytes << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_mebibytes << 20 {
        return Err(io::Error::other(format!("the file is larger than {max_mebibytes} MiB")));
    }
    // A byte order mark overrides the encoding: PowerShell's `>` writes UTF-16.
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        _ => Err(io::Error::other("the file is not text in UTF-8")),
    }
}
