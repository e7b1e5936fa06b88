//! Files that are being written, or that wait for their commit.

use std::hash::Hasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use twox_hash::XxHash3_64;

use crate::catalog::{FooterPlace, StoredFile, unique_id};
use crate::common::{Error, Result};
use crate::io::{BlockHasher, Checksums, FileSystem, WritableFile};

/// A file under a fresh name, open for writing.
pub(crate) struct NewFile {
    output: Box<dyn WritableFile>,
    hasher: XxHash3_64,
    bytes: u64,
    blocks: BlockHasher,
    /// Where the footer starts, and its hash so far.
    footer: Option<(u64, XxHash3_64)>,
    pending: PendingFile,
}

impl NewFile {
    /// The name starts with the latest `version` that the writer has seen, which is no earlier than the one it has pinned.
    pub fn create(fs: &Arc<dyn FileSystem>, folder: &Path, version: u64, extension: &str) -> Result<Self> {
        let name = format!("{version:016x}{:016x}.{extension}", unique_id()?);
        let path = folder.join(&name);
        let output = fs.create(&path).map_err(|cause| Error::io("create", &path, cause))?;
        let pending = PendingFile::of(fs.clone(), path, &name);
        Ok(Self {
            output,
            hasher: XxHash3_64::new(),
            bytes: 0,
            blocks: BlockHasher::default(),
            footer: None,
            pending,
        })
    }

    /// Whether `create` could have chosen this name.
    pub fn is_name(name: &str) -> bool {
        let is_stem = |stem: &str| stem.len() == 32 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
        name.split_once('.').is_some_and(|(stem, kind)| {
            is_stem(stem) && ["parquet", "deleted", "loads", "erasing", "rows", "draft"].contains(&kind)
        })
    }

    pub fn version_in(name: &str) -> Option<u64> {
        u64::from_str_radix(name.get(..16)?, 16).ok()
    }

    pub fn path(&self) -> &Path {
        &self.pending.path
    }

    pub fn write_content(&mut self, content: &[u8]) -> Result<()> {
        self.write_all(content).map_err(|cause| Error::io("write", self.path(), cause))
    }

    /// Gives the checksums of the content so far. What follows gets one of its own.
    pub fn start_footer(&mut self) -> Checksums {
        self.footer = Some((self.bytes, XxHash3_64::new()));
        self.blocks.checksums()
    }

    /// Starts the sync in the background, so that the disk works while the next statements run.
    pub fn finish(self, rows: u64) -> Result<(StoredFile, PendingFile)> {
        let Self { mut output, hasher, bytes, footer, mut pending, .. } = self;
        let footer = footer.map(|(start, hasher)| FooterPlace { start, checksum: hasher.finish() });
        output.close().map_err(|cause| Error::io("write", &pending.path, cause))?;
        let syncing = thread::Builder::new().name("tpcdi-sync".into()).spawn(move || output.sync());
        pending.syncing = Some(syncing.map_err(|cause| Error::io("sync", &pending.path, cause))?);
        Ok((
            StoredFile { name: pending.name.clone(), rows, bytes, checksum: hasher.finish(), footer },
            pending,
        ))
    }
}

impl Write for NewFile {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let written = self.output.write(buffer)?;
        self.hasher.write(&buffer[..written]);
        match &mut self.footer {
            Some((_, hasher)) => hasher.write(&buffer[..written]),
            None => self.blocks.write(&buffer[..written]),
        }
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// A file that no manifest names yet. Dropping it removes the file, unless a commit has kept it.
#[derive(Debug)]
pub(crate) struct PendingFile {
    fs: Arc<dyn FileSystem>,
    pub name: String,
    pub path: PathBuf,
    syncing: Option<JoinHandle<io::Result<()>>>,
    pub keep: bool,
}

impl PendingFile {
    pub fn of(fs: Arc<dyn FileSystem>, path: PathBuf, name: &str) -> Self {
        Self { fs, name: name.into(), path, syncing: None, keep: false }
    }

    pub fn wait_until_synced(&mut self) -> Result<()> {
        let Some(syncing) = self.syncing.take() else { return Ok(()) };
        let outcome = syncing.join().unwrap_or_else(|_| Err(io::Error::other("the sync panicked")));
        outcome.map_err(|cause| Error::io("sync", &self.path, cause))
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if !self.keep {
            // A file that cannot be removed only takes up space: nothing refers to it.
            let _ = self.fs.remove(&self.path);
        }
    }
}
