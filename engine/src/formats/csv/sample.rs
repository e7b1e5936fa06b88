//! A file's first records as one delimiter would cut them, and what can be said of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::split::Syntax;
use crate::common::Result;
use crate::formats::columns::MAX_COLUMNS;
use crate::formats::records::{LONGEST_TYPED, Span};
use crate::formats::text::Block;
use crate::formats::values::{Written, append_time, fitting_marks, temporal};

const MAX_ROWS: usize = 200;
const MAX_CELLS: usize = 4 * MAX_COLUMNS;

pub(super) struct Sample {
    pub delimiter: u8,
    /// Those that have a value.
    pub rows: Vec<Row>,
    /// The number of fields that most of the text has.
    pub width: usize,
    /// Whether more text could add a row.
    pub is_cut_short: bool,
}

pub(super) struct Row {
    pub text: String,
    pub line: u64,
    pub next_line: u64,
    pub follows_blank: bool,
    /// Empty if the record has a fault. One more than the limit if it has too many.
    pub cells: Vec<Cell>,
    pub fault: Option<String>,
}

pub(super) struct Cell {
    /// Trimmed.
    pub text: String,
    pub kind: Kind,
    pub is_quoted: bool,
    pub follows_space: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Empty,
    Text,
    Boolean,
    Number,
    Moment,
}

impl Kind {
    pub fn of(text: &str) -> Self {
        let scratch = &mut String::new();
        if text.is_empty() {
            Self::Empty
        } else if text.len() > LONGEST_TYPED {
            Self::Text
        } else if ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
            Self::Boolean
        } else if fitting_marks(text, scratch) != [false; 2] {
            Self::Number
        } else if temporal::timestamp_utc(text.as_bytes()).is_ok()
            || Written::parse(text).is_some_and(|date| date.fitting_orders(scratch) != [false; 2])
            || is_time(text)
        {
            Self::Moment
        } else {
            Self::Text
        }
    }

    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Empty | Self::Text)
    }
}

/// So that a sample stays small. No name is as long.
fn start_of(text: &str) -> String {
    text[..text.floor_char_boundary(1 << 18)].into()
}

fn is_time(text: &str) -> bool {
    let mut plain = String::new();
    append_time(text, &mut plain).is_some() && temporal::time(plain.as_bytes()).is_ok()
}

impl Sample {
    pub fn new(block: &Block, syntax: Syntax) -> Result<Self> {
        let mut rows = Vec::new();
        let mut all_cells = 0;
        let mut follows_blank = false;
        let cell = |span: &Span| {
            let text = span.text(block.text, syntax.quoting());
            let is_quoted = span.has(Span::PRESENT);
            let follows_space = match is_quoted {
                true => block.text[..span.range().start - 1].ends_with(' '),
                false => text.starts_with(' '),
            };
            let text = start_of(text.trim());
            Cell { kind: Kind::of(&text), text, is_quoted, follows_space }
        };
        syntax.split(block, &mut Vec::new(), |record, spans| {
            let usable = spans.drain(..).take(if record.fault.is_some() { 0 } else { MAX_COLUMNS + 1 });
            let cells: Vec<_> = usable.map(|span| cell(&span)).collect();
            let is_blank =
                record.fault.is_none() && cells.len() <= MAX_COLUMNS && cells.iter().all(Cell::is_empty);
            all_cells += cells.len();
            if !is_blank {
                let line = record.line;
                let next_line = record.next_line;
                let fault = record.fault;
                rows.push(Row {
                    text: start_of(&block.text[record.text]),
                    line,
                    next_line,
                    follows_blank,
                    cells,
                    fault,
                });
            }
            follows_blank = is_blank;
            Ok(rows.len() < MAX_ROWS && (all_cells < MAX_CELLS || rows.is_empty()))
        })?;
        let weight = |&(width, rows): &(usize, usize)| (width * rows, Reverse(width));
        let width = widths(&rows).into_iter().max_by_key(weight).map_or(1, |(width, _)| width);
        Ok(Self { delimiter: syntax.delimiter, is_cut_short: rows.is_empty() && !block.is_last, rows, width })
    }

    /// The rows that have the usual width.
    pub fn agreeing(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.cells.len() == self.width)
    }

    /// The share of their values that are no mere text, in thousandths.
    pub fn typed_share(&self) -> usize {
        let cells = || self.agreeing().flat_map(|row| &row.cells);
        1000 * cells().filter(|cell| cell.kind.is_typed()).count() / cells().count().max(1)
    }
}

/// How many rows have each number of fields.
pub(super) fn widths(rows: &[Row]) -> BTreeMap<usize, usize> {
    let mut widths = BTreeMap::new();
    rows.iter()
        .filter(|row| row.fault.is_none())
        .for_each(|row| *widths.entry(row.cells.len()).or_default() += 1);
    widths
}

/// The kind of all of a column's values, if it is one kind and no mere text.
pub(super) fn column_kind(rows: &[Row], column: usize) -> Option<Kind> {
    let mut kinds = rows.iter().map(|row| row.kind(column)).filter(|&kind| kind != Kind::Empty);
    kinds.next().filter(|first| first.is_typed() && kinds.all(|kind| kind == *first))
}

impl Row {
    pub fn kind(&self, column: usize) -> Kind {
        self.cells.get(column).map_or(Kind::Empty, |cell| cell.kind)
    }

    pub fn filled(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    pub fn is_all_text(&self) -> bool {
        self.fault.is_none() && self.filled().all(|cell| cell.kind == Kind::Text)
    }

    /// Whether it is all words, and some column below has nothing but codes.
    pub fn has_words_above_codes(&self, below: &[Row]) -> bool {
        let has_codes = |column: usize| {
            below.iter().all(|row| row.cells.get(column).is_some_and(|cell| cell.code().is_some()))
        };
        !below.is_empty()
            && self.filled().all(|cell| cell.code().is_none())
            && (0..self.cells.len()).any(has_codes)
    }

    /// Whether it has a code of the same form as most below it.
    pub fn has_code_like(&self, below: &[Row]) -> bool {
        self.cells.iter().enumerate().filter_map(|(column, cell)| Some((column, cell.code()?))).any(
            |(column, code)| {
                let is_alike =
                    |row: &&Row| row.cells.get(column).and_then(Cell::code).as_ref() == Some(&code);
                2 * below.iter().filter(is_alike).count() > below.len()
            },
        )
    }

    /// Whether it is three or more whole numbers that rise or fall evenly.
    pub fn counts(&self) -> bool {
        let numbers: Option<Vec<i32>> = self.cells.iter().map(|cell| cell.text.parse().ok()).collect();
        let steps: Vec<_> = numbers
            .unwrap_or_default()
            .windows(2)
            .map(|pair| i64::from(pair[1]) - i64::from(pair[0]))
            .collect();
        steps.len() > 1 && steps.iter().all(|&step| step != 0 && step == steps[0])
    }

    /// Whether it has text above a column of numbers or dates, as a header does.
    pub fn names_typed_column(&self, below: &[Row]) -> bool {
        (0..self.cells.len())
            .any(|column| self.kind(column) == Kind::Text && column_kind(below, column).is_some())
    }
}

impl Cell {
    pub fn is_empty(&self) -> bool {
        self.kind == Kind::Empty
    }

    /// The form of a text that has a digit or an `@`: `a-9` for `AB-123`.
    fn code(&self) -> Option<String> {
        let class = |it: char| {
            if it.is_ascii_digit() {
                '9'
            } else if it.is_alphabetic() {
                'a'
            } else {
                it
            }
        };
        let mut form: Vec<_> = self.text.chars().take(LONGEST_TYPED).map(class).collect();
        form.dedup();
        (form.contains(&'9') || form.contains(&'@')).then(|| form.into_iter().collect())
    }

    pub fn is_year(&self) -> bool {
        self.text.parse().is_ok_and(|year: u32| (1900..2100).contains(&year))
    }
}
