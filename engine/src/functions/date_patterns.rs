//! The two ways to write the form of a date: `%Y-%m-%d` as in `strftime`, and `YYYY-MM-DD` as in PostgreSQL.

use datafusion::common::{Result, exec_err};

/// Each field, and its `strftime` form. A longer one comes before any that it starts with.
const FIELDS: [(&str, &str); 33] = [
    ("YYYY", "%Y"),
    ("IYYY", "%G"),
    ("YY", "%y"),
    ("MONTH", "%B"),
    ("MMMM", "%B"),
    ("MON", "%b"),
    ("MM", "%m"),
    ("DDD", "%j"),
    ("DD", "%d"),
    ("DAY", "%A"),
    ("DY", "%a"),
    ("IW", "%V"),
    ("ID", "%u"),
    ("Q", "%q"),
    ("HH24", "%H"),
    ("HH12", "%I"),
    ("HH", "%I"),
    ("MI", "%M"),
    ("SS", "%S"),
    ("AM", "%p"),
    ("PM", "%p"),
    ("MS", "%3f"),
    ("US", "%6f"),
    ("FF3", "%3f"),
    ("FF6", "%6f"),
    ("FF9", "%9f"),
    (".FF3", ".%3f"),
    (".FF6", ".%6f"),
    (".FF9", ".%9f"),
    (".FF", "%.f"),
    ("TZH:TZM", "%:z"),
    ("TZHTZM", "%z"),
    ("T", "T"),
];

/// Fields of PostgreSQL that would be taken for two of ours.
const LACKING: [&str; 2] = ["SSSS", "IDDD"];

/// PostgreSQL pads the name of a month or a day to that of the longest.
const LONGEST_NAME: usize = 9;

/// A part of a pattern, with what `strftime` cannot say of it.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Piece {
    pub strftime: String,
    pub case: Case,
    pub width: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Case {
    AsIs,
    Upper,
    Lower,
}

impl Piece {
    fn plain(strftime: &str) -> Self {
        Self { strftime: strftime.into(), case: Case::AsIs, width: 0 }
    }

    /// The letter case in which a field is `written` is that of its text.
    fn field(written: &str, strftime: &str, is_padded: bool) -> Self {
        let is_name = ["%B", "%b", "%A", "%a", "%p"].contains(&strftime);
        if !is_name {
            let is_number = strftime.len() == 2 && strftime != "%z";
            return Self::plain(&if is_number && !is_padded {
                strftime.replace('%', "%-")
            } else {
                strftime.into()
            });
        }
        let case = match written {
            _ if written.eq_ignore_ascii_case("MMMM") => return Self::plain(strftime),
            _ if written == written.to_uppercase() => Case::Upper,
            _ if written == written.to_lowercase() => Case::Lower,
            _ => Case::AsIs,
        };
        let width = if is_padded && ["%B", "%A"].contains(&strftime) { LONGEST_NAME } else { 0 };
        Self { strftime: strftime.into(), case, width }
    }
}

/// A pattern with a `%` is one of `strftime`.
pub(super) fn pieces(pattern: &str) -> Result<Vec<Piece>> {
    if pattern.contains('%') {
        return Ok(vec![Piece::plain(pattern)]);
    }
    let starts_with =
        |text: &str, name: &str| text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    let mut pieces = Vec::new();
    let mut rest = pattern;
    let mut has_bare_hour = false;
    while let Some(first) = rest.chars().next() {
        let is_padded = !starts_with(rest, "FM");
        let field = if is_padded { rest } else { &rest[2..] };
        let is_lacking = LACKING.iter().any(|name| starts_with(field, name));
        if let Some(&(name, strftime)) =
            FIELDS.iter().find(|(name, _)| !is_lacking && starts_with(field, name))
        {
            has_bare_hour |= name == "HH";
            pieces.push(Piece::field(&field[..name.len()], strftime, is_padded));
            rest = &field[name.len()..];
        } else if let Some((text, after)) = rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
            pieces.push(Piece::plain(text));
            rest = after;
        } else if first.is_ascii_alphabetic() {
            return exec_err!(
                "the date pattern {pattern:?} has no known field at {rest:?}; put text in double quotes"
            );
        } else {
            pieces.push(Piece::plain(&rest[..first.len_utf8()]));
            rest = &rest[first.len_utf8()..];
        }
    }
    // PostgreSQL counts it to 12, and Snowflake to 24.
    if has_bare_hour && !pieces.iter().any(|piece| piece.strftime == "%p") {
        return exec_err!("HH is ambiguous in the date pattern {pattern:?}; write HH24 or HH12");
    }
    Ok(pieces)
}
