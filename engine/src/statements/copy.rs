//! `COPY ... FROM` and `COPY ... TO`.

use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName};
use futures::TryStreamExt;

use super::insert::{fill, fill_by_name};
use super::target::Target;
use super::write::Write;
use super::{Context, Outcome, Query};
use crate::dialect::{CopyFile, Planner, select_all};
use crate::error::{Error, Result};
use crate::formats::{FileKind, FileWriter, Options};
use crate::storage::Snapshot;

pub(super) fn from(
    context: &Context,
    snapshot: &Snapshot,
    table: &ObjectName,
    columns: Vec<Ident>,
    file: CopyFile,
) -> Result<Write> {
    let target = Target::named(context, snapshot, table)?;
    let positions = target.positions(&columns.into_iter().map(ObjectName::from).collect::<Vec<_>>())?;
    let planner = context.planner(snapshot);
    let (kind, mut options) = open_options(&planner, file)?;
    if !kind.describes_itself() {
        options.declare_table(positions.iter().map(|&position| &target.table.columns[position]));
    }
    let opened = kind.open(options)?;
    let relation = planner.add_relation(opened.source, &opened.column_names, None, Ident::new("file"));
    let (source, names) = planner.named_query(select_all(relation))?;
    if !kind.describes_itself() {
        return fill(&planner, target, source, &positions);
    }
    if let Some(surplus) =
        names.iter().find(|name| target.table.column_position(name).is_ok_and(|at| !positions.contains(&at)))
    {
        return Err(Error::sql(format!("the file has column {surplus}, which the column list lacks")));
    }
    fill_by_name(&planner, target, source, &names)
}

pub(super) async fn to(
    context: &Context,
    snapshot: &Snapshot,
    query: ast::Query,
    file: CopyFile,
) -> Result<Outcome> {
    let ((plan, names), (kind, options)) = {
        let planner = context.planner(snapshot);
        (planner.named_query(query)?, open_options(&planner, file)?)
    };
    let mut query = Query::new(context, plan, names).await?;
    if !query.keeps_order() {
        query.plan = std::sync::Arc::new(CoalescePartitionsExec::new(query.plan));
    }
    let mut writer = FileWriter::create(kind, options, &query.schema)?;
    let mut rows = 0;
    for partition in 0..query.plan.output_partitioning().partition_count() {
        let mut batches = query.plan.execute(partition, query.task.clone())?;
        while let Some(batch) = batches.try_next().await? {
            rows += batch.num_rows() as u64;
            writer.write(&batch)?;
        }
    }
    // Lets an interrupt take effect before the file replaces another.
    tokio::task::yield_now().await;
    writer.finish()?;
    Ok(Outcome::Changed(rows))
}

/// Takes PostgreSQL's names for the options too.
fn open_options(planner: &Planner, file: CopyFile) -> Result<(FileKind, Options)> {
    let mut options = Options::new("COPY", planner.constant(*file.path)?);
    let mut kind = None;
    for (name, value) in file.options {
        let value = planner.constant(value)?;
        match &*name.value {
            "format" => {
                let unknown =
                    || Error::sql(format!("FORMAT is csv, tsv, parquet or json, not {value}")).at(name.span);
                kind = Some(FileKind::named(&value.to_string()).ok_or_else(unknown)?);
            }
            "delimiter" | "sep" => options.set("delim", value)?,
            "null" => options.set("nullstr", value)?,
            other => options.set(other, value)?,
        }
    }
    Ok((kind.map_or_else(|| FileKind::of_path(&options.paths()?[0]), Ok)?, options))
}
