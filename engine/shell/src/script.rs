//! Scripts: `-c`, `-f`, `.read` and piped input. Each stops at its first error.

use std::io::{self, BufRead};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{iter, thread};

use anyhow::Context;
use tpcdi_engine::files;

use crate::input::{Entry, Input};
use crate::shell::{Flow, Shell};

const LINES_READ_AHEAD: usize = 256;
const LOOK_FOR_CTRL_C_EVERY: Duration = Duration::from_millis(50);

/// Runs one entry. A script is given it, since one of the dot commands runs a script in turn.
pub type RunEntry = fn(&mut Shell, &Entry, Option<&str>) -> anyhow::Result<Flow>;

pub struct Script {
    /// What errors call it.
    name: Option<String>,
    text: String,
}

impl Script {
    pub fn from_text(text: &str) -> Self {
        Self { name: None, text: text.into() }
    }

    pub fn from_file(path: &Path) -> anyhow::Result<Self> {
        let text = files::open(path)
            .and_then(io::read_to_string)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { name: Some(path.display().to_string()), text })
    }

    pub fn run(&self, shell: &mut Shell, run_entry: RunEntry) -> anyhow::Result<Flow> {
        run_lines(shell, run_entry, self.name.as_deref(), self.text.split_inclusive('\n').map(Ok))
    }
}

/// Runs each statement as it arrives. Another thread reads, so that Ctrl-C ends a wait for input.
pub fn run_standard_input(shell: &mut Shell, run_entry: RunEntry) -> anyhow::Result<Flow> {
    let (sender, lines) = mpsc::sync_channel(LINES_READ_AHEAD);
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        loop {
            let mut line = String::new();
            let read = stdin.read_line(&mut line);
            if matches!(read, Ok(0)) || sender.send(read.map(|_| line)).is_err() {
                break;
            }
        }
    });
    let cancel = shell.cancel.clone();
    let next_line = || loop {
        match lines.recv_timeout(LOOK_FOR_CTRL_C_EVERY) {
            Ok(line) => return Some(line.context("cannot read standard input")),
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {
                if let Err(interrupted) = cancel.check() {
                    return Some(Err(interrupted.into()));
                }
            }
        }
    };
    run_lines(shell, run_entry, Some("stdin"), iter::from_fn(next_line))
}

fn run_lines(
    shell: &mut Shell,
    run_entry: RunEntry,
    name: Option<&str>,
    lines: impl Iterator<Item = anyhow::Result<impl AsRef<str>>>,
) -> anyhow::Result<Flow> {
    let mut input = Input::default();
    for line in lines {
        if let Some(entry) = input.push(line?.as_ref())
            && run_entry(shell, &entry, name)? == Flow::Quit
        {
            return Ok(Flow::Quit);
        }
    }
    input.finish().map_or(Ok(Flow::Continue), |entry| run_entry(shell, &entry, name))
}
