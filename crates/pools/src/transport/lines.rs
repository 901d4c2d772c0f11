//! Splits a stream into lines of bounded length.

use crate::error::PoolError;

/// Far above any real job: a coinbase that pays thousands of miners is a few hundred KiB of hex.
const MAX_LINE_BYTES: usize = 1 << 20;
/// A C string terminator and a byte order mark.
const PADDING: [char; 2] = ['\0', '\u{feff}'];

/// Buffers received bytes until they form a line.
pub struct LineBuffer {
    max_line_bytes: usize,
    buffer: Vec<u8>,
    /// The offset of the next line.
    start: usize,
    /// The number of bytes of that line that are known to contain no line feed.
    searched: usize,
}

impl Default for LineBuffer {
    /// Creates a buffer for a pool's messages.
    fn default() -> Self {
        Self::with_limit(MAX_LINE_BYTES)
    }
}

impl LineBuffer {
    /// Creates a buffer that refuses a line of more than `max_line_bytes`.
    pub fn with_limit(max_line_bytes: usize) -> Self {
        Self { max_line_bytes, buffer: Vec::new(), start: 0, searched: 0 }
    }

    /// Appends `bytes`, split at any offset.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.extend_from_slice(bytes);
    }

    /// The received bytes that have not been returned as a line.
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Removes and returns the next complete non-blank line, trimmed.
    pub fn pop_line(&mut self) -> Result<Option<String>, PoolError> {
        loop {
            let unread = &self.buffer[self.start..];
            let line_feed_offset = unread[self.searched..].iter().position(|&byte| byte == b'\n');
            let length = line_feed_offset.map_or(unread.len(), |offset| self.searched + offset);
            if length > self.max_line_bytes {
                return Err(PoolError::LineTooLong { max_bytes: self.max_line_bytes });
            }
            if line_feed_offset.is_none() {
                self.searched = length;
                return Ok(None);
            }
            let line = String::from_utf8_lossy(&unread[..length]);
            let line = line.trim_matches(|c: char| c.is_whitespace() || PADDING.contains(&c));
            (self.start, self.searched) = (self.start + length + 1, 0);
            if !line.is_empty() {
                return Ok(Some(line.to_owned()));
            }
        }
    }
}
