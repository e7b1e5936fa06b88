//! `ALTER TABLE ... ALTER COLUMN ... TYPE`, which writes a table anew, and its record with it.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::DataType as ArrowType;
use datafusion::logical_expr::{Expr as Value, LogicalPlan, LogicalPlanBuilder, cast};
use datafusion::sql::sqlparser::ast::{DataType, Expr, Ident};

use super::context::Context;
use super::keys::check_keys;
use super::outcome::Outcome;
use super::query::{Query, Sink};
use super::target::Target;
use crate::catalog::{Column, Snapshot, Subtable, Table};
use crate::common::{ColumnType, Error, Result, cast_exactly, fold_case};
use crate::storage::{Change, RowIds, TableSource, TableWriter, Written};
use crate::syntax::select;

struct Conversion<'a> {
    context: &'a Context,
    snapshot: &'a Snapshot,
    target: &'a Target,
    /// As it will be.
    column: &'a Column,
    using: Option<&'a Expr>,
}

pub(super) async fn retype(
    context: &Context,
    snapshot: &Snapshot,
    target: Target,
    name: &Ident,
    declared: &DataType,
    using: Option<&Expr>,
) -> Result<Outcome> {
    let position = target.table.column_position(&name.value).map_err(|error| error.at(name.span))?;
    let (old, mut altered) = (&target.table.columns[position], target.table.altered()?);
    let column = Column {
        data_type: ColumnType::from_sql(declared)?,
        is_guessed: false,
        is_respelt: false,
        ..old.clone()
    };
    altered.columns[position] = column.clone();
    if using.is_none() && column.data_type == old.data_type {
        context.transaction.alter(target.scope, &target.table, altered, Written::default())?;
        return Ok(Outcome::Done);
    }
    if using.is_none() {
        check_is_faithful(old, &column.data_type)?;
    }
    let conversion = Conversion { context, snapshot, target: &target, column: &column, using };
    let (table, mut changes) = (Arc::new(altered.emptied()), Vec::new());
    let mut subtables = vec![(Subtable::Rows, target.table.clone(), table.clone())];
    if let Some(rules) = table.history.as_ref().map(|history| &history.rules) {
        if rules.is_bookkeeping(old)
            || rules.sequence.iter().any(|term| term.column.as_ref() == Some(&old.stored_as))
        {
            return Err(Error::sql(format!(
                "APPLY orders the history by column {}, so its type must stay",
                old.name
            )));
        }
        let hidden = [Subtable::Events, Subtable::Snapshots, Subtable::Retired];
        subtables.extend(
            hidden.map(|it| {
                (it, Arc::new(target.table.subtable(it, rules)), Arc::new(table.subtable(it, rules)))
            }),
        );
        if rules.keys.iter().chain(&rules.scope).any(|key| *key == old.stored_as) {
            conversion.check_identities(&subtables[0].1, &subtables[1].1).await?;
        }
    }
    for (subtable, from, into) in subtables {
        let written = conversion.copy(&from, into).await?;
        changes.push(Change { subtable, deleted: RowIds::new(), written });
    }
    check_keys(context, &table, &RowIds::new(), &changes[0].written).await?;
    context.transaction.modify(target.scope, Some(&target.table), &table, changes)?;
    Ok(Outcome::Done)
}

/// Without `USING`, a value must mean in the new type what it meant in the old.
fn check_is_faithful(old: &Column, new: &ColumnType) -> Result<()> {
    let (name, from, to) = (&old.name, old.data_type.to_open_arrow(), new.to_arrow());
    if old.is_respelt && to.is_string() {
        return Err(Error::data(format!(
            "column {name} was read as {}, and its files wrote some values otherwise than that shows them, so the text \
             would not match theirs; load them anew into a table with a {new} column, or say with USING what the text is",
            old.data_type
        )));
    }
    let is_alike = |test: fn(&ArrowType) -> bool| test(&from) && test(&to);
    if from.is_null()
        || from.is_string()
        || to.is_string()
        || [ArrowType::is_numeric, ArrowType::is_temporal, ArrowType::is_nested].into_iter().any(is_alike)
    {
        return Ok(());
    }
    Err(Error::sql(format!(
        "column {name} is a {}; USING must say what a value becomes as a {new}",
        old.data_type
    )))
}

fn value_of(column: &Column) -> Expr {
    Expr::Identifier(Ident::with_quote('"', fold_case(&column.name)))
}

impl Conversion<'_> {
    fn plan(&self, from: &Arc<Table>, values: Vec<Expr>) -> Result<LogicalPlan> {
        let planner = self.context.planner(self.snapshot);
        let source = Arc::new(TableSource::new(self.context.transaction.store().clone(), from.clone()));
        let rows = planner.add_relation(source, &[], None, self.target.alias.clone());
        planner.query(select(values, rows, Vec::new(), None), None)
    }

    fn new_value(&self, column: &Column) -> Expr {
        self.using
            .filter(|_| column.stored_as == self.column.stored_as)
            .map_or_else(|| value_of(column), Clone::clone)
    }

    async fn copy(&self, from: &Arc<Table>, into: Arc<Table>) -> Result<Written> {
        let plan = self.plan(from, from.columns.iter().map(|column| self.new_value(column)).collect())?;
        let (query, store) =
            (Query::new(self.context, plan, Vec::new()).await?, self.context.transaction.store());
        let writer =
            || TableWriter::new(store.clone(), into.clone(), self.target.scope, query.task.memory_pool());
        let mut all = writer();
        for share in query.drain(|| Ok(Share { table: into.clone(), writer: writer() })).await? {
            all.extend(share.writer)?;
        }
        all.finish()
    }

    /// Two keys that became one would mix their histories.
    async fn check_identities(&self, rows: &Arc<Table>, events: &Arc<Table>) -> Result<()> {
        let (name, kind) = (&self.column.name, self.column.data_type.to_arrow());
        if kind.is_floating() || kind.is_nested() {
            return Err(Error::sql(format!(
                "column {name} identifies rows, which a {} cannot",
                self.column.data_type
            )));
        }
        let pairs = |from| -> Result<_> {
            let plan = self.plan(from, vec![value_of(self.column), self.new_value(self.column)])?;
            let [old, new] =
                [0, 1].map(|position| Value::Column(plan.schema().qualified_field(position).into()));
            Ok(LogicalPlanBuilder::from(plan)
                .project([old.alias("old"), cast(new, kind.clone()).alias("new")])?)
        };
        let (all, mut counts) = (pairs(rows)?.union(pairs(events)?.build()?)?, Vec::new());
        for columns in [&[0, 1][..], &[0], &[1]] {
            let plan = all.clone().select(columns.iter().copied())?.distinct()?.build()?;
            let plan = self.context.planner(self.snapshot).fill_params(plan)?;
            counts.push(Query::new(self.context, plan, Vec::new()).await?.count().await?);
        }
        if counts.iter().any(|count| *count != counts[0]) {
            return Err(Error::data(format!(
                "column {name} identifies rows, so each of its values must get a new one of its own"
            )));
        }
        Ok(())
    }
}

struct Share {
    table: Arc<Table>,
    writer: TableWriter,
}

impl Sink for Share {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        let fit = |(column, values): (&Column, &ArrayRef)| {
            let converted = cast_exactly(values, &column.data_type.to_arrow());
            converted.map_err(|error| {
                error.context(format!("column {}", column.name)).advice("USING can say what it becomes")
            })
        };
        self.writer
            .write(&self.table.columns.iter().zip(batch.columns()).map(fit).collect::<Result<Vec<_>>>()?)
    }

    fn finish(&mut self) -> Result<()> {
        self.writer.close_file()
    }
}
