//! The SQL files that load a batch, and their order.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use tpcdi_engine::files;
use tpcdi_engine::{Connection, Params};

use crate::error::{Error, Result};
use crate::script::{Script, Step};
use crate::step_order::check_has_no_circle;

const FIXED_FILES: [&str; 2] = ["schema.sql", "macros.sql"];
const SOURCES: &str = "sources";
const EVERY_BATCH: &str = "every_batch";
const STEP_FOLDERS: [&str; 3] = [Phase::Historical.name(), Phase::Incremental.name(), EVERY_BATCH];
const GUIDE: &str = include_str!("pipeline_guide.md");

/// The SQL that creates the warehouse and loads it. The default is the built-in one.
///
/// The validation queries and the audit are no part of it, so that a changed pipeline is held to the same checks.
#[derive(Debug, Clone)]
pub struct Pipeline {
    folder: Option<PathBuf>,
    files: BTreeMap<PathBuf, String>,
}

/// The two kinds of batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Historical,
    Incremental,
}

impl Phase {
    pub fn of(batch: u32) -> Self {
        if batch == 1 { Self::Historical } else { Self::Incremental }
    }

    /// The phase's name in the paths of SQL files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Historical => "historical",
            Self::Incremental => "incremental",
        }
    }
}

impl Default for Pipeline {
    fn default() -> Self {
        let fixed = FIXED_FILES.into_iter().flat_map(Script::at);
        let scripts = fixed.chain(STEP_FOLDERS.into_iter().chain([SOURCES]).flat_map(Script::all_in));
        Self { folder: None, files: scripts.map(|script| (script.path.into(), script.text.into())).collect() }
    }
}

impl Pipeline {
    /// Reads a folder that [`Self::write`] made, and checks that its steps can be put in order.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let mut paths: Vec<_> = Self::default().files.into_keys().filter(|path| !is_step(path)).collect();
        for steps in STEP_FOLDERS.map(Path::new) {
            let within = folder.join(steps);
            for name in files::list(&within).map_err(Error::unreadable(&within))? {
                // Editors leave hidden files and backups.
                let is_sql = !name.starts_with('.') && name.to_lowercase().ends_with(".sql");
                paths.extend(is_sql.then(|| steps.join(name)));
            }
        }
        let read = |path: PathBuf| {
            let text = files::open(&folder.join(&path))
                .and_then(io::read_to_string)
                .map_err(Error::unreadable(&folder.join(&path)))?;
            Ok((path, text.trim_start_matches('\u{FEFF}').to_owned()))
        };
        let pipeline =
            Self { folder: Some(folder.into()), files: paths.into_iter().map(read).collect::<Result<_>>()? };
        for phase in [Phase::Historical, Phase::Incremental] {
            check_has_no_circle(&pipeline.steps(phase)?)?;
        }
        Ok(pipeline)
    }

    /// Writes the files and a short guide into a folder, which must be missing or empty. Returns how many SQL files there are.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<usize> {
        let folder = folder.as_ref();
        if files::list(folder).is_ok_and(|names| !names.is_empty()) {
            return Err(Error::in_source(folder, "the folder is not empty"));
        }
        for (path, text) in
            self.files.iter().map(|(path, text)| (&**path, &**text)).chain([(Path::new("README.md"), GUIDE)])
        {
            let path = folder.join(path);
            files::write(&path, text.as_bytes()).map_err(Error::unreadable(&path))?;
        }
        Ok(self.files.len())
    }

    /// The files that differ from the built-in ones, are new, or are gone.
    pub fn changed_files(&self) -> Vec<PathBuf> {
        let built_in = Self::default().files;
        let differs = |path: &&PathBuf| match (self.files.get(*path), built_in.get(*path)) {
            (Some(own), Some(original)) => !own.lines().eq(original.lines()),
            _ => true,
        };
        let gone = built_in.keys().filter(|path| !self.files.contains_key(*path));
        self.files.keys().chain(gone).filter(differs).cloned().collect()
    }

    /// Where it was read from. `None` for the built-in one.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub(crate) fn script(&self, path: &str) -> Result<Script<'_>> {
        self.scripts()
            .find(|script| script.path == Path::new(path))
            .ok_or_else(|| Error::Setup(format!("there is no SQL file {path}")))
    }

    fn scripts(&self) -> impl Iterator<Item = Script<'_>> {
        self.files.iter().map(|(path, text)| Script { path, text, users_folder: self.folder.as_deref() })
    }

    /// Creates or replaces a view over each source. No file is read yet.
    pub(crate) fn declare_sources(
        &self,
        phase: Phase,
        connection: &Connection,
        params: &Params,
    ) -> Result<()> {
        for name in [phase.name(), EVERY_BATCH] {
            self.script(&format!("{SOURCES}/{name}.sql"))?.run(connection, params)?;
        }
        Ok(())
    }

    /// Each waits only for those that its header names.
    pub(crate) fn steps(&self, phase: Phase) -> Result<Vec<Step<'_>>> {
        let all_in =
            |folder: &'static str| self.scripts().filter(move |script| script.path.starts_with(folder));
        let scripts: Vec<_> = all_in(phase.name()).chain(all_in(EVERY_BATCH)).collect();
        let mut steps = Vec::new();
        for &script in &scripts {
            let mut after = Vec::new();
            let awaited =
                script.text.lines().zip(1..).flat_map(|(text, line)| awaited(text).map(move |it| (it, line)));
            for (name, line) in awaited {
                match scripts.iter().position(|other| other.name() == name) {
                    Some(position) => after.push(position),
                    // An update comes after every step of the historical load.
                    None if all_in(Phase::Historical.name()).any(|other| other.name() == name) => {}
                    None => {
                        return Err(Error::Setup(format!(
                            "there is no step {name} to come after (in {}:{line})",
                            script.shown_path()
                        )));
                    }
                }
            }
            steps.push(Step::new(script, after));
        }
        Ok(steps)
    }
}

/// The steps that a line `-- after: A B` names. A near miss in its spelling would let the step start too early.
fn awaited(line: &str) -> impl Iterator<Item = &str> {
    let header = line.trim_start().strip_prefix("--").and_then(|comment| comment.split_once(':'));
    let names =
        header.filter(|(word, _)| word.trim().eq_ignore_ascii_case("after")).map_or("", |(_, names)| names);
    names.split([' ', '\t', ',']).filter(|name| !name.is_empty())
}

fn is_step(path: &Path) -> bool {
    STEP_FOLDERS.iter().any(|folder| path.starts_with(folder))
}
