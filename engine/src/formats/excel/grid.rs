//! The cells of a worksheet, in any order, and the text that has a line for each of its rows.

use std::iter::repeat_n;
use std::ops::Range;

use calamine::Dimensions;

use super::area::Area;
use crate::common::{Error, Result};
use crate::formats::worksheet::{Worksheet, cell_name};

pub(super) struct Grid<'a> {
    pub path: &'a str,
    /// How many bytes the text may have.
    room: usize,
    fields: String,
    /// The row and column of each, and its place in `fields`.
    cells: Vec<((u32, u32), Range<u32>)>,
    pub first_filled_down: Option<String>,
}

impl<'a> Grid<'a> {
    pub fn new(path: &'a str, room: usize) -> Self {
        Self { path, room, fields: String::new(), cells: Vec::new(), first_filled_down: None }
    }

    pub fn add(&mut self, place: (u32, u32), write: impl FnOnce(&mut String)) -> Result<()> {
        let start = self.fields.len();
        write(&mut self.fields);
        self.check_fits(self.fields.len() + self.cells.len())?;
        self.cells
            .extend((self.fields.len() > start).then_some((place, start as u32..self.fields.len() as u32)));
        Ok(())
    }

    /// Only their first cell has the value. Across a row it stays there, as a title's must.
    pub fn fill_down(&mut self, merged: &[Dimensions], area: &Area) -> Result<()> {
        self.sort();
        let known = self.cells.len();
        for &Dimensions { start: (top, column), end: (bottom, _) } in merged {
            let Ok(at) = self.cells[..known].binary_search_by_key(&(top, column), |(place, _)| *place) else {
                continue;
            };
            let (below, field) = (top + 1..=bottom.min(*area.rows.end()), self.cells[at].1.clone());
            // A block of text above the table is no group of its rows.
            let has_neighbour = |row: u32| {
                let first = self.cells[..known].partition_point(|((own, _), _)| *own < row);
                self.cells[..known].get(first).is_some_and(|((own, _), _)| *own == row)
            };
            let filled: Vec<_> =
                below.filter(|&row| has_neighbour(row)).map(|row| ((row, column), field.clone())).collect();
            if !filled.is_empty() {
                self.first_filled_down.get_or_insert_with(|| cell_name(top.into(), column));
            }
            self.cells.extend(filled);
            self.check_fits(size_of_val(&self.cells[known..]))?;
        }
        Ok(())
    }

    pub fn into_worksheet(mut self, counts_from_1904: bool) -> Result<Worksheet> {
        self.sort();
        let columns = || self.cells.iter().map(|((_, column), _)| *column);
        let (first_column, last_column) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
        let rows = || self.cells.chunk_by(|(a, _), (b, _)| a.0 == b.0);
        let bytes = self.cells.iter().map(|(_, field)| field.len()).sum::<usize>()
            + rows().count() * (last_column - first_column) as usize
            + self.cells.last().map_or(0, |((row, _), _)| *row as usize + 1);
        self.check_fits(bytes)?;
        let (mut text, mut row_starts) = (String::with_capacity(bytes), vec![0]);
        for cells in rows() {
            while row_starts.len() <= cells[0].0.0 as usize {
                text.push('\n');
                row_starts.push(text.len() as u32);
            }
            let mut reached = first_column;
            for ((_, column), field) in cells {
                text.extend(repeat_n(',', (column - reached) as usize));
                text.push_str(&self.fields[field.start as usize..field.end as usize]);
                reached = *column;
            }
            text.extend(repeat_n(',', (last_column - reached) as usize).chain(['\n']));
            row_starts.push(text.len() as u32);
        }
        Ok(Worksheet { text: text.into(), row_starts, first_column, counts_from_1904 })
    }

    /// Of two in one place, the first stays.
    fn sort(&mut self) {
        self.cells.sort_by_key(|(place, _)| *place);
        self.cells.dedup_by_key(|(place, _)| *place);
    }

    fn check_fits(&self, bytes: usize) -> Result<()> {
        let problem =
            "the sheets come to more than 1 GiB of text; the option range can leave out stray cells";
        if bytes > self.room { Err(Error::data(problem).context(self.path)) } else { Ok(()) }
    }
}
