//! A verified file, in the form in which the Parquet crate reads one.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use datafusion::parquet::errors::Result as ParquetResult;
use datafusion::parquet::file::reader::{ChunkReader, Length};

use crate::common::Error;
use crate::io::VerifiedFile;

#[derive(Clone)]
pub(crate) struct Content {
    file: Arc<VerifiedFile>,
    path: Arc<Path>,
}

/// Reads on from a position, as the Parquet crate does for a page's header.
pub(crate) struct Cursor {
    file: Arc<VerifiedFile>,
    unread: Bytes,
    /// Where `unread` ends.
    position: u64,
}

impl Content {
    pub fn new(file: VerifiedFile, path: &Path) -> Self {
        Self { file: Arc::new(file), path: path.into() }
    }

    /// The error for a failure to decode the file.
    pub fn damaged(&self, cause: impl Display) -> Error {
        match self.file.take_failure() {
            Some(failure) => Error::io("read", &self.path, failure),
            None if self.file.is_altered() => Error::altered(&self.path),
            None => Error::damaged(&self.path, cause),
        }
    }

    pub fn expect(&self, ranges: impl Iterator<Item = std::ops::Range<u64>>) {
        self.file.expect(ranges);
    }
}

impl Length for Content {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for Content {
    type T = Cursor;

    fn get_read(&self, start: u64) -> ParquetResult<Cursor> {
        Ok(Cursor { file: self.file.clone(), unread: Bytes::new(), position: start })
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        Ok(self.file.read(start..start.saturating_add(length as u64))?)
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.unread = self.file.rest_of_block(self.position)?;
            self.position += self.unread.len() as u64;
        }
        let count = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
