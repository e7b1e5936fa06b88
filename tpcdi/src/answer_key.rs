//! Stores what the audit compares with, so that it needs only the database.

use tpcdi_engine::{Database, Params};

use crate::error::Result;
use crate::pipeline::Phase;
use crate::progress::{Observer, Progress};
use crate::script::Script;
use crate::source::{Batch, Source, batch_param};

/// Fills Audit with the generator's answer key, and SourceTotals with recounts from the source, in one commit.
pub(crate) fn store(
    source: &Source,
    batches: &[Batch],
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
    for (done, batch) in batches.iter().enumerate() {
        observer(Progress { stage: "Answer key", done, total: batches.len(), latest: "" });
        let (phase, params) = (Phase::of(batch.number), batch.params());
        phase.declare_sources(&transaction, &params)?;
        Script::at(&format!("answer_key/{}.sql", phase.name()))?.run(&transaction, &params)?;
        for (&source, paths) in &batch.files {
            let count = if source == "CustomerMgmt" { "count_actions" } else { "count_lines" };
            let params = batch_param(batch.number).with("source", source).with_list("paths", paths);
            Script::at(&format!("answer_key/{count}.sql"))?.run(&transaction, &params)?;
        }
    }
    Ok(transaction.commit()?)
}
