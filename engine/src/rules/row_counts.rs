//! Takes `count(*)` of a whole table from its record, before any other rule spends time on the scan.
//!
//! DataFusion's rule looks for a count that it can answer at any depth, and so takes an inner query's for an outer one.

use datafusion::common::Result;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::Transformed;
use datafusion::datasource::source_as_provider;
use datafusion::functions_aggregate::count::Count;
use datafusion::logical_expr::{Expr, LogicalPlan, Values, lit};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use crate::common::SourceTable;

#[derive(Debug)]
pub(super) struct LookUpRowCounts;

impl OptimizerRule for LookUpRowCounts {
    fn name(&self) -> &str {
        "look_up_row_counts"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::Aggregate(totals) = &plan
            && totals.group_expr.is_empty()
            && !totals.aggr_expr.is_empty()
            && totals.aggr_expr.iter().all(counts_each_row)
            && let Some(rows) = known_rows(&totals.input)
        {
            let values = vec![vec![lit(rows as i64); totals.aggr_expr.len()]];
            return Ok(Transformed::yes(LogicalPlan::Values(Values {
                schema: totals.schema.clone(),
                values,
            })));
        }
        Ok(Transformed::no(plan))
    }
}

fn counts_each_row(call: &Expr) -> bool {
    match call {
        Expr::Alias(alias) => counts_each_row(&alias.expr),
        Expr::AggregateFunction(call) => {
            call.func.inner().is::<Count>()
                && !call.params.distinct
                && call.params.filter.is_none()
                && matches!(&call.params.args[..], [Expr::Literal(value, _)] if !value.is_null())
        }
        _ => false,
    }
}

fn known_rows(plan: &LogicalPlan) -> Option<usize> {
    match plan {
        LogicalPlan::Projection(projection) => known_rows(&projection.input),
        LogicalPlan::SubqueryAlias(alias) => known_rows(&alias.input),
        LogicalPlan::TableScan(scan) if scan.filters.is_empty() && scan.fetch.is_none() => {
            match source_as_provider(&scan.source).ok()?.downcast_ref::<SourceTable>()?.0.rows() {
                Precision::Exact(rows) => Some(rows),
                _ => None,
            }
        }
        _ => None,
    }
}
