//! The front door: options in, a whole data set out.

use std::path::Path;
use std::thread;

use crate::Summary;
use crate::calendar::{Batch, CALENDAR_END, HISTORY_END};
use crate::model::World;
use crate::output::{self, Staging};
use crate::{Error, Scale, report, sources};

pub(crate) const DEFAULT_BATCHES: u32 = 3;
pub(crate) const DEFAULT_SEED: u64 = 0;
const MAX_BATCHES: u32 = CALENDAR_END.since(HISTORY_END) + 1;

/// Describes a data set, and writes it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    scale: Scale,
    batches: u32,
    seed: u64,
    threads: Option<usize>,
    makes_folder: bool,
}

/// How far [`Generator::write`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Rows written so far.
    pub rows: u64,
    /// A close estimate of the rows in the whole set, never below `rows`.
    pub expected_rows: u64,
}

impl Generator {
    /// Three batches from seed 0, made on every core.
    pub fn new(scale: Scale) -> Self {
        Self { scale, batches: DEFAULT_BATCHES, seed: DEFAULT_SEED, threads: None, makes_folder: true }
    }

    /// Sets the number of batches: the history, then one update a day. The calendar allows 1 to 1274.
    /// A batch's files do not depend on how many batches follow it.
    pub fn batches(self, batches: u32) -> Self {
        Self { batches, ..self }
    }

    /// Sets the seed. Another seed gives other data of the same size.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many threads make rows, at least 1. The calling thread writes them out.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Makes a missing folder an error, for a caller whose folder another thread may have removed for good.
    pub fn into_existing_folder(self) -> Self {
        Self { makes_folder: false, ..self }
    }

    /// Writes the set into `folder`, which must be missing or empty, and reports to `on_progress` on the
    /// calling thread.
    ///
    /// `Batch1` appears last and in one step, so a folder that has it holds the whole set, even if the
    /// process is killed.
    ///
    /// # Errors
    ///
    /// If an option is out of range, `folder` is in use, or a write fails. What was written is removed.
    pub fn write(
        &self,
        folder: impl AsRef<Path>,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Summary, Error> {
        self.write_set(folder.as_ref(), &mut on_progress)
    }

    /// Not generic, so that it is compiled once and with this crate's optimisation.
    fn write_set(&self, folder: &Path, on_progress: &mut dyn FnMut(Progress)) -> Result<Summary, Error> {
        if !(1..=MAX_BATCHES).contains(&self.batches) {
            return Err(Error::invalid(format!(
                "the number of batches must be from 1 to {MAX_BATCHES}, where the calendar ends, not {}",
                self.batches
            )));
        }
        let threads = self.threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
        if threads == 0 {
            return Err(Error::invalid("the number of threads must be at least 1, not 0".to_owned()));
        }

        let staging = Staging::claim(folder, self.makes_folder)?;
        let world = World::new(self.scale, self.seed, Batch(self.batches));
        let expected_rows = sources::expected_rows(&world);
        let mut on_rows = |rows| on_progress(Progress { rows, expected_rows: expected_rows.max(rows) });
        let summary = output::run(&staging, threads, &mut on_rows, |out| sources::write_all(&world, out))?;
        report::write(&staging, self.scale, self.seed, &world, &summary)?;
        staging.publish()?;
        Ok(summary)
    }
}
