//! Batches in a temporary file. It has no name, so it goes when it is closed, even by a crash.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::buffer::MutableBuffer;
use datafusion::arrow::ipc::reader::StreamDecoder;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::internal_datafusion_err;
use parking_lot::Mutex;

use crate::common::{Error, Result, without_unused_text};

#[derive(Debug, Default)]
pub(crate) struct SpillFile {
    file: Mutex<Option<File>>,
    /// The room and the start of each place that can be used again.
    released: Mutex<BTreeSet<(usize, u64)>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    start: u64,
    bytes: usize,
    room: usize,
}

impl SpillFile {
    pub fn add(&self, batch: &RecordBatch) -> Result<Place> {
        let columns = batch.columns().iter().map(without_unused_text).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&RecordBatch::try_new_with_options(batch.schema(), columns, &options)?)?;
        let content = writer.into_inner()?;
        let bytes = content.len();
        let used = self.released.lock().extract_if((bytes, 0)..(2 * bytes, 0), |_| true).next();
        let position = used.map_or(SeekFrom::End(0), |(_, start)| SeekFrom::Start(start));
        let start = self.at(position, |file| file.write_all(&content))?;
        Ok(Place { start, bytes, room: used.map_or(bytes, |(room, _)| room) })
    }

    pub fn release(&self, place: Place) {
        self.released.lock().insert((place.room, place.start));
    }

    pub fn read(&self, place: Place) -> Result<RecordBatch> {
        let mut content = MutableBuffer::from_len_zeroed(place.bytes);
        self.at(SeekFrom::Start(place.start), |file| file.read_exact(&mut content))?;
        let batch = StreamDecoder::new().decode(&mut content.into())?;
        Ok(batch.ok_or_else(|| internal_datafusion_err!("a spilled batch is cut off"))?)
    }

    /// Tells where that is.
    fn at(&self, position: SeekFrom, access: impl FnOnce(&mut File) -> io::Result<()>) -> Result<u64> {
        let attempt = || {
            let mut open = self.file.lock();
            let file = open.take().map_or_else(tempfile::tempfile, Ok)?;
            let file = open.insert(file);
            let start = file.seek(position)?;
            access(file).map(|()| start)
        };
        attempt().map_err(|cause| Error::io("spill to a file in", std::env::temp_dir(), cause))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use datafusion::arrow::array::Int64Array;

    use super::*;

    #[test]
    fn a_released_place_is_used_again() {
        let batch = |rows| {
            RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from_iter_values(0..rows)) as _)]).unwrap()
        };
        let file = SpillFile::default();
        let [first, second] = [1000, 500].map(|rows| file.add(&batch(rows)).unwrap());
        file.release(first);
        let [longer, shorter, next] = [1100, 900, 800].map(|rows| file.add(&batch(rows)).unwrap());
        assert_eq!(shorter.start, first.start);
        for (place, rows) in [(second, 500), (longer, 1100), (shorter, 900), (next, 800)] {
            assert_eq!(file.read(place).unwrap(), batch(rows));
        }
    }
}
