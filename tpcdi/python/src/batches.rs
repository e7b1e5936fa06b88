//! The batches of a result that have been computed, and are still wanted.

use std::collections::VecDeque;

use tpcdi_engine::arrow::array::RecordBatch;
use tpcdi_engine::{Error, Result, Rows};

pub struct Batches {
    rest: Option<Rows>,
    /// It is given again and again, so that a result which was cut short never looks whole.
    failure: Option<Error>,
    ready: VecDeque<RecordBatch>,
    /// Otherwise each is dropped once it is read, and all readers share `fetched`.
    keeps_rows: bool,
    fetched: Place,
}

/// Among the batches that are ready.
#[derive(Clone, Copy, Default)]
pub struct Place {
    batch: usize,
    row: usize,
}

impl Batches {
    pub fn new(rows: Rows, keeps_rows: bool) -> Self {
        Self {
            rest: Some(rows),
            failure: None,
            ready: VecDeque::new(),
            keeps_rows,
            fetched: Place::default(),
        }
    }

    pub fn ready(batches: Vec<RecordBatch>) -> Self {
        Self { rest: None, failure: None, ready: batches.into(), keeps_rows: true, fetched: Place::default() }
    }

    /// Tells whether there are so many.
    pub fn compute(&mut self, batches: usize) -> Result<bool> {
        while self.ready.len() < batches {
            match self.rest.as_mut().and_then(Iterator::next) {
                Some(Ok(batch)) => self.ready.push_back(batch),
                Some(Err(error)) => self.failure = Some(error),
                None => {
                    self.rest = None;
                    return self.failure.clone().map_or(Ok(false), Err);
                }
            }
        }
        Ok(true)
    }

    /// At most so many rows, from where the last fetch ended.
    pub fn fetch(&mut self, most: usize) -> Result<Option<RecordBatch>> {
        let mut place = self.fetched;
        let rows = self.advance(&mut place, most)?;
        self.fetched = place;
        if !self.keeps_rows {
            self.ready.drain(..std::mem::take(&mut self.fetched.batch));
        }
        Ok(rows)
    }

    /// Undoes the fetches that gave them.
    pub fn put_back(&mut self, taken: Vec<RecordBatch>) {
        if self.keeps_rows {
            let mut rows: usize = taken.iter().map(RecordBatch::num_rows).sum();
            while rows > self.fetched.row && self.fetched.batch > 0 {
                rows -= self.fetched.row;
                self.fetched.batch -= 1;
                self.fetched.row = self.ready[self.fetched.batch].num_rows();
            }
            self.fetched.row = self.fetched.row.saturating_sub(rows);
            return;
        }
        let done = std::mem::take(&mut self.fetched.row);
        self.ready
            .front_mut()
            .into_iter()
            .for_each(|first| *first = first.slice(done, first.num_rows() - done));
        taken.into_iter().rev().for_each(|batch| self.ready.push_front(batch));
    }

    pub fn rewind(&mut self) {
        self.fetched = Place::default();
    }

    /// For a reader of all the rows that are left.
    pub fn read(&mut self, place: &mut Place) -> Result<Option<RecordBatch>> {
        if self.keeps_rows { self.advance(place, usize::MAX) } else { self.fetch(usize::MAX) }
    }

    /// The next rows that a reader of all would get, which stay.
    pub fn peek(&mut self, mut most: usize) -> Result<Vec<RecordBatch>> {
        let mut place = if self.keeps_rows { Place::default() } else { self.fetched };
        let mut batches = Vec::new();
        while let Some(batch) = self.advance(&mut place, most)? {
            most -= batch.num_rows();
            batches.push(batch);
        }
        Ok(batches)
    }

    fn advance(&mut self, place: &mut Place, most: usize) -> Result<Option<RecordBatch>> {
        if most == 0 || !self.compute(place.batch + 1)? {
            return Ok(None);
        }
        let batch = &self.ready[place.batch];
        let rows = batch.slice(place.row, most.min(batch.num_rows() - place.row));
        place.row += rows.num_rows();
        if place.row == batch.num_rows() {
            *place = Place { batch: place.batch + 1, row: 0 };
        }
        Ok(Some(rows))
    }
}
