//! The files that `--json` and `--html` name.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use tpcdi_engine::files;

/// Finds out before a long run, and not after it, that its report could not be written. Changes nothing.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    if files::is_url(path) {
        // Only writing would tell for certain.
        return match files::sizes([path]).next() {
            Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => {
                Err(cause).with_context(|| format!("cannot write {}", path.display()))
            }
            _ => Ok(()),
        };
    }
    let existed = path.symlink_metadata().is_ok();
    let opened = OpenOptions::new().append(true).create(true).open(path);
    let cleaned = opened.and_then(|_| if existed { Ok(()) } else { fs::remove_file(path) });
    cleaned.with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_json(path: &Path, report: &impl Serialize) -> anyhow::Result<()> {
    write(path, &(serde_json::to_string_pretty(report)? + "\n"))
}

pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    // A local one may be a pipe or a device.
    let written =
        if files::is_url(path) { files::write(path, text.as_bytes()) } else { fs::write(path, text) };
    written.with_context(|| format!("cannot write {}", path.display()))
}
