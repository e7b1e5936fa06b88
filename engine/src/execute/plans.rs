//! Pieces of the queries that statements run for themselves. Their columns go by position, so that no user's name can clash.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::{Field, UInt64Type};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema, JoinType, NullEquality};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder as Plan, Projection};

use super::context::Context;
use super::query::{Query, Sink};
use crate::bind::{numbered, value_name};
use crate::catalog::{Persistence, Table};
use crate::common::{Result, SourceTable};
use crate::spread::{Destination, take_receipts};
use crate::storage::{RowIds, TableSource, TableWriter, Written};

pub(super) fn column(position: usize) -> Expr {
    Expr::Column(Column::new_unqualified(value_name(position)))
}

/// The reverse of [`column`].
pub(super) fn position_of(column: &Column) -> Option<usize> {
    column.name.rsplit(' ').next()?.parse().ok()
}

/// The table's columns, and then its row ids.
pub(super) fn scan(context: &Context, table: &Arc<Table>, only: Option<&RowIds>) -> Result<Plan> {
    let source = TableSource::new(context.transaction.store().clone(), table.clone()).with_row_ids();
    let source = Arc::new(if let Some(ids) = only { source.only(ids) } else { source });
    renumber(Plan::scan("rows", provider_as_source(Arc::new(SourceTable(source))), None)?, 0)
}

/// False for a snapshot's event that stands for a rejected row.
pub(super) fn is_seen(events: &Table) -> Expr {
    column(events.columns.len() - 1).is_not_null()
}

/// DataFusion takes time for each pair of a projection's columns, and its builder walks the plan for each. So this makes as
/// few projections as it can, and by itself.
pub(super) fn select(plan: Plan, values: impl IntoIterator<Item = Expr>) -> Result<Plan> {
    let Numbered { input, columns } = Numbered::of(plan)?;
    let by_name: HashMap<_, _> = columns.into_iter().collect();
    let in_input = |part: Expr| {
        let found = part.try_as_col().and_then(|column| by_name.get(&column.name)).cloned();
        Ok(found.map_or(Transformed::no(part), |column| Transformed::yes(column.into())))
    };
    let values = values.into_iter().map(|value| value.transform_up(in_input).data());
    let values = numbered(values.collect::<Result<Vec<_>, _>>()?);
    let known: HashMap<_, _> =
        input.schema().iter().map(|(table, field)| ((table, field.name()), field)).collect();
    let field = |value: &Expr| {
        if let Expr::Alias(alias) = value
            && let Some(column) = alias.expr.try_as_col()
            && let Some(&field) = known.get(&(column.relation.as_ref(), &column.name))
        {
            return Ok((None, Arc::new(Field::clone(field).with_name(&alias.name))));
        }
        value.to_field(input.schema())
    };
    let fields = values.iter().map(field).collect::<Result<_, _>>()?;
    let schema = Arc::new(DFSchema::new_with_metadata(fields, Default::default())?);
    Ok(Plan::new(LogicalPlan::Projection(Projection::try_new_with_schema(values, input, schema)?)))
}

/// A plan, as the name of each of its columns, and the column of an input that it is.
struct Numbered {
    input: Arc<LogicalPlan>,
    columns: Vec<(String, Column)>,
}

impl Numbered {
    fn of(plan: Plan) -> Result<Self> {
        let names: Vec<_> = plan.schema().fields().iter().map(|field| field.name().clone()).collect();
        let renamed = |value: &Expr| match value {
            Expr::Alias(alias) => alias.expr.try_as_col().cloned(),
            _ => None,
        };
        if let LogicalPlan::Projection(Projection { expr, input, .. }) = plan.plan()
            && let LogicalPlan::TableScan(_) = **input
            && let Some(columns) = expr.iter().map(renamed).collect::<Option<Vec<_>>>()
        {
            return Ok(Self { input: input.clone(), columns: names.into_iter().zip(columns).collect() });
        }
        // DataFusion drops a projection that reads like the one below it, even if both swap two columns. The alias keeps them apart.
        let input = Arc::new(plan.alias("INPUT")?.build()?);
        Ok(Self { columns: names.into_iter().zip(input.schema().columns()).collect(), input })
    }
}

pub(super) fn pick(plan: Plan, positions: impl IntoIterator<Item = usize>) -> Result<Plan> {
    select(plan, positions.into_iter().map(column))
}

/// NULL equals NULL. The right side's columns are numbered on from the left's.
pub(super) fn join(left: Plan, left_keys: &[usize], right: Plan, right_keys: &[usize]) -> Result<Plan> {
    join_as(JoinType::Inner, (left, left_keys), (right, right_keys), None)
}

/// The left rows whose keys the right side lacks.
pub(super) fn without(left: Plan, left_keys: &[usize], right: Plan, right_keys: &[usize]) -> Result<Plan> {
    join_as(JoinType::LeftAnti, (left, left_keys), (right, right_keys), None)
}

pub(super) fn join_as(
    kind: JoinType,
    (left, left_keys): (Plan, &[usize]),
    (right, right_keys): (Plan, &[usize]),
    condition: Option<Expr>,
) -> Result<Plan> {
    let width = left.schema().fields().len();
    let names = |keys: &[usize], first: usize| {
        keys.iter().map(|key| Column::new_unqualified(value_name(first + key))).collect()
    };
    let keys: (Vec<_>, Vec<_>) = (names(left_keys, 0), names(right_keys, width));
    Ok(left.join_detailed(
        renumber(right, width)?.build()?,
        kind,
        keys,
        condition,
        NullEquality::NullEqualsNull,
    )?)
}

pub(super) fn renumber(plan: Plan, first: usize) -> Result<Plan> {
    let names = || (first..).map(value_name);
    let fields =
        plan.schema().fields().iter().zip(names()).map(|(field, name)| Field::clone(field).with_name(name));
    let schema = Arc::new(DFSchema::from_unqualified_fields(fields.collect(), Default::default())?);
    let input = plan.build()?;
    let values =
        input.schema().columns().into_iter().zip(names()).map(|(it, name)| Expr::from(it).alias(name));
    Ok(Plan::new(LogicalPlan::Projection(Projection::try_new_with_schema(
        values.collect(),
        Arc::new(input),
        schema,
    )?)))
}

pub(super) async fn start(context: &Context, plan: Plan) -> Result<Query> {
    Query::new(context, plan.build()?, Vec::new()).await
}

pub(super) async fn collect(context: &Context, plan: Plan) -> Result<RecordBatch> {
    let query = start(context, plan).await?;
    Ok(concat_batches(&query.plan.schema(), &query.drain(|| Ok(Vec::new())).await?.concat())?)
}

/// Runs a plan for the ids in one of its columns.
pub(super) async fn row_ids(context: &Context, plan: Plan, position: usize) -> Result<RowIds> {
    let found = start(context, pick(plan, [position])?).await?.drain(|| Ok(RowIds::new())).await?;
    Ok(found.into_iter().fold(RowIds::new(), |all, more| all | more))
}

/// The rows of `table` that have one of the keys.
pub(super) async fn find(
    context: &Context,
    table: &Arc<Table>,
    positions: &[usize],
    keys: &Plan,
) -> Result<RowIds> {
    if table.live_rows() == 0 {
        return Ok(RowIds::new());
    }
    let own: Vec<_> = (0..positions.len()).collect();
    let rows = pick(scan(context, table, None)?, positions.iter().copied().chain([table.columns.len()]))?;
    row_ids(context, join(rows, &own, keys.clone(), &own)?, own.len()).await
}

/// Writes the rows into new files for a table of that definition.
pub(super) async fn store(context: &Context, plan: Plan, table: &Arc<Table>) -> Result<Written> {
    let writer = || context.writer(Persistence::Stored, table.clone());
    let destination = Destination { table: table.clone(), replaces: false };
    let query = Query::for_writing(context, plan.build()?, Some(destination)).await?;
    if !query.gives_receipts {
        return write_with(&query, writer).await;
    }
    let mut all = writer();
    for receipts in query.drain(|| Ok(Vec::new())).await?.concat() {
        take_receipts(&receipts, &mut all)?;
    }
    all.finish()
}

pub(super) async fn write_with(query: &Query, writer: impl Fn() -> TableWriter) -> Result<Written> {
    let mut all = writer();
    query.drain(|| Ok(writer())).await?.into_iter().try_for_each(|share| all.extend(share))?;
    all.finish()
}

impl Sink for TableWriter {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        self.write(batch.columns())
    }

    fn finish(&mut self) -> Result<()> {
        self.close_file()
    }
}

impl Sink for RowIds {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        self.extend(batch.column(0).as_primitive::<UInt64Type>().values().iter().copied());
        Ok(())
    }
}
