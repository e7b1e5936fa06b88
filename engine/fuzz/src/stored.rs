//! The parsers of a database's own files.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use tpcdi_engine::Params;
use twox_hash::XxHash3_64;

use crate::{count, options};

/// A database whose one file has only columns that our own decoder reads.
struct Stored {
    folder: TempDir,
    data_file: PathBuf,
    data: Vec<u8>,
}

thread_local! {
    static STORED: Stored = {
        let folder = tempfile::tempdir().unwrap();
        let create = "CREATE TABLE t AS SELECT value * value AS n, nullif(CAST(value % 7 AS INT), 3) AS k FROM range(300)";
        options().open(folder.path()).unwrap().connect().execute(create).unwrap();
        let data_file = fs::read_dir(folder.path().join("data")).unwrap().next().unwrap().unwrap().path();
        Stored { data: fs::read(&data_file).unwrap(), data_file, folder }
    };
}

impl Stored {
    /// In the manifest, `FILE`, `SIZE` and `HASH` stand for the data file's. With a wrong checksum no page would be decoded.
    fn read(&self, manifest: &str, data: &[u8]) -> Option<usize> {
        let manifest = manifest
            .replace("FILE", self.data_file.file_name().unwrap().to_str().unwrap())
            .replace("SIZE", &data.len().to_string())
            .replace("HASH", &XxHash3_64::oneshot(data).to_string());
        fs::write(self.folder.path().join("manifests/00000000000000000002.json"), manifest).unwrap();
        fs::write(&self.data_file, data).unwrap();
        let database = options().read_only(true).open(self.folder.path()).ok()?;
        count(&database.connect(), "FROM t", &Params::new())
    }
}

/// The input is the newest manifest.
pub fn manifest(input: &[u8]) {
    STORED.with(|stored| stored.read(&String::from_utf8_lossy(input), &stored.data));
}

/// Each three bytes of the input change one byte before the data file's footer.
pub fn pages(input: &[u8]) {
    STORED.with(|stored| {
        let mut data = stored.data.clone();
        let footer = u32::from_le_bytes(data[data.len() - 8..][..4].try_into().unwrap()) as usize;
        let pages = data.len() - 8 - footer;
        for &[high, low, value] in input.as_chunks().0 {
            data[usize::from(u16::from_be_bytes([high, low])) % pages] = value;
        }
        let rows = stored.read(include_str!("../seeds/manifest/as_written"), &data);
        assert!(rows == Some(300) || data != stored.data, "the whole file gave {rows:?} rows");
    });
}
