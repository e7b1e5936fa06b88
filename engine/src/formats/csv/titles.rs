//! Tells the titles, labels and comments above a table from rows of data.

use super::doubt::Doubt;
use super::sample::{Kind, Row, Sample, column_kind};
use crate::formats::records::quote;
use crate::formats::text::FENCE;
use crate::formats::values::means_null;

/// A header that stands lower is not looked for.
pub(super) const MAX_TITLES: usize = 50;
const MAX_LABELS: usize = 12;

/// For the rows above a header that has the declared names.
pub(super) fn are_titles(sample: &Sample, count: usize) -> bool {
    let above = &sample.rows[..count];
    let header = &sample.rows[count];
    let are_its_rows = hold_a_table(above) && above[count - 1].cells.len() == header.cells.len();
    header.follows_blank && !are_its_rows || !above.iter().any(fills_the_columns(sample))
}

/// The number of titles. The table starts with the first row that fills most of its columns, or with a later row of
/// names above typed columns. Where both could be the header, or the rows above look like data, the user is asked.
pub(super) fn below_titles(sample: &Sample, first_may_be_title: bool) -> Result<usize, Doubt> {
    let rows = &sample.rows;
    let fills = fills_the_columns(sample);
    let Some(first) = rows.iter().take(MAX_TITLES).position(&fills) else { return Ok(0) };
    let names_types = |at: usize| rows[at].names_typed_column(&rows[at + 1..]);
    let could_be_header =
        |row: &Row| row.fault.is_none() && row.filled().all(|it| it.kind == Kind::Text || it.is_year());
    let is_comment = |row: &Row| row.text.starts_with('#') || row.text.starts_with(FENCE);
    let starts_anew = |&at: &usize| {
        let row = &rows[at];
        let above = &rows[first..at];
        let is_set_off =
            row.follows_blank || above.iter().all(is_comment) || at == first + 1 && first_may_be_title;
        let has_names = row.is_all_text() && !row.filled().any(|it| means_null(&it.text)) && !is_comment(row);
        is_set_off && fills(row) && has_names && row.text != rows[first].text && names_types(at)
    };
    let later = (first + 1..rows.len().min(MAX_TITLES)).find(starts_anew);
    let at = later.unwrap_or(first);
    let titles = &rows[..at];
    let header = &rows[at];
    // With one delimiter, it may as well be a row that lacks its second value.
    let are_phrases = sample.width > 2 && titles.iter().all(|row| row.filled().count() == 1);
    if at == 0 || header.fault.is_some() || !could_be_header(header) && rows[0].cells.len() > 1 {
        Ok(0)
    } else if titles.iter().all(is_comment) && could_be_header(header) {
        Ok(at)
    } else if later.is_some() && could_be_header(&rows[first])
        || hold_a_table(titles)
        || !could_be_header(header)
    {
        Err(title_or_header(rows, at))
    } else if header.follows_blank || names_types(at) || are_phrases {
        Ok(at)
    } else {
        Err(title_or_header(rows, at))
    }
}

/// Tells of a row whether it has a value in most of the columns that are in use. The first may be an index without a name.
fn fills_the_columns(sample: &Sample) -> impl Fn(&Row) -> bool {
    let uses = |column: usize| sample.agreeing().filter(|row| row.kind(column) != Kind::Empty).count();
    let rows = sample.agreeing().count();
    let used: Vec<_> = (0..sample.width).filter(|&column| 2 * uses(column) > rows).collect();
    move |row| {
        let filled = used.iter().filter(|&&column| column == 0 || row.kind(column) != Kind::Empty).count();
        let is_label = row.cells.first().is_some_and(|cell| cell.text.ends_with(':'))
            && row.filled().last().is_some_and(|cell| !cell.text.ends_with(':'));
        let reaches_the_end = used.last().is_none_or(|&last| last < row.cells.len());
        row.fault.is_some() || !is_label && reaches_the_end && (used.is_empty() || 2 * filled > used.len())
    }
}

fn has_colon(row: &Row) -> bool {
    row.filled().any(|cell| cell.text.ends_with(':'))
}

/// Labels come in pairs with values of all kinds. Rows are alike: wider, or with one kind down a column.
fn hold_a_table(rows: &[Row]) -> bool {
    let is_record = |row: &Row| row.filled().count() > 1 && !has_colon(row);
    rows.chunk_by(|a, b| is_record(a) && is_record(b) && a.cells.len() == b.cells.len()).any(|run| {
        let has_types = (0..run[0].cells.len()).any(|column| column_kind(&run[1..], column).is_some());
        run.len() > MAX_LABELS
            || run.len() > 1 && (has_types || run.iter().all(|row| row.filled().count() > 2))
    })
}

fn title_or_header(rows: &[Row], other_header: usize) -> Doubt {
    let one_column =
        if rows[0].cells.len() == 1 { ", or another delim if the file has one column" } else { "" };
    let message = format!(
        "{} may be a title or the header; give skip => {} if it is a title, and otherwise skip => {}{one_column}",
        quote(&rows[0].text),
        rows[other_header].line - 1,
        rows[0].line - 1
    );
    Doubt { line: rows[0].line, message }
}
