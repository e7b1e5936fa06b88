//! Pieces of the queries that `APPLY` and the check of keys run. Their columns go by position, so that no user's name can clash.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::common::{Column, JoinType, NullEquality};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder as Plan};

use super::context::Context;
use super::query::Query;
use crate::bind::{numbered, value_name};
use crate::catalog::Table;
use crate::common::{Result, SourceTable};
use crate::storage::{RowIds, TableSource};

pub(super) fn column(position: usize) -> Expr {
    Expr::Column(Column::new_unqualified(value_name(position)))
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

pub(super) fn pick(plan: Plan, positions: impl IntoIterator<Item = usize>) -> Result<Plan> {
    Ok(plan.project(numbered(positions.into_iter().map(column)))?)
}

/// NULL equals NULL. The right side's columns are numbered on from the left's.
pub(super) fn join(left: Plan, left_keys: &[usize], right: Plan, right_keys: &[usize]) -> Result<Plan> {
    let width = left.schema().fields().len();
    let names = |keys: &[usize], first: usize| {
        keys.iter().map(|key| Column::new_unqualified(value_name(first + key))).collect()
    };
    let keys: (Vec<_>, Vec<_>) = (names(left_keys, 0), names(right_keys, width));
    Ok(left.join_detailed(
        renumber(right, width)?.build()?,
        JoinType::Inner,
        keys,
        None,
        NullEquality::NullEqualsNull,
    )?)
}

fn renumber(plan: Plan, first: usize) -> Result<Plan> {
    let columns = plan.schema().columns().into_iter().zip(first..);
    Ok(plan.project(columns.map(|(column, position)| Expr::Column(column).alias(value_name(position))))?)
}

pub(super) async fn start(context: &Context, plan: Plan) -> Result<Query> {
    Query::new(context, plan.build()?, Vec::new()).await
}

pub(super) async fn collect(context: &Context, plan: Plan) -> Result<RecordBatch> {
    let query = start(context, plan).await?;
    Ok(concat_batches(&query.plan.schema(), &query.drain(|| Ok(Vec::new())).await?.concat())?)
}
