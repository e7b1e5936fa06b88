//! A file in the form in which the Parquet crate reads one.

use std::io::BufReader;
use std::path::Path;

use bytes::Bytes;
use datafusion::parquet::errors::{ParquetError, Result as ParquetResult};
use datafusion::parquet::file::reader::{ChunkReader, Length};

use crate::common::{Error, Result};
use crate::formats::paths::FoundFile;
use crate::io::{ReadableFile, Stream};

pub(super) struct Chunks {
    found: FoundFile,
    file: Box<dyn ReadableFile>,
}

impl Chunks {
    pub fn open(found: &FoundFile) -> Result<Self> {
        let file =
            found.fs.open(Path::new(&found.path)).map_err(|cause| Error::io("open", &found.path, cause))?;
        Ok(Self { found: found.clone(), file })
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.found.size
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Stream>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::new(self.found.fs.stream(Path::new(&self.found.path), start)?))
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
