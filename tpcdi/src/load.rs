//! The phases of a run: an empty warehouse, the historical load, each update, and the answer key.

use std::time::Instant;

use tpcdi_engine::{Connection, Database, Params};

use crate::answer_key;
use crate::error::{Error, Result};
use crate::pipeline::Phase;
use crate::progress::{Observer, Progress};
use crate::provenance::Provenance;
use crate::report::{LoadReport, PhaseReport, StepReport};
use crate::script::Script;
use crate::source::{Batch, Source, batch_param};
use crate::steps::BatchRun;
use crate::text_rows::numbers;
use crate::visibility::Watcher;

/// Loads every batch of a source into a new warehouse.
#[derive(Debug)]
#[must_use]
pub struct Load<'a> {
    source: &'a Source,
    database: &'a Database,
}

/// A load that is under way.
struct Loading<'a> {
    source: &'a Source,
    database: &'a Database,
    observer: Observer<'a>,
    /// Writes the validation rows and phase records.
    log: Connection,
    origin: Instant,
    batches: Vec<Batch>,
    steps: Vec<StepReport>,
}

impl<'a> Load<'a> {
    /// The database must not have the warehouse's tables yet.
    pub fn new(source: &'a Source, database: &'a Database) -> Self {
        Self { source, database }
    }

    /// Each batch is one transaction, so after an error the warehouse is as the batch before left it.
    pub fn run(self, progress: &(dyn Fn(Progress) + Sync)) -> Result<LoadReport> {
        let Self { source, database } = self;
        let log = database.connect();
        let creation = log.transaction()?;
        Script::at("schema.sql")?.run(&creation, &Params::new())?;
        Script::at("messages/counts.sql")?.run(&creation, &Params::new())?;
        creation.commit()?;
        let watcher = Watcher::connect(database)?;
        end_phase(&log, 0)?;

        let (batches, steps) = Default::default();
        let mut loading =
            Loading { source, database, observer: progress, log, origin: Instant::now(), batches, steps };
        loading.load_batch(1)?;
        if source.batches() > 1 {
            watcher.during(|| (2..=source.batches()).try_for_each(|number| loading.load_batch(number)))?;
        }

        answer_key::store(source, &loading.batches, database, progress)?;
        watcher.count_with_joins()?;
        loading.report()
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
        let batch =
            self.source.batch(&self.log, number, self.batches.last().map(|previous| previous.date))?;
        let (phase, params) = (Phase::of(number), batch.params());
        // A connection of its own, so that nothing but the warehouse carries over from the batch before.
        let transaction = self.database.connect().transaction()?;
        Script::at("macros.sql")?.run(&transaction, &params)?;
        phase.declare_sources(&transaction, &params)?;
        let (origin, observer) = (self.origin, self.observer);
        let run = BatchRun { batch: number, connection: &transaction, params: &params, origin, observer };
        self.steps.extend(run.run(&phase.steps()?)?);
        let start = Instant::now();
        transaction.commit()?;
        self.steps.push(StepReport::since(origin, start, number, "Commit", 0));
        self.batches.push(batch);
        Ok(())
    }

    /// A phase lasts from one Phase Complete Record to the next.
    fn report(self) -> Result<LoadReport> {
        let ends = numbers(self.log.query(
            "SELECT arrow_cast(MessageDateAndTime, 'Int64') FROM DImessages WHERE MessageType = 'PCR' ORDER BY BatchID",
        )?)?;
        let rows = numbers(self.log.query(
            "SELECT sum(Records) FROM SourceTotals WHERE Measure = 'Source rows' GROUP BY BatchID ORDER BY BatchID",
        )?)?;
        let phase = |((number, rows), ends): ((u32, i64), &[i64])| {
            PhaseReport::new(number, rows.unsigned_abs(), (ends[1] - ends[0]) as f64 / 1e6)
        };
        let phases = (1..).zip(rows).zip(ends.windows(2)).map(phase).collect();
        let provenance = Provenance::read(&self.log, self.source);
        Ok(LoadReport::new(provenance.generator(), provenance.scale(), phases, self.steps))
    }
}

/// The validation rows and the phase record commit together.
fn end_phase(log: &Connection, batch: u32) -> Result<u64> {
    let transaction = log.transaction()?;
    let rows = Script::at("messages/validation.sql")?.run(&transaction, &batch_param(batch))?;
    transaction.commit()?;
    Ok(rows)
}
