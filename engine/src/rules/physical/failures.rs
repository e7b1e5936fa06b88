//! Which expressions may raise an error. Such a one must not be shown rows that the query as written would not give it.

use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal, NotExpr,
};
use datafusion::physical_plan::joins::HashJoinExec;

use super::columns::Expr;
use crate::functions::is_arithmetic_without_division;
use crate::operators::Plan;

const HARMLESS_FUNCTIONS: [&str; 6] = ["btrim", "concat", "lower", "substr", "unified_float", "upper"];

/// An overflow does not count, or hardly any condition would pass.
fn may_fail(value: &Expr, input: &Schema) -> bool {
    let is_harmless = if let Some(binary) = value.downcast_ref::<BinaryExpr>() {
        use Operator as O;
        binary.op().is_logic_operator()
            || binary.op().negate().is_some_and(|_| binary.op().swap().is_some())
            || matches!(binary.op(), O::Plus | O::Minus | O::Multiply | O::StringConcat)
    } else if let Some(cast) = value.downcast_ref::<CastExpr>() {
        let to = cast.cast_type();
        cast.expr().data_type(input).is_ok_and(|from| {
            to.is_string()
                || from.is_temporal() && to.is_temporal()
                || from.is_numeric() && (to.is_floating() || to.primitive_width() >= from.primitive_width())
        })
    } else if let Some(call) = value.downcast_ref::<ScalarFunctionExpr>() {
        HARMLESS_FUNCTIONS.contains(&call.name()) || is_arithmetic_without_division(call.fun())
    } else {
        value.is::<Column>()
            || value.is::<Literal>()
            || value.is::<CaseExpr>()
            || value.is::<InListExpr>()
            || value.is::<IsNullExpr>()
            || value.is::<IsNotNullExpr>()
            || value.is::<NotExpr>()
    };
    !is_harmless || value.children().into_iter().any(|part| may_fail(part, input))
}

/// Whether any of the operator's own expressions may.
pub(super) fn operator_may_fail(node: &Plan) -> bool {
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        return join
            .on
            .iter()
            .any(|(a, b)| may_fail(a, &join.left.schema()) || may_fail(b, &join.right.schema()))
            || join.filter.as_ref().is_some_and(|it| may_fail(it.expression(), it.schema()));
    }
    let Some(schema) = node.children().first().map(|input| input.schema()) else { return false };
    let search = node.apply_expressions(&mut |value| {
        Ok(if may_fail(value, &schema) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    !matches!(search, Ok(TreeNodeRecursion::Continue))
}
