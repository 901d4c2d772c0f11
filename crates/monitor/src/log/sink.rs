//! A log destination: a bounded queue, and the thread that drains it with blocking writes.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tracing::Level;

use super::line::Line;
use crate::mutex::lock_ignoring_poison;

/// Above this size, the oldest entries are dropped: the newest explain why a run ended.
const MAX_QUEUED_BYTES: usize = 1 << 20;
/// A sink that completes no write for this long is stalled.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Delay before retrying a write to a full descriptor that was inherited in non-blocking mode.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

type Formatter = Box<dyn Fn(&Line) -> String + Send + Sync>;

pub struct Sink {
    /// Identifies the destination in messages.
    name: String,
    format_line: Formatter,
    queue: Mutex<Queue>,
    entry_queued: Condvar,
    /// Entries queued or being written. Atomic, so that a signal handler can read it.
    pending_count: AtomicUsize,
    /// Milliseconds after `created` at which a write last ended, or the idle sink got an entry.
    last_progress_ms: AtomicU64,
    created: Instant,
}

struct Entry {
    text: String,
    is_progress_bar: bool,
}

#[derive(Default)]
struct Queue {
    entries: VecDeque<Entry>,
    byte_count: usize,
    /// Lines dropped directly before the first of `entries`.
    dropped_count: u64,
}

impl Sink {
    /// Starts the writer thread. It passes `report` a warning for the other sinks when writes to
    /// `output` start to fail, and another when they succeed again.
    pub fn spawn(
        name: String,
        format_line: impl Fn(&Line) -> String + Send + Sync + 'static,
        output: impl Write + Send + 'static,
        report: impl Fn(&Self, &Line) + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let sink = Arc::new(Self {
            name,
            format_line: Box::new(format_line),
            queue: Mutex::default(),
            entry_queued: Condvar::new(),
            pending_count: AtomicUsize::new(0),
            last_progress_ms: AtomicU64::new(0),
            created: Instant::now(),
        });
        let shared = Arc::clone(&sink);
        let writer = EntryWriter { output, has_partial_line: false };
        let builder = thread::Builder::new().name("log-writer".to_owned());
        builder.spawn(move || shared.drain_queue(writer, report))?;
        Ok(sink)
    }

    /// Never waits for the output.
    pub fn push_line(&self, line: &Line) {
        let entry = Entry { text: (self.format_line)(line), is_progress_bar: line.is_progress_bar };
        let mut queue = lock_ignoring_poison(&self.queue);
        if self.is_idle() {
            self.record_progress();
        }
        self.pending_count.fetch_add(1, SeqCst);
        let replaces_frame = |last: &mut Entry| last.is_progress_bar && entry.is_progress_bar;
        if let Some(frame) = queue.entries.pop_back_if(replaces_frame) {
            self.discard_entry(&mut queue, &frame);
        }
        while queue.byte_count + entry.text.len() > MAX_QUEUED_BYTES
            && let Some(oldest) = queue.entries.pop_front()
        {
            self.discard_entry(&mut queue, &oldest);
        }
        queue.byte_count += entry.text.len();
        queue.entries.push_back(entry);
        self.entry_queued.notify_one();
    }

    /// Async-signal-safe.
    pub fn is_idle(&self) -> bool {
        self.pending_count.load(SeqCst) == 0
    }

    /// Whether entries are pending and the sink is not stalled. Async-signal-safe.
    pub fn is_draining(&self) -> bool {
        let last_progress = Duration::from_millis(self.last_progress_ms.load(SeqCst));
        !self.is_idle() && self.created.elapsed() < last_progress + STALL_TIMEOUT
    }

    /// Restarts the stall timer.
    pub fn record_progress(&self) {
        self.last_progress_ms.store(self.created.elapsed().as_millis() as u64, SeqCst);
    }

    fn discard_entry(&self, queue: &mut Queue, entry: &Entry) {
        queue.byte_count -= entry.text.len();
        queue.dropped_count += u64::from(!entry.is_progress_bar);
        self.pending_count.fetch_sub(1, SeqCst);
    }

    /// Returns the next entry, and the number of lines dropped directly before it.
    fn wait_for_entry(&self) -> (Entry, u64) {
        let mut queue = lock_ignoring_poison(&self.queue);
        loop {
            if let Some(entry) = queue.entries.pop_front() {
                queue.byte_count -= entry.text.len();
                return (entry, std::mem::take(&mut queue.dropped_count));
            }
            queue = self.entry_queued.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn drain_queue(&self, mut writer: EntryWriter<impl Write>, report: impl Fn(&Self, &Line)) {
        #[cfg(unix)]
        super::signal_mask::block_write_signals();
        let name = &self.name;
        let create_warning = |message: String| Line::now(Level::WARN, &message);
        let (mut dropped_count, mut is_failing) = (0, false);
        loop {
            let (entry, overflow_count) = self.wait_for_entry();
            dropped_count += overflow_count;
            let mut result = Ok(());
            if dropped_count > 0 {
                let message = format!("dropped {dropped_count} log lines: {name} was not writable");
                result = writer.write_text(&(self.format_line)(&create_warning(message)));
                dropped_count = if result.is_ok() { 0 } else { dropped_count };
            }
            let result = result.and_then(|()| writer.write_text(&entry.text));
            dropped_count += u64::from(result.is_err() && !entry.is_progress_bar);
            match (std::mem::replace(&mut is_failing, result.is_err()), result) {
                (false, Err(error)) => {
                    report(self, &create_warning(format!("cannot write to {name}: {error}")));
                }
                (true, Ok(())) => {
                    report(self, &create_warning(format!("{name} is writable again")))
                }
                _ => {}
            }
            self.record_progress();
            self.pending_count.fetch_sub(1, SeqCst);
        }
    }
}

struct EntryWriter<W> {
    output: W,
    /// Whether a failed write left an unterminated line in `output`.
    has_partial_line: bool,
}

impl<W: Write> EntryWriter<W> {
    fn write_text(&mut self, text: &str) -> io::Result<()> {
        if self.has_partial_line {
            self.write_bytes(b"\n")?;
        }
        self.write_bytes(text.as_bytes())
    }

    fn write_bytes(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.output.write(bytes) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(byte_count) => {
                    bytes = &bytes[byte_count..];
                    self.has_partial_line = !bytes.is_empty();
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    thread::sleep(RETRY_INTERVAL);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    /// Queues `lines` for an unread pipe, then returns what a reader gets before the last of them.
    fn read_after_stall(lines: impl Iterator<Item = Line>) -> Vec<String> {
        let (reader, writer) = io::pipe().unwrap();
        let format_line = |line: &Line| format!("{}\n", line.message);
        let sink = Sink::spawn("the pipe".to_owned(), format_line, writer, |_, _| {}).unwrap();
        for line in lines.chain([Line::now(Level::INFO, "end")]) {
            sink.push_line(&line);
            assert!(lock_ignoring_poison(&sink.queue).byte_count <= MAX_QUEUED_BYTES);
        }
        let lines = BufReader::new(reader).lines().map(Result::unwrap);
        lines.take_while(|line| line != "end").collect()
    }

    fn create_numbered_line(index: usize) -> Line {
        Line::now(Level::INFO, &format!("{index:01000}"))
    }

    #[test]
    fn overflow_keeps_order_and_reports_the_exact_dropped_count() {
        let (mut next_index, mut notice_count) = (0, 0);
        for line in read_after_stall((0..3000).map(create_numbered_line)) {
            if let Some(notice) = line.strip_prefix("dropped ") {
                next_index += notice.split(' ').next().unwrap().parse::<usize>().unwrap();
                notice_count += 1;
            } else {
                assert_eq!(line.parse(), Ok(next_index));
                next_index += 1;
            }
        }
        assert_eq!(next_index, 3000);
        assert!(notice_count > 0);
    }

    #[test]
    fn progress_bar_frames_replace_each_other_and_evict_no_line() {
        let frames = (500..3000).map(create_numbered_line).map(|mut frame| {
            frame.is_progress_bar = true;
            frame
        });
        let lines = read_after_stall((0..500).map(create_numbered_line).chain(frames));
        let indices = lines.iter().map(|line| line.parse::<usize>().unwrap());
        assert!(indices.eq((0..500).chain([2999])));
    }
}
