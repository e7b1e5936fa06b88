//! Where the table starts below any titles, and whether it starts with a header.
//!
//! A row is left out only on good evidence. Where there is some but too little, the user is asked.

use super::dialect::Dialect;
use super::header::Expected;
use super::sample::{Cell, Kind, Row, Sample, column_kind};
use crate::formats::records::quote;

/// A header that stands lower is not looked for.
pub(super) const MAX_TITLES: usize = 50;

/// A question that only an option can settle.
pub(super) struct Doubt {
    pub line: u64,
    pub message: String,
}

/// The position of the header among the sample's rows, if there is one.
pub(super) fn find_header(
    sample: &Sample,
    dialect: &Dialect,
    expected: Option<&Expected>,
) -> Result<Option<usize>, Doubt> {
    let rows = &sample.rows;
    if dialect.header == Some(false) || rows.is_empty() {
        return Ok(None);
    }
    let may_skip = dialect.detects && dialect.skip.is_none();
    let named = expected.and_then(|it| it.find_header(if may_skip { rows } else { &rows[..1] }));
    let header = match (named, expected, dialect.header) {
        (Some((at, _)), ..) if at == 0 || are_titles(sample, at) => at,
        (_, Some(expected), None) => return Ok(expected.is_near_header(&rows[0]).then_some(0)),
        _ => match if may_skip { below_titles(sample)? } else { 0 } {
            0 if dialect.header.is_none() && !starts_with_header(rows)? => return Ok(None),
            at => at,
        },
    };
    if dialect.detects && dialect.header_rows.is_none() {
        check_has_no_units(&rows[header + 1..])?;
    }
    Ok(Some(header))
}

/// Tells of a row whether it has a value in each column that any has. The first may be an index without a name.
fn fills_the_columns(sample: &Sample) -> impl Fn(&Row) -> bool {
    let is_used = |&column: &usize| sample.agreeing().any(|row| row.kind(column) != Kind::Empty);
    let used: Vec<_> = (usize::from(sample.width > 1)..sample.width).filter(is_used).collect();
    move |row| row.fault.is_some() || used.iter().all(|&column| row.kind(column) != Kind::Empty)
}

fn are_titles(sample: &Sample, count: usize) -> bool {
    sample.rows[count].follows_blank || !sample.rows[..count].iter().any(fills_the_columns(sample))
}

/// The number of titles. There are none unless a header follows.
fn below_titles(sample: &Sample) -> Result<usize, Doubt> {
    let (rows, is_full) = (&sample.rows, fills_the_columns(sample));
    let could_be_header = |row: &Row| row.filled().all(|cell| cell.kind == Kind::Text || cell.is_year());
    let names_types = |at: usize| rows[at].names_typed_column(&rows[at + 1..]);
    // Labels and their values fill a table of two columns.
    let has_label = |row: &Row| !row.is_all_text() || row.filled().any(|cell| cell.text.ends_with(':'));
    let below_labels = (1..rows.len().min(MAX_TITLES)).find(|&at| rows[at].follows_blank).filter(|&at| {
        let starts_anew = is_full(&rows[at]) && rows[at].is_all_text() && names_types(at);
        starts_anew && sample.width == 2 && rows[..at].iter().any(has_label)
    });
    if let Some(at) = below_labels {
        return Ok(at);
    }
    let Some(at @ 1..) = rows.iter().take(MAX_TITLES).position(is_full) else { return Ok(0) };
    let (titles, header) = (&rows[..at], &rows[at]);
    let is_phrase =
        |row: &Row| row.filled().count() == 1 && row.filled().any(|it| it.text.contains([' ', ':', '#']));
    let is_padded = |row: &Row| row.filled().count() == 1 && row.cells.len() > 2;
    let is_prose = header.cells.iter().any(|cell| cell.follows_space);
    let are_plain_titles = !is_prose && titles.iter().all(|row| is_phrase(row) || is_padded(row));
    if header.fault.is_some() {
        return Ok(0);
    } else if could_be_header(header) && (header.follows_blank || names_types(at) || are_plain_titles) {
        return Ok(at);
    } else if !could_be_header(header) && rows[0].cells.len() > 1 {
        return Ok(0);
    }
    let one_column =
        if rows[0].cells.len() == 1 { ", or another delim if the file has one column" } else { "" };
    let message = format!(
        "{} may be a title or the header; give skip => {} if it is a title, and otherwise skip => {}{one_column}",
        quote(&rows[0].text),
        header.line - 1,
        rows[0].line - 1
    );
    Err(Doubt { line: rows[0].line, message })
}

/// A header is the rule. A line with a number or a date is data, unless the rows below are unlike it.
fn starts_with_header(rows: &[Row]) -> Result<bool, Doubt> {
    let (first, below) = (&rows[0], &rows[1..]);
    let doubt = |what: &str| {
        let message = format!("the line may be {what}, or data; give the option header");
        Err(Doubt { line: first.line, message })
    };
    let columns = || first.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
    let is_unlike = |column: usize| column_kind(below, column).is_some_and(|kind| kind != first.kind(column));
    let has_unlike = columns().any(|(column, _)| is_unlike(column));
    let recurs = |(column, name): (usize, &Cell)| {
        let mut others = below.iter().filter(|row| row.text != first.text);
        others.any(|row| row.cells.get(column).is_some_and(|cell| cell.text == name.text))
    };
    let mut typed = columns().filter(|(_, cell)| cell.kind.is_typed()).peekable();
    match (typed.peek().is_some(), has_unlike) {
        (false, false) if columns().any(recurs) => doubt("a header whose names recur as values"),
        (false, _) => Ok(true),
        (true, true) if typed.all(|(column, cell)| cell.is_year() || is_unlike(column)) => Ok(true),
        (true, true) => doubt("a header with numbers"),
        (true, false) if typed.all(|(_, cell)| cell.is_year()) => doubt("a header with years"),
        (true, false) => Ok(false),
    }
}

/// A row of units would turn each column of numbers into text.
fn check_has_no_units(body: &[Row]) -> Result<(), Doubt> {
    let Some((first, below)) = body.split_first().filter(|(first, _)| first.is_all_text()) else {
        return Ok(());
    };
    let is_missing_value =
        |text: &str| ["n/a", "na", "null", "none", "nan", "-", "?"].contains(&&*text.to_lowercase());
    let is_above_type =
        |(column, cell): &(usize, &Cell)| !cell.is_empty() && column_kind(below, *column).is_some();
    let labels: Vec<_> =
        first.cells.iter().enumerate().filter(is_above_type).map(|(_, cell)| &*cell.text).collect();
    let has_nothing_else = labels.len() == first.filled().count() && labels.len() < first.cells.len();
    let has_units = labels.iter().filter(|text| !is_missing_value(text)).count() >= 2
        || labels.iter().any(|text| text.starts_with(['(', '[']) && text.ends_with([')', ']']));
    if below.len() < 2 || !(has_nothing_else || has_units) {
        return Ok(());
    }
    let message = format!(
        "{} looks like units or a second header; header_rows => 2 leaves it out, header_rows => 1 reads it as data, \
         and skip => {} takes it for the header",
        quote(&first.text),
        first.line - 1
    );
    Err(Doubt { line: first.line, message })
}
