//! Has `<` and its kin put lists and structs in the order of `ORDER BY`. DataFusion's comparisons put a NULL within them first,
//! and its sorts last.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, DFSchemaRef, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Operator};
use datafusion::optimizer::AnalyzerRule;

use crate::functions::use_order_key;

/// It expects coerced types, and that subqueries have become joins.
#[derive(Debug)]
pub(crate) struct OrderNestedValues;

impl AnalyzerRule for OrderNestedValues {
    fn name(&self) -> &str {
        "order_nested_values"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(in_operator).data()
    }
}

fn in_operator(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let inputs: Vec<_> = node.inputs().iter().map(|input| input.schema().clone()).collect();
    let in_part = |mut part: Expr| {
        let operands = ordered_operands(&mut part);
        if !operands.first().is_some_and(|operand| is_nested(operand, &inputs)) {
            return Ok(Transformed::no(part));
        }
        operands.into_iter().for_each(use_order_key);
        Ok(Transformed::yes(part))
    };
    node.map_expressions(|expr| expr.transform_up(in_part))
}

fn is_nested(value: &Expr, inputs: &[DFSchemaRef]) -> bool {
    let kind = match inputs {
        [only] => value.get_type(only),
        _ => {
            let mut all = DFSchema::empty();
            inputs.iter().for_each(|input| all.merge(input));
            value.get_type(&all)
        }
    };
    kind.is_ok_and(|kind| kind.is_nested())
}

fn ordered_operands(expr: &mut Expr) -> Vec<&mut Expr> {
    use Operator::{Gt, GtEq, Lt, LtEq};
    match expr {
        Expr::BinaryExpr(binary) if matches!(binary.op, Lt | LtEq | Gt | GtEq) => {
            vec![&mut binary.left, &mut binary.right]
        }
        Expr::Between(range) => vec![&mut range.expr, &mut range.low, &mut range.high],
        _ => Vec::new(),
    }
}
