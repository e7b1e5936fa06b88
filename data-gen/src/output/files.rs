//! The files being written, and their answer keys.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use super::{Parts, Staging};
use crate::answer_key::{Key, Tally};
use crate::calendar::Batch;
use crate::{Error, Summary};

/// A source file's name and the layout of its answer key.
pub(crate) struct Source {
    name: String,
    key: Key,
}

impl Source {
    pub fn new(name: impl Into<String>, key: Key) -> Self {
        Self { name: name.into(), key }
    }
}

struct OpenFile {
    source: Source,
    path: PathBuf,
    file: File,
    rows: u64,
    tally: Tally,
}

pub(super) struct Files<'a> {
    staging: &'a Staging,
    batch: Batch,
    open: Vec<OpenFile>,
    rows: u64,
    summary: Summary,
}

impl<'a> Files<'a> {
    pub fn new(staging: &'a Staging) -> Self {
        let summary = Summary { rows_per_batch: Vec::new(), bytes: 0 };
        Self { staging, batch: Batch::HISTORY, open: Vec::new(), rows: 0, summary }
    }

    /// Finishes the open files and starts these. Batches come in order.
    pub fn open(&mut self, batch: Batch, sources: Vec<Source>) -> Result<(), Error> {
        self.close()?;
        self.batch = batch;
        let folder = self.staging.path(batch.to_string());
        if self.summary.rows_per_batch.len() < batch.0 as usize {
            fs::create_dir(&folder).map_err(Error::at("create", &folder))?;
            self.summary.rows_per_batch.push(0);
        }
        for source in sources {
            let path = folder.join(&source.name);
            let file = File::create_new(&path).map_err(Error::at("create", &path))?;
            self.open.push(OpenFile { source, path, file, rows: 0, tally: Tally::default() });
        }
        Ok(())
    }

    /// Adds a part to each open file, and returns the rows of the whole set so far.
    pub fn append(&mut self, parts: &Parts) -> Result<u64, Error> {
        for (open, part) in self.open.iter_mut().zip(parts) {
            open.file.write_all(part.text.bytes()).map_err(Error::at("write", &open.path))?;
            open.rows += part.text.rows();
            open.tally.add(&part.tally);
            self.rows += part.text.rows();
            self.summary.bytes += part.text.len() as u64;
        }
        Ok(self.rows)
    }

    pub fn finish(mut self) -> Result<Summary, Error> {
        self.close()?;
        Ok(self.summary)
    }

    fn close(&mut self) -> Result<(), Error> {
        for OpenFile { source, rows, tally, .. } in self.open.drain(..) {
            let stem = source.name.split_once('.').map_or(&*source.name, |(stem, _)| stem);
            let key = tally.key_file(source.key, self.batch, rows);
            self.staging.write(format!("{}/{stem}_audit.csv", self.batch), key.bytes())?;
            self.summary.rows_per_batch[self.batch.0 as usize - 1] += rows;
        }
        Ok(())
    }
}
