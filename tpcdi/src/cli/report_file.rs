//! The files that `--json` and `--html` name.

use std::fs::{self, OpenOptions};
use std::path::Path;

use anyhow::Context;
use serde::Serialize;

/// Finds out before a long run, and not after it, that its report could not be written. Changes nothing.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    let existed = path.symlink_metadata().is_ok();
    let opened = OpenOptions::new().append(true).create(true).open(path);
    let cleaned = opened.and_then(|_| if existed { Ok(()) } else { fs::remove_file(path) });
    cleaned.with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_json(path: &Path, report: &impl Serialize) -> anyhow::Result<()> {
    write(path, &(serde_json::to_string_pretty(report)? + "\n"))
}

pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
