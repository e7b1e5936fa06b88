//! Tells the titles, labels and comments above a table from rows of data.

use super::sample::{Kind, Row, Sample, column_kind};
use super::start::Doubt;
use crate::formats::records::quote;
use crate::formats::values::means_null;

/// A header that stands lower is not looked for.
pub(super) const MAX_TITLES: usize = 50;
const MAX_LABELS: usize = 12;

/// For the rows above a header that has the declared names.
pub(super) fn are_titles(sample: &Sample, count: usize) -> bool {
    let (above, header) = (&sample.rows[..count], &sample.rows[count]);
    let are_its_rows = hold_a_table(above) && above[count - 1].cells.len() == header.cells.len();
    header.follows_blank && !are_its_rows || !above.iter().any(fills_the_columns(sample))
}

/// The number of titles. There are none unless a header follows.
pub(super) fn below_titles(sample: &Sample) -> Result<usize, Doubt> {
    let (rows, is_full) = (&sample.rows, fills_the_columns(sample));
    let could_be_header = |row: &Row| row.filled().all(|cell| cell.kind == Kind::Text || cell.is_year());
    let names_types = |at: usize| rows[at].names_typed_column(&rows[at + 1..]);
    let starts_anew = |at: usize| {
        rows.get(at).is_some_and(|row| is_full(row) && row.is_all_text() && row.text != rows[0].text)
            && names_types(at)
    };
    let unless_data =
        |at: usize| if hold_a_table(&rows[..at]) { Err(title_or_header(rows, at)) } else { Ok(at) };

    // One such line may be the header itself.
    let comments = rows.iter().take_while(|row| row.text.starts_with('#')).count();
    if comments > usize::from(is_full(&rows[0]) && rows[0].is_all_text()) && starts_anew(comments) {
        return Ok(comments);
    }
    // Labels and their values may fill the columns, and a header may lack a name. A blank line then tells more.
    let is_label =
        |row: &Row| has_colon(row) && row.filled().last().is_some_and(|it| !it.text.ends_with(':'));
    let starts_below_blank = |&at: &usize| {
        let (row, above) = (&rows[at], &rows[..at]);
        let is_like_header = row.cells.len() == sample.width
            && row.is_all_text()
            && above.iter().all(|it| it.text != row.text);
        let has_names =
            !row.filled().any(|it| means_null(&it.text)) && 2 * row.filled().count() > sample.width;
        row.follows_blank && is_like_header && has_names && (names_types(at) || above.iter().all(is_label))
    };
    if let Some(at) = (1..rows.len().min(MAX_TITLES)).find(starts_below_blank) {
        let above = &rows[..at];
        let has_rival = above.iter().any(|row| is_full(row) && row.is_all_text() && !has_colon(row))
            && (above.iter().all(Row::is_all_text) || above[0].names_typed_column(&above[1..]));
        return if has_rival { Err(title_or_header(rows, at)) } else { unless_data(at) };
    }
    let is_prose = |row: &Row| row.cells.iter().any(|cell| cell.follows_space);
    let at = match rows.iter().take(MAX_TITLES).position(&is_full) {
        // The commas of a sentence may happen to give it the table's width.
        Some(0) if is_prose(&rows[0]) && starts_anew(1) && !is_prose(&rows[1]) => {
            return Err(title_or_header(rows, 1));
        }
        Some(at @ 1..) => at,
        _ => return Ok(0),
    };
    let (titles, header) = (&rows[..at], &rows[at]);
    // With one delimiter, it may as well be a row that lacks its second value.
    let is_phrase = |row: &Row| {
        row.cells.len() != 2
            && row.filled().count() == 1
            && row.filled().any(|it| it.text.contains([' ', ':', '#']))
    };
    let are_plain_titles = !is_prose(header) && titles.iter().all(is_phrase);
    if header.fault.is_some() {
        Ok(0)
    } else if could_be_header(header) && (header.follows_blank || names_types(at) || are_plain_titles) {
        unless_data(at)
    } else if !could_be_header(header) && rows[0].cells.len() > 1 {
        Ok(0)
    } else {
        Err(title_or_header(rows, at))
    }
}

/// Tells of a row whether it has a value in each column that any has. The first may be an index without a name, and
/// a row of names need have none for a column that few rows use, such as notes beside the table.
fn fills_the_columns(sample: &Sample) -> impl Fn(&Row) -> bool {
    let uses = |column: usize| sample.agreeing().filter(|row| row.kind(column) != Kind::Empty).count();
    let used: Vec<_> = (usize::from(sample.width > 1)..sample.width).filter(|&it| uses(it) > 0).collect();
    let (rows, width) = (sample.agreeing().count(), sample.width);
    let usual: Vec<_> = (0..width).filter(|&column| 2 * uses(column) > rows).collect();
    move |row| {
        let fills = |columns: &[usize]| columns.iter().all(|&column| row.kind(column) != Kind::Empty);
        let has_names = usual.len() > 1 && row.cells.len() == width && row.is_all_text() && !has_colon(row);
        row.fault.is_some() || fills(&used) || has_names && fills(&usual)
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
