//! The phases of a run: an empty warehouse, the historical load, each update, and the answer key.

use std::num::NonZeroU32;
use std::time::Instant;

use tpcdi_engine::{Connection, Database, Params};

use crate::answer_key::{self, count_source_rows};
use crate::checkpoint::Checkpoint;
use crate::error::{Error, Result};
use crate::pipeline::{Phase, Pipeline};
use crate::progress::{Observer, Progress};
use crate::provenance::Provenance;
use crate::report::{Extent, LoadReport, PhaseReport, StepReport};
use crate::script::{Script, Step};
use crate::side_by_side::side_by_side;
use crate::source::{Batch, Source, batch_param};
use crate::step_order::{await_writers, parse};
use crate::steps::BatchRun;
use crate::text_rows::numbers;
use crate::visibility::Watcher;

/// Loads the batches of a source into a warehouse.
#[derive(Debug)]
#[must_use]
pub struct Load<'a> {
    source: &'a Source,
    database: &'a Database,
    pipeline: Pipeline,
    resumes: bool,
    is_rehearsal: bool,
    last_batch: u32,
}

/// A load that is under way.
struct Loading<'a> {
    load: &'a Load<'a>,
    observer: Observer<'a>,
    /// Writes the validation rows and phase records.
    log: Connection,
    origin: Instant,
    /// Those of an earlier run too.
    batches: Vec<Batch>,
    steps: Vec<StepReport>,
    /// The steps of the last batch, whose order serves the next of its kind.
    ordered: Option<(Phase, Vec<Step<'a>>)>,
}

impl<'a> Load<'a> {
    /// The database must not have the warehouse's tables yet, unless the load is to [resume](Self::resume).
    pub fn new(source: &'a Source, database: &'a Database) -> Self {
        Self {
            source,
            database,
            pipeline: Pipeline::default(),
            resumes: false,
            is_rehearsal: false,
            last_batch: source.batches(),
        }
    }

    /// Takes the place of the built-in SQL.
    pub fn pipeline(self, pipeline: Pipeline) -> Self {
        Self { pipeline, ..self }
    }

    /// Goes on from the last whole batch that the database holds, if it holds any.
    pub fn resume(self, resumes: bool) -> Self {
        Self { resumes, ..self }
    }

    /// Saves the time of storing the answer key, for a load that is only timed. It cannot be audited.
    pub fn without_answer_key(self, is_rehearsal: bool) -> Self {
        Self { is_rehearsal, ..self }
    }

    /// Stops after this batch. Unless it is the last, the warehouse has no answer key yet, and cannot be audited.
    pub fn until_batch(self, batch: NonZeroU32) -> Self {
        Self { last_batch: batch.get().min(self.source.batches()), ..self }
    }

    /// Each batch is one transaction, so after an error the warehouse is as the batch before left it.
    pub fn run(self, progress: &(dyn Fn(Progress) + Sync)) -> Result<LoadReport> {
        let source = self.source;
        let database = self.database;
        let log = self.database.connect();
        let checkpoint = if self.resumes { Checkpoint::read(&log)? } else { None };
        let batches = checkpoint
            .as_ref()
            .map_or_else(|| self.create_tables(&log), |it| self.loaded_batches(&log, it))?;
        let loaded = batches.len() as u32;
        Script::at("messages/counts.sql")?.run(&log, &Params::new())?;
        let watcher = Watcher::connect(database)?;
        if checkpoint.as_ref().is_none_or(|it| it.last_record != Some(loaded)) {
            end_phase(&log, loaded)?;
        }

        let resumed_at = checkpoint.as_ref().map(|_| chrono::Utc::now().timestamp_micros());
        let mut loading = Loading {
            load: &self,
            observer: progress,
            log,
            origin: Instant::now(),
            batches,
            steps: Vec::new(),
            ordered: None,
        };
        if loaded == 0 {
            loading.load_batch(1)?;
        }
        let mut updates = loaded.max(1) + 1..=self.last_batch;
        let is_complete = loaded.max(self.last_batch) == source.batches();
        let needs_key = is_complete
            && !self.is_rehearsal
            && checkpoint.as_ref().is_none_or(|it| it.last_keyed != source.batches());
        // A run that was cut off may have loaded the updates before the watcher had looked twice.
        if !updates.is_empty() || needs_key && loaded > 1 {
            watcher.during(|| updates.try_for_each(|number| loading.load_batch(number)))?;
        }

        if needs_key {
            watcher.count_with_joins()?;
        }
        let counted = &loading.batches[if needs_key { 0 } else { loaded as usize }..];
        let rows =
            counted.iter().map(|batch| count_source_rows(&loading.log, batch)).collect::<Result<Vec<_>>>()?;
        if needs_key {
            // The last commit, so that a warehouse with an answer key is a finished one.
            answer_key::store(source, &loading.batches, &rows, database, progress)?;
        }
        let own_rows =
            rows[rows.len() - (loading.batches.len() - loaded as usize)..].iter().map(|it| it.values().sum());
        let phases = loading.phases(loaded, resumed_at, own_rows)?;
        let extent = Extent { resumed_after_batch: checkpoint.map(|_| loaded), is_complete };
        let source_bytes = loading.batches.iter().map(|batch| batch.bytes).sum();
        let report = LoadReport::new(&Provenance::read(&loading.log, source), extent, phases, loading.steps);
        Ok(LoadReport { source_bytes, ..report })
    }

    /// Returns the batches that are loaded: none.
    fn create_tables(&self, log: &Connection) -> Result<Vec<Batch>> {
        let creation = log.transaction()?;
        self.pipeline.script("schema.sql")?.run(&creation, &Params::new())?;
        Script::at("loaded_batches.sql")?.run(&creation, &Params::new())?;
        creation.commit()?;
        Ok(Vec::new())
    }

    fn loaded_batches(&self, log: &Connection, checkpoint: &Checkpoint) -> Result<Vec<Batch>> {
        let loaded = checkpoint.loaded();
        let there_are = self.source.batches();
        if loaded > there_are {
            return Err(Error::Setup(format!(
                "the warehouse holds {loaded} batches, and the source only {there_are}"
            )));
        }
        let batch = |number| {
            self.source
                .batch(log, number, None)
                .and_then(|it| checkpoint.check_is_loaded(&it, &self.pipeline).map(|()| it))
        };
        (1..=loaded).map(batch).collect()
    }
}

impl Loading<'_> {
    fn load_batch(&mut self, number: u32) -> Result<()> {
        self.transform(number).map_err(|cause| Error::Batch { batch: number, cause: Box::new(cause) })?;
        let start = Instant::now();
        let rows_written = end_phase(&self.log, number)?;
        self.steps.push(StepReport::since(self.origin, start, number, "Validation", rows_written));
        Ok(())
    }

    fn transform(&mut self, number: u32) -> Result<()> {
        let Load { source, database, pipeline, .. } = self.load;
        let batch = source.batch(&self.log, number, self.batches.last().map(|previous| previous.date))?;
        let phase = Phase::of(number);
        let params = batch.params();
        // A connection of its own, so that nothing but the warehouse carries over from the batch before.
        let transaction = database.connect().transaction()?;
        let declare = || {
            Checkpoint::record(&transaction, &batch, pipeline)?;
            pipeline.script("macros.sql")?.run(&transaction, &params)?;
            pipeline.declare_sources(phase, &transaction, &params)
        };
        let steps = match self.ordered.take() {
            Some((earlier, steps)) if earlier == phase => declare().map(|()| steps)?,
            _ => {
                let steps = pipeline.steps(phase)?;
                side_by_side(|| parse(&steps, database), declare).1?;
                await_writers(steps, &transaction)?
            }
        };
        let origin = self.origin;
        let observer = self.observer;
        let run = BatchRun {
            batch: number,
            connection: &transaction,
            params: &params,
            origin,
            observer,
            most_at_once: (database.threads() + usize::from(!database.is_local())).max(2),
        };
        self.steps.extend(run.run(&steps)?);
        self.ordered = Some((phase, steps));
        let start = Instant::now();
        transaction.commit()?;
        self.steps.push(StepReport::since(origin, start, number, "Commit", 0));
        self.batches.push(batch);
        Ok(())
    }

    /// Those after batch `loaded`. A phase lasts from one Phase Complete Record to the next, less any time before the
    /// run was resumed.
    fn phases(
        &self,
        loaded: u32,
        resumed_at: Option<i64>,
        rows: impl Iterator<Item = u64>,
    ) -> Result<Vec<PhaseReport>> {
        let sql = "SELECT arrow_cast(MessageDateAndTime, 'Int64') FROM DImessages
            WHERE MessageType = 'PCR' AND BatchID >= $batch ORDER BY BatchID";
        let ends = numbers(self.log.query_with(sql, &batch_param(loaded))?)?;
        let phase = |((number, rows), ends): ((u32, u64), &[i64])| {
            PhaseReport::new(
                number,
                rows,
                (ends[1] - ends[0].max(resumed_at.unwrap_or(ends[0]))) as f64 / 1e6,
            )
        };
        Ok((loaded + 1..).zip(rows).zip(ends.windows(2)).map(phase).collect())
    }
}

/// The validation rows and the phase record commit together.
fn end_phase(log: &Connection, batch: u32) -> Result<u64> {
    let transaction = log.transaction()?;
    let rows = Script::at("messages/validation.sql")?.run(&transaction, &batch_param(batch))?;
    transaction.commit()?;
    Ok(rows)
}
