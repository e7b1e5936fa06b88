//! Stores what the audit compares with, so that it needs only the database.

use std::collections::BTreeMap;

use tpcdi_engine::{Connection, Database, Params};

use crate::error::Result;
use crate::pipeline::{Phase, Pipeline};
use crate::progress::{Observer, Progress};
use crate::script::Script;
use crate::source::{Batch, Source, batch_param};
use crate::text_rows::first_number;

/// By the name of the source.
type SourceRows = BTreeMap<&'static str, u64>;

pub(crate) fn count_source_rows(connection: &Connection, batch: &Batch) -> Result<SourceRows> {
    let count = |(&source, paths): (&&'static str, &Vec<String>)| {
        let script = Script::at(if source == "CustomerMgmt" {
            "answer_key/count_actions.sql"
        } else {
            "answer_key/count_lines.sql"
        })?;
        Ok((
            source,
            first_number(connection.query_with(script.text, &Params::new().with_list("paths", paths))?)?
                .unsigned_abs(),
        ))
    };
    batch.files.iter().map(count).collect()
}

/// Fills Audit with the generator's answer key, and SourceTotals with recounts from the source, in one commit.
pub(crate) fn store(
    source: &Source,
    batches: &[Batch],
    rows: &[SourceRows],
    database: &Database,
    observer: Observer,
) -> Result<()> {
    let transaction = database.connect().transaction()?;
    Script::at("macros.sql")?.run(&transaction, &Params::new())?;
    Script::at("answer_key/schema.sql")?.run(&transaction, &Params::new())?;
    let files = source.answer_key_files()?;
    if !files.is_empty() {
        Script::at("answer_key/audit.sql")?
            .run(&transaction, &Params::new().with_list("audit_files", files))?;
    }
    // Never the user's, so that the recounts are independent of it.
    let built_in = Pipeline::default();
    for (done, (batch, rows)) in batches.iter().zip(rows).enumerate() {
        observer(Progress { stage: "Answer key", done, total: batches.len(), latest: "" });
        let (phase, params) = (Phase::of(batch.number), batch.params());
        built_in.declare_sources(phase, &transaction, &params)?;
        Script::at(&format!("answer_key/{}.sql", phase.name()))?.run(&transaction, &params)?;
        for (&source, &rows) in rows {
            let insert = "INSERT INTO SourceTotals (BatchID, Measure, Content, Records) VALUES ($batch, 'Source rows', $source, $rows)";
            transaction
                .execute_with(insert, &batch_param(batch.number).with("source", source).with("rows", rows))?;
        }
    }
    Ok(transaction.commit()?)
}
