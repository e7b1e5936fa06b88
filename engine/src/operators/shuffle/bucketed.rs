//! Rows that are ordered by bucket, and the collecting of one bucket's rows from many such runs.

use std::ops::Range;

use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::error::Result;

use crate::operators::batches::with_columns;
use crate::operators::packed::{Packed, Packer, unpack};

/// Several batches make one run, since fetching a few rows from each of many takes far longer than copying them.
pub(super) struct OpenRun {
    columns: Vec<Packer>,
    /// Of each row.
    buckets: Vec<u32>,
}

pub(super) struct Run {
    /// Where each bucket's rows start, and where the last one's end.
    starts: Vec<u32>,
    columns: Vec<Packed>,
}

impl OpenRun {
    pub fn new(schema: &Schema) -> Self {
        Self {
            columns: schema.fields().iter().map(|it| Packer::new(it.data_type())).collect(),
            buckets: Vec::new(),
        }
    }

    pub fn push(&mut self, batch: &RecordBatch, hashes: &[u64], buckets: usize) -> Result<()> {
        self.buckets.extend(hashes.iter().map(|&hash| (hash as usize & (buckets - 1)) as u32));
        self.columns.iter_mut().zip(batch.columns()).try_for_each(|(column, array)| column.push(array))
    }

    pub fn rows(&self) -> usize {
        self.buckets.len()
    }

    pub fn bytes(&self) -> usize {
        self.columns.iter().map(Packer::bytes).sum()
    }

    pub fn finish(self, buckets: usize) -> Result<Run> {
        let mut next = vec![0_u32; buckets + 1];
        self.buckets.iter().for_each(|&bucket| next[bucket as usize + 1] += 1);
        (0..buckets).for_each(|bucket| next[bucket + 1] += next[bucket]);
        let starts = next.clone();
        let mut order = vec![0; self.rows()];
        for (&bucket, row) in self.buckets.iter().zip(0..) {
            let place = &mut next[bucket as usize];
            order[*place as usize] = row;
            *place += 1;
        }
        let order = UInt32Array::from(order);
        let columns = self.columns.into_iter().map(|column| column.finish()?.reordered(&order));
        Ok(Run { starts, columns: columns.collect::<Result<_>>()? })
    }
}

impl Run {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + self.columns.iter().map(Packed::bytes).sum::<usize>()
    }

    fn rows(&self, bucket: usize) -> Range<usize> {
        self.starts[bucket] as usize..self.starts[bucket + 1] as usize
    }
}

/// For some runs, their position and some of their rows.
pub(super) type Span = Vec<(usize, Range<usize>)>;

/// A bucket's rows, cut into batches.
pub(super) fn spans(runs: &[Run], bucket: usize, batch_rows: usize) -> Vec<Span> {
    let (mut spans, mut room) = (Vec::<Span>::new(), 0);
    for (position, run) in runs.iter().enumerate() {
        let Range { mut start, end } = run.rows(bucket);
        while start < end {
            if room == 0 {
                spans.push(Span::new());
                room = batch_rows;
            }
            let rows = room.min(end - start);
            spans.last_mut().into_iter().for_each(|span| span.push((position, start..start + rows)));
            (start, room) = (start + rows, room - rows);
        }
    }
    spans
}

pub(super) fn collect(schema: &SchemaRef, runs: &[Run], span: &Span) -> Result<RecordBatch> {
    let column = |(position, field): (usize, &FieldRef)| {
        let pieces = span.iter().map(|(run, rows)| (&runs[*run].columns[position], rows.clone()));
        unpack(field.data_type(), &pieces.collect::<Vec<_>>())
    };
    let rows = span.iter().map(|(_, rows)| rows.len()).sum();
    with_columns(schema.clone(), schema.fields().iter().enumerate().map(column).collect::<Result<_>>()?, rows)
}
