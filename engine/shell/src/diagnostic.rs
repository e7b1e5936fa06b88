//! Errors that say where in the input they are.

use std::{fmt, io};

use tpcdi_engine::{Position, ScriptStatement};

use crate::input::Entry;
use crate::output::text::{self, ELLIPSIS};

/// How many characters of a long line are quoted before the fault, and from it on.
const CONTEXT_BEFORE: usize = 60;
const CONTEXT_AFTER: usize = 60;

/// An error with its place, ready to print.
#[derive(Debug)]
struct Diagnostic(String);

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Diagnostic {}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Names the script and the line, unless a script within it has done so.
pub fn at_line(error: anyhow::Error, script: Option<&str>, line: u64) -> anyhow::Error {
    if error.is::<Diagnostic>() || is_closed_pipe(&error) {
        return error;
    }
    Diagnostic(headline(&error, script, line)).into()
}

/// Also quotes the line and points into it, if the engine knows where the fault is.
pub fn in_statement(
    error: anyhow::Error,
    script: Option<&str>,
    entry: &Entry,
    statement: &ScriptStatement,
) -> anyhow::Error {
    let position = error.downcast_ref().and_then(tpcdi_engine::Error::position);
    let lines_before = statement.line - 1 + position.as_ref().map_or(0, |at| at.line.saturating_sub(1));
    let number = entry.first_line + lines_before;
    let Some((position, line)) = position.zip(entry.text.lines().nth(lines_before as usize)) else {
        return at_line(error, script, number);
    };
    let shift = if position.line == 1 { characters_before(statement.sql, &entry.text) } else { 0 };
    let label = if script.is_some() { number } else { lines_before + 1 };
    let excerpt = excerpt(line, label, shift, &position);
    Diagnostic(format!("{}\n{excerpt}", headline(&error, script, number))).into()
}

fn headline(error: &anyhow::Error, script: Option<&str>, line: u64) -> String {
    let place = script.map(|name| format!("{name}:{line}: ")).unwrap_or_default();
    // A message can quote data.
    text::printable_lines(&format!("{place}{error:#}")).into()
}

/// The column, from 0, at which a slice of `whole` starts.
fn characters_before(part: &str, whole: &str) -> usize {
    let before = whole.get(..part.as_ptr().addr().saturating_sub(whole.as_ptr().addr())).unwrap_or_default();
    before.chars().rev().take_while(|&character| character != '\n').count()
}

fn excerpt(line: &str, number: u64, shift: usize, position: &Position) -> String {
    let characters: Vec<_> = line.chars().collect();
    let index = |column: u64| (shift + column.saturating_sub(1) as usize).min(characters.len());
    let start = index(position.column);
    let from = start.saturating_sub(CONTEXT_BEFORE);
    let to = (start + CONTEXT_AFTER).min(characters.len());
    let end =
        if position.end_line > position.line { to } else { index(position.end_column).clamp(start, to) };
    let [before, fault, after] = [from..start, start..end, end..to].map(|range| {
        text::printable(&String::from_iter(&characters[range]).replace('\t', "    ")).into_owned()
    });
    let [opening, closing] =
        [from > 0, to < characters.len()].map(|is_cut| if is_cut { ELLIPSIS } else { "" });
    let gutter = " ".repeat(number.to_string().len());
    let indent = " ".repeat(text::width(opening) + text::width(&before));
    let carets = "^".repeat(text::width(&fault).max(1));
    format!("  {number} | {opening}{before}{fault}{after}{closing}\n  {gutter} | {indent}{carets}")
}
