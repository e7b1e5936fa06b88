//! The files that a reader's first argument stands for.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::encoding::Unmarked;
use super::options::Options;
use super::text::TextFile;
use crate::error::{Error, Result};

/// Paths and sizes. There is at least one.
pub(super) fn files(options: &Options) -> Result<Vec<(String, u64)>> {
    let mut files = Vec::new();
    for path in options.paths()? {
        for file in expand(path)? {
            files.push((file.clone(), size(&file)?));
        }
    }
    Ok(files)
}

pub(super) fn text_files(options: &Options, unmarked: Unmarked) -> Result<Vec<Arc<TextFile>>> {
    Ok(files(options)?.into_iter().map(|(path, size)| TextFile::new(path, size, unmarked)).collect())
}

/// A path that exists means itself, even if it looks like a pattern. A folder means its files, less the hidden ones
/// and markers such as `_SUCCESS`.
fn expand(mut path: String) -> Result<Vec<String>> {
    if Path::new(&path).is_dir() {
        path = format!("{}/[!._]*", glob::Pattern::escape(path.trim_end_matches('/')));
    } else if !path.contains(['*', '?', '[']) || Path::new(&path).exists() {
        return Ok(vec![path]);
    }
    let mut files = Vec::new();
    for found in glob::glob(&path).map_err(|cause| Error::sql(format!("bad path pattern {path}: {cause}")))? {
        let found = found.map_err(|cause| Error::io("list", &path, cause.into()))?;
        if !found.is_dir() {
            let not_text = || Error::io("read", &found, io::Error::other("its name is not UTF-8"));
            files.push(found.to_str().ok_or_else(not_text)?.to_owned());
        }
    }
    if files.is_empty() {
        return Err(Error::io("read", &path, io::Error::other("no file matches")));
    }
    Ok(files)
}

fn size(path: &str) -> Result<u64> {
    let metadata = fs::metadata(path).map_err(|cause| Error::io("read", path, cause))?;
    if !metadata.is_file() {
        return Err(Error::io("read", path, io::Error::other("it is not a regular file")));
    }
    Ok(metadata.len())
}
