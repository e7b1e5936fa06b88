//! Matches a header's names with columns.

use std::collections::{HashMap, HashSet};

use super::layout::Layout;
use super::sample::Row;
use super::titles::MAX_TITLES;
use crate::error::{Error, Result};
use crate::formats::columns::FileColumn;
use crate::formats::records::quote;
use crate::types::fold_case;

/// The columns that the user declared.
#[derive(Debug)]
pub(super) struct Expected {
    pub names: Vec<String>,
    loose: HashSet<String>,
    has_types: bool,
    /// The file may have no other field, since its values would be lost.
    pub is_all: bool,
}

/// `Order ID`, `order_id` and `OrderId` are one name, if none matches more closely.
pub(super) fn loosely(name: &str) -> String {
    fold_case(name).chars().filter(|&it| !it.is_whitespace() && it != '_' && it != '-').collect()
}

impl Expected {
    pub fn new(columns: &[FileColumn], is_all: bool) -> Self {
        Self {
            names: columns.iter().map(|column| column.name.clone()).collect(),
            loose: columns.iter().map(|column| loosely(&column.name)).collect(),
            has_types: columns.iter().any(|column| !column.arrow_type().is_string()),
            is_all,
        }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// The first row that has most of the names, and how many it has.
    pub fn find_header(&self, rows: &[Row]) -> Option<(usize, usize)> {
        let counts = rows.iter().take(MAX_TITLES).map(|row| self.count_named(row));
        counts.enumerate().find(|(_, named)| 2 * named > self.loose.len())
    }

    /// A row with some of the names that cannot be data. Matching it shows which names differ.
    pub fn is_near_header(&self, row: &Row) -> bool {
        self.has_types && row.is_all_text() && self.count_named(row) > 0
    }

    /// Where all columns are text, only their names can hint that the first row is a header.
    pub fn resembles_names(&self, rows: &[Row]) -> bool {
        let resembles = |row: &Row| {
            let pairs =
                row.cells.iter().zip(&self.names).map(|(cell, name)| (loosely(&cell.text), loosely(name)));
            let (equal, within): (Vec<_>, Vec<_>) = pairs
                .filter(|(text, name)| name.len() > 2 && text.contains(name))
                .partition(|(text, name)| text == name);
            !equal.is_empty() || 2 * within.len() > self.len() && !row.text.contains(char::is_numeric)
        };
        let is_resemblance = resembles(&rows[0]) && !rows.get(1).is_some_and(resembles);
        !self.has_types && (is_resemblance || rows[0].has_words_above_codes(&rows[1..]))
    }

    fn count_named(&self, row: &Row) -> usize {
        let names = row.filled().map(|cell| loosely(&cell.text));
        names.filter(|name| self.loose.contains(name)).collect::<HashSet<_>>().len()
    }
}

/// The field of each column. Detected columns are those of all files together, so one file need not have each.
pub(super) fn match_columns(
    path: &str,
    layout: &Layout,
    columns: &[FileColumn],
    expected: Option<&Expected>,
) -> Result<Vec<Option<usize>>> {
    let index = |form: fn(&str) -> String| -> HashMap<_, _> {
        layout.names.iter().enumerate().rev().map(|(field, name)| (form(name), field)).collect()
    };
    let exact = index(fold_case);
    let mut order: Vec<_> =
        columns.iter().map(|column| exact.get(&fold_case(&column.name)).copied()).collect();
    let Some(header) = &layout.header else { return Ok(order) };
    let (loose, mut used) = (index(loosely), order.iter().flatten().copied().collect::<HashSet<_>>());
    for (field, column) in order.iter_mut().zip(columns).filter(|(field, _)| field.is_none()) {
        *field = loose.get(&loosely(&column.name)).copied().filter(|&field| used.insert(field));
    }
    let Some(expected) = expected else { return Ok(order) };
    // A header that has none of the names says nothing against the declared order.
    if used.is_empty() && layout.names.len() == columns.len() {
        return Ok((0..columns.len()).map(Some).collect());
    }
    let error = |field: &str, problem: &str| Err(Error::input(path, header.line, Some(field), problem));
    if let Some((_, lacking)) = order.iter().zip(columns).find(|(field, _)| field.is_none()) {
        let by_position = match layout.names.len() == columns.len() {
            true => format!("; skip => {} with header => false goes by position", layout.first_data_line - 1),
            false => String::new(),
        };
        let written = quote(&header.names.join(", "));
        return error(&lacking.name, &format!("the header {written} lacks it{by_position}"));
    }
    for surplus in (0..layout.names.len()).filter(|field| !used.contains(field)) {
        let written = &header.names[surplus];
        if !written.is_empty() && exact.get(&fold_case(written)).is_some_and(|first| used.contains(first)) {
            return error(
                written,
                &format!("the header has it twice; name the second {}", layout.names[surplus]),
            );
        } else if expected.is_all && !layout.spacers.contains(&surplus) {
            let advice = "there is no column for it; INSERT ... SELECT from read_csv can leave it out";
            return error(&layout.names[surplus], advice);
        }
    }
    Ok(order)
}
