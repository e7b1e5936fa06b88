//! What another process needs to read the same files in the same way, without detecting anything again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::columns::FileColumn;
use super::findings::Findings;
use super::options::{KnownTallies, Options, Written};
use super::paths::FoundFile;
use super::targets::Targets;
use crate::common::portable::{Blob, Recipe, pack};
use crate::common::{Error, Result};
use crate::io::{FileSystem, FileSystems};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Reading {
    Csv,
    FixedWidth,
    Json,
    Parquet,
    Xml,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FilesRecipe {
    pub reading: Reading,
    function: String,
    named: BTreeMap<String, Written>,
    declared: Option<Vec<FileColumn>>,
    targets: Targets,
    keeps_bad_rows: bool,
    pub files: Vec<SeenFile>,
    /// In the reader's own form.
    pub detected: Value,
    /// A row for each file, of the values in its folders' names.
    pub partitions: Option<Blob>,
    pub gives_tallies: bool,
    pub tallies: KnownTallies,
}

/// A file as the statement found it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SeenFile {
    path: String,
    place: PathBuf,
    size: u64,
    /// Seconds since 1970.
    modified: u64,
    tag: Option<String>,
}

impl FilesRecipe {
    /// `None` for workbooks, whose text this process has made.
    pub fn of(reading: Reading, options: &Options, detected: Value) -> Option<Recipe> {
        let seen = |file: &FoundFile| SeenFile::of(file).ok().filter(|_| file.worksheet.is_none());
        let recipe = Self {
            reading,
            function: options.function().into(),
            named: options.written()?,
            declared: options.declared.clone(),
            targets: options.targets.clone(),
            keeps_bad_rows: options.keeps_bad_rows,
            files: options.files.iter().map(seen).collect::<Option<_>>()?,
            detected,
            partitions: None,
            gives_tallies: false,
            tallies: KnownTallies::new(),
        };
        pack(recipe).map(Recipe::Files)
    }

    pub fn options(&self, findings: &Findings) -> Options {
        let mut options = Options::from_written(&self.function, &self.named);
        options.declared.clone_from(&self.declared);
        options.targets = self.targets.clone();
        options.keeps_bad_rows = self.keeps_bad_rows;
        options.gives_tallies = self.gives_tallies;
        options.tallies.clone_from(&self.tallies);
        options.findings = findings.clone();
        let mut file_systems = FileSystems::default();
        options.files = self.files.iter().map(|file| file.found(&mut file_systems)).collect();
        options
    }
}

impl SeenFile {
    fn of(file: &FoundFile) -> Result<Self> {
        let unreadable = |cause| Error::io("read", &file.path, cause);
        let modified = file.fs.facts(&file.place).map_err(unreadable)?.1;
        Ok(Self {
            path: file.path.clone(),
            place: file.fs.full_path(&file.place).map_err(unreadable)?,
            size: file.size,
            tag: file.fs.tag(&file.place).map_err(unreadable)?,
            modified: modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
        })
    }

    fn found(&self, file_systems: &mut FileSystems) -> FoundFile {
        let Self { path, place, size, .. } = self;
        let (partitions, worksheet) = Default::default();
        FoundFile {
            fs: file_systems.of(place),
            path: path.clone(),
            place: place.clone(),
            size: *size,
            partitions,
            worksheet,
        }
    }

    /// Another machine may have another file under the same path.
    pub fn check_is_same(&self, fs: &dyn FileSystem) -> Result<()> {
        let unreadable = |cause| Error::io("read", &self.place, cause);
        // A bucket keeps to the object whose kind it has told.
        let (size, modified) =
            fs.kind(&self.place).and_then(|_| fs.facts(&self.place)).map_err(unreadable)?;
        let seconds = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        match (size, seconds) == (self.size, self.modified)
            && fs.tag(&self.place).map_err(unreadable)? == self.tag
        {
            true => Ok(()),
            false => Err(unreadable(std::io::Error::other("it is not the file that the caller saw"))),
        }
    }
}
