//! The files that a reader's first argument stands for.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::findings::Findings;
use super::worksheet::Worksheet;
use crate::common::{Error, Result};
use crate::io::{FileSystem, FileSystems, PathKind};

#[derive(Debug, Clone)]
pub(super) struct FoundFile {
    pub fs: Arc<dyn FileSystem>,
    /// As the statement has it.
    pub path: String,
    /// Where this process finds it.
    pub place: PathBuf,
    pub size: u64,
    /// The folders named `column=value` that the file was found in, below the path that was given.
    pub partitions: Vec<(String, String)>,
    /// Is read in the place of the file, whose `size` is then that of its text.
    pub worksheet: Option<Arc<Worksheet>>,
}

/// There is at least one for each path, unless a folder or pattern `may_be_empty`.
pub(super) fn find_files(
    paths: Vec<String>,
    may_be_empty: bool,
    findings: &Findings,
) -> Result<Vec<FoundFile>> {
    let mut files = Vec::new();
    let mut file_systems = FileSystems::default();
    for given in paths {
        let written = Path::new(&given);
        let fs = file_systems.of(written);
        // A path that exists means itself, even if it looks like a pattern.
        let is_pattern = given.contains(['*', '?', '[']) && fs.kind(written).is_err();
        let found = match is_folder(&*fs, written) {
            true => in_folder(&*fs, written, findings)?,
            false if is_pattern => matching(&*fs, &given, findings)?,
            false => vec![written.into()],
        };
        if found.is_empty() && !(may_be_empty && is_folder(&*fs, fixed_start(written))) {
            return Err(Error::io("read", &given, io::Error::other("no file matches")));
        }
        for path in found {
            files.push(FoundFile::new(fs.clone(), &path, written)?);
        }
    }
    Ok(files)
}

impl FoundFile {
    fn new(fs: Arc<dyn FileSystem>, path: &Path, given: &Path) -> Result<Self> {
        let unreadable = |cause| Error::io("read", path, cause);
        let PathKind::File { size } = fs.kind(path).map_err(unreadable)? else {
            return Err(unreadable(io::Error::other("it is not a regular file")));
        };
        let text = path.to_str().ok_or_else(|| unreadable(io::Error::other("its name is not UTF-8")))?;
        let folders = path.parent().into_iter().flat_map(|folder| unwritten(folder, given));
        let partitions =
            folders.filter_map(|folder| folder.split_once('=')).filter(|(name, _)| !name.is_empty());
        let partitions = partitions.map(|(name, value)| (name.into(), value.into())).collect();
        Ok(Self { fs, path: text.into(), place: path.into(), size, partitions, worksheet: None })
    }
}

/// The folder in which a pattern starts to look. If even that is missing, the path is wrong.
fn fixed_start(path: &Path) -> &Path {
    let is_fixed = |start: &&Path| !start.to_string_lossy().contains(['*', '?', '[']);
    path.ancestors().find(is_fixed).filter(|start| *start != Path::new("")).unwrap_or(Path::new("."))
}

fn is_folder(fs: &dyn FileSystem, path: &Path) -> bool {
    matches!(fs.kind(path), Ok(PathKind::Folder))
}

/// The names in a path that the given one does not spell out.
fn unwritten<'a>(path: &'a Path, given: &Path) -> impl Iterator<Item = &'a str> {
    path.iter()
        .filter(move |name| given.iter().all(|written| written != *name))
        .filter_map(|name| name.to_str())
}

/// Tools mark such files and folders as not part of the data: `_SUCCESS`, `_temporary`, `.a.csv.crc`, `~$book.xlsx`.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || name.starts_with('_') && !name.contains('=')
}

/// Unless it is named like data, a hidden file is a tool's and not worth a word.
fn tell_of_hidden(path: &Path, findings: &Findings) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with('_') && name.contains('.') {
        findings.notice(format!("{} is passed over, since its name starts with _", path.display()));
    }
}

fn in_folder(fs: &dyn FileSystem, folder: &Path, findings: &Findings) -> Result<Vec<PathBuf>> {
    refuse_delta_table(fs, folder)?;
    let mut names = fs.list(folder).map_err(|cause| Error::io("list", folder, cause))?;
    names.sort();
    let mut files = Vec::new();
    for name in names {
        let path = folder.join(&name);
        if is_hidden(&name) {
            tell_of_hidden(&path, findings);
            continue;
        } else if !is_folder(fs, &path) {
            files.push(path);
            continue;
        }
        let within = in_folder(fs, &path, findings)?;
        if !within.is_empty() && !name.contains('=') {
            let shown = folder.display();
            let choice = format!(
                "it has the folder {name}; '{shown}/**/*' reads that too, and '{shown}/*' leaves it out"
            );
            return Err(Error::io("read", folder, io::Error::other(choice)));
        }
        files.extend(within);
    }
    Ok(files)
}

fn matching(fs: &dyn FileSystem, pattern: &str, findings: &Findings) -> Result<Vec<PathBuf>> {
    let given = Path::new(pattern);
    let asks_for = |name: &str| {
        let steps = given.iter().filter_map(|step| step.to_str()).filter(|step| is_hidden(step));
        steps.filter_map(|step| glob::Pattern::new(step).ok()).any(|step| step.matches(name))
    };
    let mut files = Vec::new();
    let parsed = glob::Pattern::new(pattern)
        .map_err(|cause| Error::sql(format!("bad path pattern {pattern}: {cause}")))?;
    let all = fs.matching(&parsed).map_err(|cause| Error::io("list", pattern, cause))?;
    let mut checked = HashSet::new();
    for found in all.into_iter().filter(|found| !is_folder(fs, found)) {
        if unwritten(&found, given).all(|name| !is_hidden(name) || asks_for(name)) {
            found
                .ancestors()
                .skip(1)
                .take(unwritten(&found, given).count())
                .filter(|folder| checked.insert(folder.to_path_buf()))
                .try_for_each(|folder| refuse_delta_table(fs, folder))?;
            files.push(found);
        } else {
            tell_of_hidden(&found, findings);
        }
    }
    Ok(files)
}

/// Until a second commit, such a table is all of its files.
fn refuse_delta_table(fs: &dyn FileSystem, folder: &Path) -> Result<()> {
    let Ok(log) = fs.list(&folder.join("_delta_log")) else { return Ok(()) };
    let is_later =
        |name: &str| name.starts_with(|it: char| it.is_ascii_digit()) && !name.starts_with(&"0".repeat(20));
    if log.iter().any(|name| is_later(name)) {
        let why = "it is a Delta Lake table, which keeps the files of rows that are gone; have its tool export the rows";
        return Err(Error::io("read", folder, io::Error::other(why)));
    }
    Ok(())
}
