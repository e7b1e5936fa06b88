//! Whether the table starts with a header, and where.
//!
//! A row is left out only on good evidence. Where there is some but too little, the user is asked.

use super::dialect::Dialect;
use super::doubt::Doubt;
use super::expected::Expected;
use super::sample::{Cell, Kind, Row, Sample, column_kind};
use super::titles::{are_titles, below_titles};
use crate::formats::records::quote;
use crate::formats::values::means_null;

/// The position of the header among the sample's rows, if there is one.
pub(super) fn find_header(
    sample: &Sample,
    dialect: &Dialect,
    expected: Option<&Expected>,
    is_lenient: bool,
) -> Result<Option<usize>, Doubt> {
    let rows = &sample.rows;
    if dialect.header == Some(false) || rows.is_empty() {
        return Ok(None);
    }
    let may_skip = dialect.detects && dialect.skip.is_none();
    let named = expected.and_then(|it| it.find_header(if may_skip { rows } else { &rows[..1] }));
    let header = match (named, expected, dialect.header) {
        (Some((at, _)), ..) if at == 0 || are_titles(sample, at) => at,
        (_, Some(expected), None) if expected.resembles_names(rows) => {
            return Err(header_or_data(&rows[0], "a header of other names"));
        }
        (_, Some(expected), None) => return Ok(expected.is_near_header(&rows[0]).then_some(0)),
        _ => match if may_skip { find_titles(sample, dialect)? } else { 0 } {
            0 if dialect.header.is_none() && !starts_with_header(rows)? => return Ok(None),
            at => at,
        },
    };
    // Under declared types, a row of units is a bad row like any other.
    if dialect.detects && dialect.header_rows.is_none() && !(is_lenient && expected.is_some()) {
        check_has_no_units(&rows[header + 1..], &dialect.null_texts)?;
    }
    Ok(Some(header))
}

fn find_titles(sample: &Sample, dialect: &Dialect) -> Result<usize, Doubt> {
    below_titles(sample, dialect.header.is_none()).map_err(|doubt| {
        // Its message has all three choices.
        check_has_no_units(&sample.rows[1..], &dialect.null_texts)
            .err()
            .filter(|_| !sample.rows[1].follows_blank)
            .unwrap_or(doubt)
    })
}

fn header_or_data(first: &Row, what: &str) -> Doubt {
    Doubt { line: first.line, message: format!("the line may be {what}, or data; give the option header") }
}

/// A header is the rule. A line with a number or a date is data, unless the rows below are unlike it.
fn starts_with_header(rows: &[Row]) -> Result<bool, Doubt> {
    let first = &rows[0];
    let below = &rows[1..];
    let doubt = |what: &str| Err(header_or_data(first, what));
    let columns = || first.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
    let is_unlike = |column: usize| column_kind(below, column).is_some_and(|kind| kind != first.kind(column));
    let has_unlike = columns().any(|(column, _)| is_unlike(column));
    let recurs = |(column, name): (usize, &Cell)| {
        let mut others = below.iter().filter(|row| row.text != first.text);
        others.any(|row| row.cells.get(column).is_some_and(|cell| cell.text == name.text))
    };
    // pandas numbers the columns that have no names, and leaves the index's name empty.
    let is_position =
        |(column, cell): (usize, &Cell)| cell.text.parse::<usize>().ok() == column.checked_sub(1);
    if first.kind(0) == Kind::Empty
        && below.first().is_some_and(|row| row.text.starts_with('0'))
        && first.cells.iter().enumerate().all(is_position)
    {
        return Ok(true);
    }
    let above_types =
        first.cells.iter().enumerate().skip(1).filter(|(at, _)| column_kind(below, *at).is_some());
    let lacks_values = column_kind(below, 0).is_none()
        && above_types.map(|(_, cell)| cell.is_empty() || means_null(&cell.text)).reduce(|a, b| a && b)
            == Some(true);
    let mut typed = columns().filter(|(_, cell)| cell.kind.is_typed()).peekable();
    match (typed.peek().is_some(), has_unlike) {
        (false, false) if columns().any(recurs) => doubt("a header whose names recur as values"),
        (false, false) if first.has_code_like(below) => doubt("a header that looks like its values"),
        (false, _) if lacks_values => doubt("a header that lacks names"),
        (false, _) => Ok(true),
        (true, true) if typed.all(|(column, cell)| cell.is_year() || is_unlike(column)) => Ok(true),
        (true, true) => doubt("a header with numbers"),
        (true, false) if typed.all(|(_, cell)| cell.is_year()) => doubt("a header with years"),
        (true, false) if first.counts() && below.len() > 1 && !below.iter().any(Row::counts) => {
            doubt("a header of numbers")
        }
        (true, false) => Ok(false),
    }
}

/// A row of units would turn each column of numbers into text.
fn check_has_no_units(body: &[Row], null_texts: &[String]) -> Result<(), Doubt> {
    let Some((first, below)) = body.split_first().filter(|(first, _)| first.is_all_text()) else {
        return Ok(());
    };
    let is_above_type =
        |(column, cell): &(usize, &Cell)| !cell.is_empty() && column_kind(below, *column).is_some();
    let labels: Vec<_> =
        first.cells.iter().enumerate().filter(is_above_type).map(|(_, cell)| &*cell.text).collect();
    let has_nothing_else = labels.len() == first.filled().count() && labels.len() < first.cells.len();
    let has_units = labels.iter().filter(|text| !means_null(text)).count() >= 2
        || labels.iter().any(|text| text.starts_with(['(', '[']) && text.ends_with([')', ']']));
    let is_rule =
        first.cells.iter().all(|cell| cell.text.len() > 1 && cell.text.bytes().all(|it| it == b'-'));
    let is_null = first.filled().all(|cell| null_texts.contains(&cell.text));
    if is_null || !is_rule && (below.len() < 2 || !(has_nothing_else || has_units)) {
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
