//! The first rows of a result, and an honest count of the rest.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use indicatif::HumanCount;
use tpcdi_engine::Result;
use tpcdi_engine::arrow::array::RecordBatch;

/// Rows that are not shown are counted only while that is cheap.
const COUNTED_ROWS: usize = 100_000;
const COUNTING_TIME: Duration = Duration::from_millis(250);

pub struct Preview<I> {
    batches: I,
    limit: usize,
    seen: usize,
}

impl<I: Iterator<Item = Result<RecordBatch>> + Send> Preview<I> {
    pub fn new(batches: I, limit: Option<usize>) -> Self {
        Self { batches, limit: limit.unwrap_or(usize::MAX), seen: 0 }
    }

    /// Says how many rows there were, once the first have been read.
    pub fn footer(mut self, stop_query: impl FnOnce()) -> Result<String> {
        let ended = self.seen < self.limit || self.count_rest(stop_query)?;
        if ended && self.seen <= self.limit {
            return Ok(count_rows(self.seen as u64));
        }
        let [shown, seen] = [self.limit, self.seen].map(|rows| HumanCount(rows as u64));
        let more = if ended { "" } else { " or more" };
        Ok(format!("First {shown} of {seen}{more} rows. To see all: .maxrows 0"))
    }

    /// Returns whether it reached the end.
    fn count_rest(&mut self, stop_query: impl FnOnce()) -> Result<bool> {
        let (sender, outcome) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(move || sender.send(self.count_cheap_rows()));
            outcome.recv_timeout(COUNTING_TIME).unwrap_or_else(|_| {
                stop_query();
                Ok(false)
            })
        })
    }

    fn count_cheap_rows(&mut self) -> Result<bool> {
        for batch in &mut self.batches {
            self.seen += batch?.num_rows();
            if self.seen - self.limit > COUNTED_ROWS {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl<I: Iterator<Item = Result<RecordBatch>>> Iterator for Preview<I> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let wanted = self.limit.checked_sub(self.seen).filter(|&wanted| wanted > 0)?;
        Some(self.batches.next()?.map(|batch| {
            self.seen += batch.num_rows();
            batch.slice(0, wanted.min(batch.num_rows()))
        }))
    }
}

pub fn count_rows(rows: u64) -> String {
    format!("{} {}", HumanCount(rows), if rows == 1 { "row" } else { "rows" })
}
