//! Commands for the user to paste into a shell.

use std::path::Path;

/// A command to paste. It names the program as it was called, which under `cargo run` is not on the PATH.
pub fn shell_command(words: &str, path: &Path) -> String {
    let program = std::env::args_os().next().unwrap_or("tpcdi".into());
    format!("{} {words} {}", shell_word(program.as_ref()), shell_word(path))
}

fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    let plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
