//! `regexp_extract` and `SIMILAR TO`.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringViewArray};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use regex::Regex;

/// Keeps the last expression, since most calls have one for all rows.
struct Compiled<K>(Option<(K, Regex)>);

impl<K: PartialEq> Compiled<K> {
    fn of(&mut self, key: K, source: impl FnOnce() -> Result<String>) -> Result<&Regex> {
        let entry = match self.0.take().filter(|(known, _)| *known == key) {
            Some(entry) => entry,
            None => (key, Regex::new(&source()?).map_err(|cause| exec_datafusion_err!("{cause}"))?),
        };
        Ok(&self.0.insert(entry).1)
    }
}

fn has_null(columns: &[ArrayRef], row: usize) -> bool {
    columns.iter().any(|column| column.is_null(row))
}

pub(super) fn extract(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = columns[0].as_string_view();
    let patterns = columns[1].as_string_view();
    let mut compiled = Compiled(None);
    let part = |row: usize| {
        if has_null(columns, row) {
            return Ok(None);
        }
        let regex = compiled.of(patterns.value(row), || Ok(patterns.value(row).into()))?;
        let group = columns.get(2).map_or(0, |groups| groups.as_primitive::<Int64Type>().value(row));
        let Some(group) = usize::try_from(group).ok().filter(|&group| group < regex.captures_len()) else {
            return exec_err!("the pattern {:?} has no group {group}", regex.as_str());
        };
        Ok(Some(
            regex
                .captures(texts.value(row))
                .and_then(|found| found.get(group))
                .map_or("", |found| found.as_str()),
        ))
    };
    Ok(Arc::new((0..texts.len()).map(part).collect::<Result<StringViewArray>>()?))
}

pub(super) fn similar_to(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = columns[0].as_string_view();
    let patterns = columns[1].as_string_view();
    let mut compiled = Compiled(None);
    let is_similar = |row: usize| {
        if has_null(columns, row) {
            return Ok(None);
        }
        let pattern = patterns.value(row);
        let escape = columns.get(2).map_or("\\", |it| it.as_string_view().value(row));
        Ok(Some(compiled.of((pattern, escape), || as_regex(pattern, escape))?.is_match(texts.value(row))))
    };
    Ok(Arc::new((0..texts.len()).map(is_similar).collect::<Result<BooleanArray>>()?))
}

/// A dot is itself in the standard, and any character in DuckDB. `.*` and `.+` show that the second is meant, and `%` the first.
fn as_regex(pattern: &str, escape: &str) -> Result<String> {
    if escape.chars().count() > 1 {
        return exec_err!("ESCAPE takes one character");
    }
    let mut regex = String::new();
    let mut characters = pattern.chars().peekable();
    let mut in_class = false;
    let mut has_percent = false;
    let mut has_dot = false;
    let mut repeats_dot = false;
    while let Some(character) = characters.next() {
        match character {
            _ if escape.starts_with(character) => match characters.next() {
                Some(class) if class.is_ascii_alphanumeric() && character == '\\' => {
                    regex.extend(['\\', class])
                }
                Some(plain) => regex.push_str(&regex::escape(&plain.to_string())),
                None => return exec_err!("the pattern ends with its escape character"),
            },
            '\\' => regex.push_str(r"\\"),
            '[' | ']' => {
                in_class = character == '[';
                regex.push(character);
            }
            _ if in_class => regex.push(character),
            '%' => {
                has_percent = true;
                regex.push_str(".*");
            }
            '_' => regex.push('.'),
            '.' | '^' | '$' => {
                has_dot = true;
                repeats_dot |= character == '.' && characters.peek().is_some_and(|next| "*+".contains(*next));
                regex.extend(['\\', character]);
            }
            _ => regex.push(character),
        }
    }
    match (has_percent, repeats_dot) {
        (false, true) => Ok(format!("^(?:{pattern})$")),
        (true, false) => Ok(format!("(?s)^(?:{regex})$")),
        _ if !has_dot => Ok(format!("(?s)^(?:{regex})$")),
        _ => exec_err!(
            "PostgreSQL and DuckDB read the pattern {pattern:?} differently; write _ for any character and [.] for a dot, or use regexp_like"
        ),
    }
}
