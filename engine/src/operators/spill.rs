//! Batches in a temporary file. It has no name, so it goes when it is closed, even by a crash.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::buffer::MutableBuffer;
use datafusion::arrow::ipc::reader::StreamDecoder;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use parking_lot::Mutex;

use super::batches::with_columns;
use crate::common::{Error, buffer_bytes};

#[derive(Default)]
pub(super) struct Spill {
    file: Mutex<Option<File>>,
    /// For each section: a shuffle's bucket, or a sort's run.
    places: Vec<Vec<Place>>,
    end: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    start: u64,
    bytes: usize,
}

impl Spill {
    pub fn places(&self, section: usize) -> impl Iterator<Item = Place> {
        self.places.get(section).into_iter().flatten().copied()
    }

    pub async fn write(&mut self, section: usize, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().map(without_unused_text).collect();
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&with_columns(batch.schema(), columns, batch.num_rows())?)?;
        let content = writer.into_inner()?;
        self.at(self.end, |file| file.write_all(&content))?;
        self.places.resize(self.places.len().max(section + 1), Vec::new());
        self.places[section].push(Place { start: self.end, bytes: content.len() });
        self.end += content.len() as u64;
        // So that an interrupt need not wait for all that is being spilled.
        tokio::task::coop::consume_budget().await;
        Ok(())
    }

    pub fn read(&self, place: Place) -> Result<RecordBatch> {
        let mut content = MutableBuffer::from_len_zeroed(place.bytes);
        self.at(place.start, |file| file.read_exact(&mut content))?;
        let batch = StreamDecoder::new().decode(&mut content.into())?;
        batch.ok_or_else(|| internal_datafusion_err!("a spilled batch is cut off"))
    }

    fn at(&self, position: u64, access: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let attempt = || {
            let mut open = self.file.lock();
            let file = open.take().map_or_else(tempfile::tempfile, Ok)?;
            let file = open.insert(file);
            file.seek(SeekFrom::Start(position))?;
            access(file)
        };
        Ok(attempt().map_err(|cause| Error::io("spill to a file in", std::env::temp_dir(), cause))?)
    }
}

/// A batch's text may lie in buffers that many share.
fn without_unused_text(column: &ArrayRef) -> ArrayRef {
    match column.as_string_view_opt() {
        Some(texts) if texts.total_buffer_bytes_used() < buffer_bytes(texts) => Arc::new(texts.gc()),
        _ => column.clone(),
    }
}
