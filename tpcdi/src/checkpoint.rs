//! How far the load of a warehouse has come, as the warehouse itself tells.

use tpcdi_engine::Connection;

use crate::error::{Error, Result};
use crate::pipeline::Pipeline;
use crate::source::Batch;
use crate::text_rows::{TextTable, first_number, has_table, text_rows};

/// Rises whenever the transformation rules would give other cells.
const RULES: i32 = 2;

/// A warehouse of two editions of the rules would be right by neither.
pub(crate) fn check_rules(connection: &Connection) -> Result<()> {
    let TextTable { columns, rows } = TextTable::read(connection.query("FROM LoadedBatches")?)?;
    let column = columns.iter().position(|name| name == "Rules");
    if column.is_some_and(|column| rows.iter().all(|row| row[column] == Some(RULES.to_string()))) {
        return Ok(());
    }
    Err(Error::Setup(
        "the warehouse was begun under the transformation rules of another release; load it anew with `run --overwrite`".into(),
    ))
}

pub(crate) struct Checkpoint {
    /// The date, size and pipeline of each batch that is committed.
    batches: Vec<[String; 3]>,
    /// The last batch that has its Phase Complete Record. It is committed after the batch, so it may lag by one.
    pub last_record: Option<u32>,
    /// The last batch that the answer key covers, or 0.
    pub last_keyed: u32,
}

impl Checkpoint {
    /// `None` for an empty database.
    pub fn read(connection: &Connection) -> Result<Option<Self>> {
        if text_rows(connection.query("SHOW TABLES")?)?.is_empty() {
            return Ok(None);
        } else if !has_table(connection, "LoadedBatches")? {
            return Err(Error::Setup("the database holds no load that could be resumed".into()));
        }
        check_rules(connection)?;
        let last = |rows: &str| -> Result<_> {
            let sql = format!("SELECT coalesce(max(BatchID), -1) FROM {rows}");
            Ok(u32::try_from(first_number(connection.query(&sql)?)?).ok())
        };
        let batches = text_rows(connection.query("FROM LoadedBatches ORDER BY BatchID")?)?.into_iter();
        let last_keyed = if has_table(connection, "SourceTotals")? { last("SourceTotals")? } else { None };
        Ok(Some(Self {
            batches: batches
                .map(|mut row| {
                    ["batchdate", "sourcebytes", "pipeline"].map(|it| row.remove(it).unwrap_or_default())
                })
                .collect(),
            last_record: last("DImessages WHERE MessageType = 'PCR'")?,
            last_keyed: last_keyed.unwrap_or(0),
        }))
    }

    pub fn loaded(&self) -> u32 {
        self.batches.len() as u32
    }

    /// Going on with another source would mix the two. A user's pipeline may be mended on the way, but the built-in
    /// one must not get the blame for its work.
    pub fn check_is_loaded(&self, batch: &Batch, pipeline: &Pipeline) -> Result<()> {
        match self.batches.get(batch.number as usize - 1) {
            Some([_, _, own]) if !own.is_empty() && pipeline.folder().is_none() => Err(Error::Setup(
                format!("the warehouse was loaded with the pipeline in {own}; give it again"),
            )),
            Some([date, bytes, _])
                if *date != batch.date.to_string() || *bytes != batch.bytes.to_string() =>
            {
                Err(Error::Setup(format!(
                    "the warehouse was loaded from another source: its Batch{} is of {date} and had {bytes} bytes, and this one is of {} and has {}",
                    batch.number, batch.date, batch.bytes
                )))
            }
            _ => Ok(()),
        }
    }

    /// Belongs in the batch's own transaction.
    pub fn record(transaction: &Connection, batch: &Batch, pipeline: &Pipeline) -> Result<()> {
        let folder = pipeline.folder().map_or(String::new(), |folder| folder.display().to_string());
        let params = batch.params().with("bytes", batch.bytes).with("pipeline", folder).with("rules", RULES);
        let insert = "INSERT INTO LoadedBatches VALUES ($batch, $batch_date, $bytes, $pipeline, $rules)";
        Ok(transaction.execute_with(insert, &params).map(drop)?)
    }
}
