//! Gathering lines into dot commands and whole statements.

use tpcdi_engine::{is_complete, split_script};

/// Whole lines that are ready to run.
pub struct Entry {
    pub text: String,
    /// Counted from 1 within its script.
    pub first_line: u64,
}

#[derive(Default)]
pub struct Input {
    pending: String,
    first_line: u64,
    lines_read: u64,
}

pub fn is_command(text: &str) -> bool {
    text.trim_start().starts_with(['.', '\\'])
}

impl Input {
    /// Takes a line with its line end, if it has one. Within quotes, the end is part of a value.
    pub fn push(&mut self, line: &str) -> Option<Entry> {
        let line = if self.lines_read == 0 { line.trim_start_matches('\u{feff}') } else { line };
        self.lines_read += 1;
        let is_first = self.pending.is_empty();
        if is_first {
            self.first_line = self.lines_read;
        }
        self.pending.push_str(line);
        if is_first && is_command(line) {
            return self.finish();
        }
        // Looking at all that is pending after every line would make a long statement quadratic.
        let may_end = line.trim_end().ends_with(';')
            || line.contains("*/")
            || line.split_once(';').is_some_and(|(_, rest)| rest.contains("--"));
        if may_end && is_complete(&self.pending) {
            return self.finish();
        }
        // After nothing but comments, a dot command may follow.
        if (is_first || may_end) && split_script(&self.pending).is_empty() {
            self.pending.clear();
        }
        None
    }

    /// The lines of the statement that has not ended yet.
    pub fn pending(&self) -> &str {
        &self.pending
    }

    /// Takes whatever is pending: the last statement of a script needs no semicolon.
    pub fn finish(&mut self) -> Option<Entry> {
        let text = std::mem::take(&mut self.pending);
        (!text.is_empty()).then_some(Entry { text, first_line: self.first_line })
    }
}
