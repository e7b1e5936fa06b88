//! The names of columns that a file is expected to have, by which its header is known.

use std::collections::HashSet;

use super::sample::Row;
use super::titles::MAX_TITLES;
use crate::common::fold_case;
use crate::formats::columns::FileColumn;

/// The columns that the user declared.
#[derive(Debug)]
pub(super) struct Expected {
    pub names: Vec<String>,
    loose: HashSet<String>,
    has_types: bool,
    /// The file may have no other field, since its values would be lost.
    pub is_all: bool,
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

/// `Order ID`, `order_id` and `OrderId` are one name, if none matches more closely.
pub(super) fn loosely(name: &str) -> String {
    fold_case(name).chars().filter(|&it| !it.is_whitespace() && it != '_' && it != '-').collect()
}
