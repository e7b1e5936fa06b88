//! Stock DataFusion gets each query of `sql/upstream.slt` wrong. When one of these tests fails after an upgrade, the
//! correction that the comment above the query names may no longer be needed.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::error::Result;
use datafusion::prelude::{SessionConfig, SessionContext};
use libtest_mimic::Trial;
use sqllogictest::{DefaultColumnType, QueryExpect, Record};

use crate::trial;

pub fn trials() -> Vec<Trial> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sql/upstream.slt");
    let mut trials = Vec::new();
    let mut setup = Vec::new();
    let mut topic = String::new();
    for record in sqllogictest::parse_file::<DefaultColumnType>(path).unwrap() {
        match record {
            Record::Comment(lines) => topic = lines[0].split(':').next().unwrap().trim().into(),
            Record::Statement { sql, .. } => setup.push(sql),
            Record::Query { loc, sql, expected: QueryExpect::Results { results, .. }, .. } => {
                let name = format!("upstream::{topic}::line_{}", loc.line());
                let setup = setup.clone();
                trials.push(trial(name, move || assert_still_wrong(setup, sql, &results)));
            }
            _ => {}
        }
    }
    trials.push(trial("upstream::row_groups::min_beside_max".into(), min_beside_max));
    trials
}

/// DataFusion's filter for `min` skips files that `max` needs. Only a scan of Parquet takes such a filter.
fn min_beside_max() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().display();
    let mut setup: Vec<_> =
        (1..=8).map(|id| format!("COPY (SELECT {id} AS id) TO '{folder}/{id}.parquet'")).collect();
    setup.push(format!("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{folder}/'"));
    assert_still_wrong(setup, "SELECT min(id), max(id + 1) FROM t".into(), &["1 9".into()]);
}

fn assert_still_wrong(setup: Vec<String>, sql: String, right: &[String]) {
    // One thread, so that partitions always run in the same order.
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let mut config = SessionConfig::new().with_target_partitions(2).with_batch_size(2);
    config.options_mut().sql_parser.parse_float_as_decimal = true;
    let stock = SessionContext::new_with_config(config);
    for statement in setup {
        runtime.block_on(async { stock.sql(&statement).await?.collect().await }).unwrap();
    }
    let plan = runtime.block_on(stock.sql(&sql)).expect("the query must be valid SQL for DataFusion too");
    let answer = runtime.block_on(runtime.spawn(plan.collect()));
    // An error or a panic is wrong too.
    if let Ok(Ok(batches)) = answer {
        assert_ne!(lines(&batches).unwrap(), right, "DataFusion now gets this right: {sql}");
    }
}

fn lines(batches: &[RecordBatch]) -> Result<Vec<String>> {
    let options = FormatOptions::new().with_null("NULL");
    let mut lines = Vec::new();
    for batch in batches {
        let columns = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let line =
            |row| columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join(" ");
        lines.extend((0..batch.num_rows()).map(line));
    }
    Ok(lines)
}
