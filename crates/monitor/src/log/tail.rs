//! A ring buffer of the most recent log lines, for the dashboard. It is global, like the logger.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};

use super::line::Line;
use super::sinks::STDERR;
use crate::mutex::lock_ignoring_poison;

const MAX_LINE_COUNT: usize = 200;

pub struct Tail {
    lines: VecDeque<Line>,
    /// While the dashboard owns the terminal: the number of lines withheld from standard error.
    deferred_count: Option<usize>,
}

static TAIL: Mutex<Tail> = Mutex::new(Tail { lines: VecDeque::new(), deferred_count: None });

/// Every log event takes this lock: do no I/O while holding it.
pub fn lock_tail() -> MutexGuard<'static, Tail> {
    lock_ignoring_poison(&TAIL)
}

impl Tail {
    pub fn push_line(&mut self, line: &Line) {
        if line.is_progress_bar {
            return;
        }
        if self.lines.len() == MAX_LINE_COUNT {
            self.lines.pop_front();
        }
        self.lines.push_back(line.clone());
        self.deferred_count = self.deferred_count.map(|count| count.saturating_add(1));
    }

    /// Oldest first.
    pub fn copy_lines(&self) -> Vec<Line> {
        self.lines.iter().cloned().collect()
    }

    /// Whether lines are withheld from standard error.
    pub fn is_deferring(&self) -> bool {
        self.deferred_count.is_some()
    }

    /// Withholds lines from standard error until [`Self::resume_stderr`].
    pub fn defer_stderr(&mut self) {
        self.deferred_count = Some(0);
    }

    /// Queues the last `MAX_LINE_COUNT` deferred lines for standard error.
    pub fn resume_stderr(&mut self) {
        let first_index = self.lines.len().saturating_sub(self.deferred_count.take().unwrap_or(0));
        if let Some(stderr) = STDERR.get() {
            self.lines.range(first_index..).for_each(|line| stderr.push_line(line));
        }
    }
}
