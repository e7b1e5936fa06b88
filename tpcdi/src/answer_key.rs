//! Stores what the audit compares with, so that it needs only the database.

use std::collections::BTreeMap;

use tpcdi_engine::{Connection, Database, Params};

use crate::error::Result;
use crate::fingerprints;
use crate::pipeline::{Phase, Pipeline};
use crate::progress::{Observer, Progress};
use crate::script::Script;
use crate::source::{Batch, Source, batch_param};
use crate::text_rows::first_number;

const STAGE: &str = "Answer key";

const UPDATED: [&str; 8] = [
    "Account",
    "CashTransaction",
    "Customer",
    "DailyMarket",
    "HoldingHistory",
    "Prospect",
    "Trade",
    "WatchHistory",
];

/// By the name of the source.
type SourceRows = BTreeMap<&'static str, u64>;

pub(crate) fn count_source_rows(connection: &Connection, batch: &Batch) -> Result<SourceRows> {
    // One snapshot, which in a bucket is one lease. It is never committed.
    let connection = connection.transaction()?;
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

/// Fills Audit, SourceTotals and SourceRows, in one commit.
pub(crate) fn store(
    source: &Source,
    batches: &[Batch],
    rows: &[SourceRows],
    database: &Database,
    observer: Observer,
) -> Result<()> {
    observer(Progress { stage: STAGE, done: 0, total: 1, latest: "" });
    let transaction = database.connect().transaction()?;
    Script::at("answer_key/schema.sql")?.run(&transaction, &Params::new())?;
    let files = source.answer_key_files()?;
    if !files.is_empty() {
        Script::at("answer_key/audit.sql")?
            .run(&transaction, &Params::new().with_list("audit_files", files))?;
    }
    for (batch, rows) in batches.iter().zip(rows) {
        for (&source, &rows) in rows {
            let insert = "INSERT INTO SourceTotals (BatchID, Measure, Content, Records) VALUES ($batch, 'Source rows', $source, $rows)";
            transaction
                .execute_with(insert, &batch_param(batch.number).with("source", source).with("rows", rows))?;
        }
    }
    let [historical, updates @ ..] = batches else { return Ok(()) };
    gather_updates(&transaction, historical, updates)?;
    // Never the user's, so that the recounts are independent of it.
    Pipeline::default().declare_sources(Phase::Historical, &transaction, &historical.params())?;
    for script in Script::all_in("answer_key/due") {
        script.run(&transaction, &historical.params())?;
    }
    fingerprints::store(&transaction, |done, total, latest| {
        observer(Progress { stage: STAGE, done, total, latest })
    })?;
    for source in UPDATED {
        transaction.execute(&format!("DROP TABLE Later{source}"))?;
    }
    Ok(transaction.commit()?)
}

/// Puts each source's rows of all updates into a table `Later<Source>`. That is stored, so that it may be of any size.
fn gather_updates(transaction: &Connection, historical: &Batch, updates: &[Batch]) -> Result<()> {
    let rows_of = |source: &str| {
        let turn = match source {
            "Prospect" => String::new(),
            _ => format!(
                "row_number() OVER (ORDER BY CDC_DSN, array_position(${source}, filename), line) AS Turn,"
            ),
        };
        format!("SELECT $batch AS Batch, $batch_date AS BatchDay, {turn} * FROM {source}File")
    };
    // There may be no update. Any file gives a view its columns, as long as no row is read.
    let any = &historical.files["HR"];
    let no_update = historical.params().with_list("Account", any).with_list("Customer", any);
    let built_in = Pipeline::default();
    built_in.declare_sources(Phase::Incremental, transaction, &no_update)?;
    for source in UPDATED {
        let create = format!("CREATE TABLE Later{source} AS {} LIMIT 0", rows_of(source));
        transaction.execute_with(&create, &no_update)?;
    }
    for params in updates.iter().map(Batch::params) {
        built_in.declare_sources(Phase::Incremental, transaction, &params)?;
        Script::at("answer_key/incremental.sql")?.run(transaction, &params)?;
        for source in UPDATED {
            transaction.execute_with(&format!("INSERT INTO Later{source} {}", rows_of(source)), &params)?;
        }
    }
    Ok(())
}
