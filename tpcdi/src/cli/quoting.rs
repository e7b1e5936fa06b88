//! Commands for the user to paste into a shell.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// A command to paste. It names the program as it was called, which under `cargo run` is not on the PATH.
pub fn shell_command(words: &str, path: &Path) -> String {
    let program = PROGRAM.get().map_or(Path::new("tpcdi"), |program| program);
    format!("{} {words} {}", shell_word(program), shell_word(path))
}

fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    let plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
