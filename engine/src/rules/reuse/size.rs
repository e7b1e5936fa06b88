//! Which plans can be kept, and what their shapes take.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::common::SourceTable;

/// A qualifier, and a pointer to a field that most operators share.
const COLUMN_BYTES: usize = 64;

/// Roughly. `None` also if that is more than `most`, or if it reads no table, so that the rules have little to do.
pub(super) fn bytes_if_reusable(plan: &LogicalPlan, most: usize) -> Option<usize> {
    let (mut bytes, mut reads_table) = (0, false);
    let mut add = |more: usize, is_reusable: bool| {
        bytes += more;
        Ok(if is_reusable && bytes <= most { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Stop })
    };
    let end = plan.apply_with_subqueries(|node| {
        reads_table |= matches!(node, LogicalPlan::TableScan(_));
        let own = size_of::<LogicalPlan>() + COLUMN_BYTES * node.schema().fields().len();
        add(own, is_reusable_operator(node))?.visit_sibling(|| {
            node.apply_expressions(|expr| {
                expr.apply(|part| {
                    add(size_of::<Expr>() + part.as_literal().map_or(0, ScalarValue::size), is_reusable(part))
                })
            })
        })
    });
    (reads_table && matches!(end, Ok(TreeNodeRecursion::Continue))).then_some(bytes)
}

/// Other sources hold plans, or the state of one run.
fn is_reusable_operator(node: &LogicalPlan) -> bool {
    match node {
        LogicalPlan::TableScan(scan) => {
            source_as_provider(&scan.source).is_ok_and(|it| it.is::<SourceTable>())
        }
        LogicalPlan::Extension(_) | LogicalPlan::Analyze(_) | LogicalPlan::Explain(_) => false,
        _ => true,
    }
}

fn is_reusable(part: &Expr) -> bool {
    use ScalarValue as V;
    match part {
        // The size of a table says how to compute it.
        Expr::AggregateFunction(call) => !call.params.distinct,
        // DataFusion takes two of these for equal though their zones differ.
        Expr::Literal(
            V::TimestampSecond(_, zone)
            | V::TimestampMillisecond(_, zone)
            | V::TimestampMicrosecond(_, zone)
            | V::TimestampNanosecond(_, zone),
            _,
        ) => zone.is_none(),
        _ => true,
    }
}
