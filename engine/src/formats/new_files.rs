//! Which files a load reads, and what its table remembers of them. With `only_new` it passes over those that it knows.

use std::collections::{HashMap, HashSet};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::UNIX_EPOCH;

use twox_hash::XxHash3_64;

use super::findings::Findings;
use super::paths::FoundFile;
use super::purpose::Purpose;
use crate::catalog::{LoadKind, LoadedFile};
use crate::common::{Error, Result, check_interrupt};

/// Up to this size a checksum costs so little that every load takes one, and none trusts a file's time.
const SMALL_BYTES: u64 = 4 << 20;
const CHUNK_BYTES: usize = 256 << 10;

/// Notes them in the `findings`.
pub(super) fn files_to_read(
    found: &[FoundFile],
    only_new: bool,
    sheet: Option<String>,
    findings: &Findings,
) -> Result<Vec<FoundFile>> {
    let (earlier, is_stored, replaces) = match &findings.purpose {
        Purpose::Load { earlier, is_stored, replaces } => (earlier, *is_stored, *replaces),
        Purpose::Query if only_new => {
            return Err(Error::sql(
                "only_new needs a statement that writes to a table, whose loads it goes by",
            ));
        }
        _ => return Ok(found.into()),
    };
    let mut described = found.iter().map(describe).collect::<Result<Vec<_>>>()?;
    for (file, facts) in found.iter().zip(&mut described) {
        facts.sheet.clone_from(&sheet);
        // A tag does as well, and spares fetching the file twice.
        if file.size <= SMALL_BYTES && (is_stored && facts.tag.is_none() || only_new) {
            facts.checksum = Some(checksum(file)?);
        }
    }
    if !only_new {
        described.into_iter().for_each(|facts| findings.note_file(facts));
        return Ok(found.into());
    }

    let loads = earlier()?;
    let may_be_same = |file: &LoadedFile| file.sheet.is_none() || sheet.is_none() || file.sheet == sheet;
    let loaded = || {
        let all =
            loads.iter().enumerate().flat_map(|(load, it)| it.files.iter().map(move |file| (load, file)));
        all.filter(|(_, file)| may_be_same(file))
    };
    let by_full_path: HashMap<_, _> = loaded().map(|known| (&*known.1.full_path, known)).collect();
    let by_path: HashMap<_, _> = loaded().map(|known| (plain(&known.1.path), known)).collect();
    // For each file, the load that had it as it is now.
    let mut loaded_by = Vec::new();
    let mut redone = HashSet::new();
    for (file, facts) in found.iter().zip(&mut described) {
        let same_file = by_full_path.get(&*facts.full_path);
        // The folder may have been moved.
        let Some(&(load, known)) = same_file.or_else(|| by_path.get(plain(&file.path))) else {
            loaded_by.push(None);
            continue;
        };
        let is_same = is_unchanged(file, facts, known)?;
        if !is_same && same_file.is_some() {
            if !replaces {
                return Err(changed(facts, known, loads[load].version));
            }
            if loads.iter().any(|load| load.is_partial) {
                return Err(Error::data(format!(
                    "{} has changed, and this table has snapshots that came in several files; give all files of its date to one APPLY with ON CONFLICT REPLACE, and without only_new",
                    facts.path
                )));
            }
            // A snapshot is replaced whole, so the files that had its other rows come too.
            redone.extend((loads[load].kind == LoadKind::Snapshot).then_some(load));
        }
        loaded_by.push(is_same.then_some(load));
    }
    let mut new = Vec::new();
    for ((file, mut facts), load) in found.iter().zip(described).zip(loaded_by) {
        if load.is_none_or(|load| redone.contains(&load)) {
            facts.checksum = Some(facts.checksum.map_or_else(|| checksum(file), Ok)?);
            findings.note_file(facts);
            new.push(file.clone());
        }
    }
    findings.note_new_files(new.len());
    Ok(new)
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./")
}

fn describe(file: &FoundFile) -> Result<LoadedFile> {
    let path = Path::new(&file.path);
    let unreadable = |cause| Error::io("read", path, cause);
    let (_, modified) = file.fs.facts(path).map_err(unreadable)?;
    Ok(LoadedFile {
        path: file.path.clone(),
        full_path: file.fs.full_path(path).map_err(unreadable)?.to_string_lossy().into_owned(),
        bytes: file.size,
        tag: file.fs.tag(path).map_err(unreadable)?,
        modified: modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
        ..LoadedFile::default()
    })
}

fn is_unchanged(file: &FoundFile, now: &mut LoadedFile, known: &LoadedFile) -> Result<bool> {
    if now.bytes != known.bytes {
        return Ok(false);
    } else if now.tag.is_some() && known.tag.is_some() {
        if now.tag == known.tag || known.checksum.is_none() {
            return Ok(now.tag == known.tag);
        }
    } else if known.checksum.is_none() || now.checksum.is_none() && now.modified == known.modified {
        return Ok(now.modified == known.modified);
    }
    now.checksum = Some(now.checksum.map_or_else(|| checksum(file), Ok)?);
    Ok(now.checksum == known.checksum)
}

fn changed(now: &LoadedFile, known: &LoadedFile, version: Option<u64>) -> Error {
    let how =
        if known.checksum.is_none() && now.bytes == known.bytes { "has been written" } else { "has changed" };
    let when = version.map_or(String::new(), |version| format!(" in version {version}"));
    Error::data(format!(
        "{} {how} since it was loaded{when}; APPLY with ON CONFLICT REPLACE puts it in the place of the old one, and a load without only_new adds it",
        now.path
    ))
}

fn checksum(file: &FoundFile) -> Result<u64> {
    let unreadable = |cause: io::Error| Error::io("read", &file.path, cause);
    let stream = file.fs.stream(file.path.as_ref(), 0..u64::MAX).map_err(unreadable)?;
    let mut content = BufReader::with_capacity(CHUNK_BYTES.min(file.size as usize + 1), stream);
    let mut hasher = XxHash3_64::new();
    loop {
        check_interrupt()?;
        let chunk = content.fill_buf().map_err(unreadable)?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hasher.finish());
        }
        hasher.write(chunk);
        content.consume(length);
    }
}
