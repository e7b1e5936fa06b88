//! `COPY ... FROM` and `COPY ... TO`.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName};
use futures::TryStreamExt;

use super::context::Context;
use super::insert::row_values;
use super::outcome::Outcome;
use super::query::Query;
use super::rejects::Rejects;
use super::target::Target;
use super::write::{Action, Write};
use crate::bind::Planner;
use crate::catalog::Snapshot;
use crate::common::{Error, Result};
use crate::formats::{self, FileKind, FileWriter, Options, Targets};
use crate::syntax::{CopyFile, Screening, select_all};

pub(super) async fn from(
    context: &Context,
    snapshot: &Snapshot,
    table: &ObjectName,
    columns: Vec<Ident>,
    file: CopyFile,
    screening: Screening,
) -> Result<Outcome> {
    let target = Target::named(context, snapshot, table)?;
    let positions = target.positions(&columns.into_iter().map(ObjectName::from).collect::<Vec<_>>())?;
    let (write, rejects) = compile(context, snapshot, target, positions, file, &screening)?;
    Ok(Outcome::Changed(write.run(context, rejects).await?.rows))
}

fn compile(
    context: &Context,
    snapshot: &Snapshot,
    target: Target,
    mut positions: Vec<usize>,
    file: CopyFile,
    screening: &Screening,
) -> Result<(Write, Option<Arc<Rejects>>)> {
    let planner = context.planner(snapshot);
    let (kind, mut options) = open_options(&planner, file)?;
    // A reader of text checks each value itself. Those of other files are checked by the reject filter, which rounds none.
    let is_sifted = screening.is_wanted() || kind.describes_itself();
    options.keeps_bad_rows = is_sifted;
    options.targets =
        Targets::named(positions.iter().map(|&at| formats::Target::of(&target.table.columns[at], false)));
    if !kind.describes_itself() {
        options.declare_table(positions.iter().map(|&position| &target.table.columns[position]));
    }
    let opened = kind.open(options)?;
    let file = planner.add_relation(opened.source, &opened.column_names, None, target.alias.clone());
    let (source, names) = match is_sifted {
        true => planner.screen(file, screening.rules.as_ref(), (&target.table.name, Targets::default()))?,
        false => planner.named_query(select_all(file))?,
    };
    let listed = std::mem::replace(&mut positions, target.positions_of(&names)?);
    if let Some((surplus, _)) = names.iter().zip(&positions).find(|(_, at)| !listed.contains(at)) {
        return Err(Error::sql(format!("the file has column {surplus}, which the column list lacks")));
    }
    for lacking in
        listed.iter().filter(|at| !positions.contains(at)).map(|&at| &target.table.columns[at].name)
    {
        context.notice(format!("the file has no column {lacking} for table {}", target.table.name));
    }
    let (mut values, mut rejects) = (row_values(&planner, &target, &source, &positions)?, None);
    if is_sifted {
        values.extend(Rejects::notes_of(&source));
        let bound_for = (target.scope, &*target.table);
        rejects = Some(Arc::new(Rejects::new(context, snapshot, screening, bound_for, names, false)?));
    }
    let plan = LogicalPlanBuilder::from(source).project(values)?.build()?;
    Ok((Write { target, action: Action::Insert, plan }, rejects))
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
    let query = Query::new(context, plan, names).await?;
    let [path] =
        <[String; 1]>::try_from(options.paths()?).map_err(|_| Error::sql("COPY ... TO takes one path"))?;
    // A plan may call a column NOT NULL and still give NULLs.
    let fields: Vec<_> =
        query.schema.fields().iter().map(|field| Field::clone(field).with_nullable(true)).collect();
    let mut writer = FileWriter::create(path.as_ref(), kind, options, &Schema::new(fields))?;
    let (mut batches, mut rows) = (query.stream()?, 0);
    while let Some(batch) = batches.try_next().await? {
        rows += batch.num_rows() as u64;
        writer.write(&batch)?;
    }
    // Lets an interrupt take effect before the file replaces another.
    tokio::task::yield_now().await;
    writer.finish()?;
    Ok(Outcome::Changed(rows))
}

fn open_options(planner: &Planner, file: CopyFile) -> Result<(FileKind, Options)> {
    let mut options = planner.reader_options("COPY", planner.constant(*file.path)?);
    let mut kind = None;
    for (name, value) in file.options {
        let value = planner.constant(value)?;
        match &*name.value {
            "format" => {
                let unknown =
                    || Error::sql(format!("FORMAT is csv, tsv, parquet or json, not {value}")).at(name.span);
                kind = Some(FileKind::named(&value.to_string()).ok_or_else(unknown)?);
            }
            other => options.set(other, value)?,
        }
    }
    Ok((kind.map_or_else(|| FileKind::of_path(&options.paths()?[0]), Ok)?, options))
}
