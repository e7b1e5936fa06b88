//! A file in the form in which the Parquet crate reads one.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::parquet::errors::{ParquetError, Result as ParquetResult};
use datafusion::parquet::file::reader::{ChunkReader, Length};

use crate::common::{Error, Result};
use crate::formats::paths::FoundFile;
use crate::io::ReadableFile;

#[derive(Clone)]
pub(super) struct Chunks {
    file: Arc<dyn ReadableFile>,
    size: u64,
}

/// Reads on from a position, as the Parquet crate does for a page's header.
pub(super) struct Cursor {
    chunks: Chunks,
    position: u64,
}

impl Chunks {
    pub fn open(found: &FoundFile) -> Result<Self> {
        let file = found.fs.open(&found.place).map_err(|cause| Error::io("open", &found.path, cause))?;
        Ok(Self { file: file.into(), size: found.size })
    }

    pub fn expecting(self, ranges: impl Iterator<Item = Range<u64>>) -> Self {
        self.file.expect(ranges.collect());
        self
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::with_capacity(512, Cursor { chunks: self.clone(), position: start }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        // A damaged footer may ask for any length.
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF(format!("{length} bytes from {start} on lie past the end")));
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(start, &mut bytes)?;
        Ok(bytes.into())
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.chunks.size.saturating_sub(self.position).min(buffer.len() as u64);
        self.chunks.file.read_exact_at(self.position, &mut buffer[..count as usize])?;
        self.position += count;
        Ok(count as usize)
    }
}
