//! A few rows within a paragraph. Each names its values, so that it can wrap however wide it is.

use crate::TextTable;

/// Of the lines that a command prints.
pub const WIDTH: usize = 96;
const MAX_VALUE_CHARACTERS: usize = 80;

/// The rows start with the `marks` in turn.
pub fn lines(table: &TextTable, marks: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for (row, mark) in table.rows.iter().zip(marks.iter().cycle()) {
        let mut line = (*mark).to_owned();
        for (name, value) in table.columns.iter().zip(row) {
            let pair = format!("{}={}", printable(name), value.as_deref().map_or("NULL".into(), shown));
            if line.len() > mark.len() && line.len() + pair.len() > WIDTH {
                lines.push(std::mem::replace(&mut line, " ".repeat(mark.len() + 2)));
            }
            line.extend([&pair, "  "]);
        }
        lines.push(line);
    }
    lines.iter().map(|line| line.trim_end().into()).collect()
}

/// In quotes where it could be misread.
fn shown(value: &str) -> String {
    let start: String = value.chars().take(MAX_VALUE_CHARACTERS).collect();
    let rest = if start.len() < value.len() { "…" } else { "" };
    let is_plain = !["", "NULL"].contains(&value)
        && value.chars().all(|it| it.is_alphanumeric() || "+-.:_@/".contains(it));
    if is_plain { start + rest } else { format!("{start:?}{rest}") }
}

/// Data must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.into() }).collect()
}
