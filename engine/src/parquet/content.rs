//! A verified file, and those that it borrows from, in the form in which the Parquet crate reads one.

use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use datafusion::parquet::errors::Result as ParquetResult;
use datafusion::parquet::file::reader::{ChunkReader, Length};

use crate::common::Error;
use crate::io::VerifiedFile;

/// Each file starts so far after the one before.
pub(super) const STRETCH: u64 = 1 << 48;

#[derive(Clone)]
pub(crate) struct Content(Arc<[(VerifiedFile, PathBuf)]>);

/// Reads on from a position, as the Parquet crate does for a page's header.
pub(crate) struct Cursor {
    content: Content,
    unread: Bytes,
    /// Where `unread` ends.
    position: u64,
}

impl Content {
    /// The file itself comes first.
    pub fn new(files: Vec<(VerifiedFile, PathBuf)>) -> Self {
        Self(files.into())
    }

    /// The error for a failure to decode it.
    pub fn damaged(&self, cause: impl Display) -> Error {
        let known = self.0.iter().find_map(|(file, path)| match file.take_failure() {
            Some(failure) => Some(Error::io("read", path, failure)),
            None => file.is_altered().then(|| Error::altered(path)),
        });
        known.unwrap_or_else(|| Error::damaged(&self.0[0].1, cause))
    }

    pub fn expect(&self, ranges: impl Iterator<Item = Range<u64>>) {
        let ranges: Vec<_> = ranges.collect();
        for ((file, _), start) in self.0.iter().zip((0..).map(|number| number * STRETCH)) {
            let own = ranges.iter().filter(|range| (start..start + STRETCH).contains(&range.start));
            file.expect(own.map(|range| range.start - start..range.end - start));
        }
    }

    /// The file that has a position, and the position within it.
    fn locate(&self, position: u64) -> io::Result<(&VerifiedFile, u64)> {
        let (file, _) = self.0.get((position / STRETCH) as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok((file, position % STRETCH))
    }
}

impl Length for Content {
    fn len(&self) -> u64 {
        self.0.iter().zip(0..).last().map_or(0, |((file, _), number)| number * STRETCH + file.size())
    }
}

impl ChunkReader for Content {
    type T = Cursor;

    fn get_read(&self, start: u64) -> ParquetResult<Cursor> {
        Ok(Cursor { content: self.clone(), unread: Bytes::new(), position: start })
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let (file, start) = self.locate(start)?;
        Ok(file.read(start..start.saturating_add(length as u64))?)
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            let (file, position) = self.content.locate(self.position)?;
            self.unread = file.rest_of_block(position)?;
            self.position += self.unread.len() as u64;
        }
        let count = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
