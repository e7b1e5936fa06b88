//! Hides values from the rules of DataFusion's simplifier that give wrong answers.
//!
//! It treats the lists of two `IN`s on one column as sets, so that `v NOT IN (1, 5) OR v NOT IN (2, 6)` holds for
//! NULL. It takes `v ^ v` for 0, `-v` for the complement of `v`, and `s ~ '.*'` for false if `s` is NULL.

use std::collections::HashMap;

use crate::rules::coerce::is_plain_value;
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, LogicalPlan, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Volatility,
};
use datafusion::optimizer::simplify_expressions::SimplifyExpressions;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// The simplifier, which sees each value at risk as the result of a function of its own.
#[derive(Debug, Default)]
pub(crate) struct Simplify(SimplifyExpressions);

impl OptimizerRule for Simplify {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let (mut any_at_risk, mut any_computed) = (false, false);
        plan.apply_expressions(|expr| {
            if !is_plain_value(expr) {
                any_computed = true;
                any_at_risk |= is_at_risk(expr)?;
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        // It would first merge the inputs' schemas, which for most operators is all the time that it takes.
        if !any_computed && !matches!(plan, LogicalPlan::Aggregate(_)) {
            return Ok(Transformed::no(plan));
        } else if !any_at_risk {
            return self.0.rewrite(plan, config);
        }
        // The name of a call would show the opaque wrappers in its `ORDER BY`.
        let names = NamePreserver::new(&plan);
        let opaque = plan.map_expressions(|expr| match is_at_risk(&expr)? {
            true => {
                let name = names.save(&expr);
                Ok(make_opaque(expr)?.update_data(|expr| name.restore(expr)))
            }
            false => Ok(Transformed::no(expr)),
        })?;
        // It may have put a projection above the node.
        self.0.rewrite(opaque.data, config)?.transform_data(|simplified| {
            simplified.transform_down(|node| {
                let is_projection = matches!(node, LogicalPlan::Projection(_));
                let mut bare = node.map_expressions(make_transparent)?;
                bare.tnr = if is_projection { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Jump };
                Ok(bare)
            })
        })
    }
}

fn is_bitwise(expr: &Expr) -> bool {
    use Operator::{BitwiseAnd, BitwiseOr, BitwiseXor};
    matches!(expr, Expr::BinaryExpr(BinaryExpr { op: BitwiseAnd | BitwiseOr | BitwiseXor, .. }))
}

fn matches_anything(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(value, _) if value.try_as_str() == Some(Some(".*")))
}

/// The value that `expr` tests against a list, or against a constant, of which two make a list.
fn tested(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::InList(test) => Some(&test.expr),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::NotEq, right }) => {
            match (left.any_column_refs(), right.any_column_refs()) {
                (true, false) => Some(left),
                (false, true) => Some(right),
                _ => None,
            }
        }
        _ => None,
    }
}

fn is_at_risk(expr: &Expr) -> Result<bool> {
    // Two lists of two items each take four tests, and an `IN` counts as two.
    let mut tests = HashMap::new();
    let mut is_plain_union = true;
    let mut is_odd = false;
    expr.apply(|part| {
        is_odd |= is_bitwise(part) || matches_anything(part);
        is_plain_union &= match part {
            Expr::BinaryExpr(binary) => !matches!(binary.op, Operator::And | Operator::NotEq),
            Expr::InList(test) => !test.negated,
            Expr::Not(_) | Expr::Case(_) => false,
            _ => true,
        };
        for column in tested(part).into_iter().flat_map(Expr::column_refs) {
            *tests.entry(column).or_insert(0) += if matches!(part, Expr::InList(_)) { 2 } else { 1 };
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(is_odd || (!is_plain_union && tests.into_values().any(|count| count >= 4)))
}

fn make_opaque(expr: Expr) -> Result<Transformed<Expr>> {
    let mut count = 0;
    let mut hide = |value: Expr| {
        count += 1;
        let signature = Signature::any(1, Volatility::Volatile);
        Transformed::yes(ScalarUDF::from(Opaque { number: count, signature }).call(vec![value]))
    };
    expr.transform_down(|part| {
        if matches_anything(&part) || is_bitwise(&part) || tested(&part).is_some() {
            let is_value = |leaf: &Expr| matches!(leaf, Expr::Column(_)) || matches_anything(leaf);
            let mut hidden = part
                .transform_up(|leaf| Ok(if is_value(&leaf) { hide(leaf) } else { Transformed::no(leaf) }))?;
            hidden.tnr = TreeNodeRecursion::Jump;
            return Ok(hidden);
        }
        Ok(Transformed::no(part))
    })
}

fn make_transparent(expr: Expr) -> Result<Transformed<Expr>> {
    expr.transform_up(|part| match part {
        Expr::ScalarFunction(mut call) if call.func.inner().is::<Opaque>() => {
            Ok(Transformed::yes(call.args.swap_remove(0)))
        }
        other => Ok(Transformed::no(other)),
    })
}

/// Gives its argument. No two are equal, and none is computed ahead of time.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Opaque {
    number: usize,
    signature: Signature,
}

impl ScalarUDFImpl for Opaque {
    fn name(&self) -> &str {
        "opaque"
    }

    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        Ok(args[0].schema_name().to_string())
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(args.arg_fields[0].clone())
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(call.args.swap_remove(0))
    }
}
