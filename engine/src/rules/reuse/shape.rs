//! Takes out of a plan its tables, and the constants that differ from run to run: those of parameters and of the clock.
//!
//! Such a constant becomes a variable where no type and no function depends on its value. A truth value decides what is
//! computed at all, so it is part of the shape, like a constant in any other place.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::metadata::FieldMetadata;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator, Volatility, lit,
};

use super::filling::{Filling, simplifier, with_names_kept};
use crate::common::{Planning, Tuning};

/// These treat a literal like any other argument.
const TAKING_VARIABLES: [&str; 8] =
    ["array_position", "checked_arithmetic", "coalesce", "concat", "error", "greatest", "least", "nullif"];

/// A literal to all but [`take_apart`]. Its mark is metadata that is empty, and so shows in no schema.
pub(crate) fn parameter(value: ScalarValue) -> Expr {
    Expr::Literal(value, Some(FieldMetadata::new(BTreeMap::new())))
}

pub(super) struct Shape {
    pub plan: LogicalPlan,
    /// A call such as `now()` is left in it, which the rules would replace by its value.
    pub tells_time: bool,
}

pub(super) fn take_apart(plan: LogicalPlan, session: &SessionState) -> Result<(Shape, Filling)> {
    let takes_all = Tuning::of(session.config()).planning == Planning::Stress;
    let mut taker = Taker { session, takes_all, filling: Filling::default(), tells_time: false };
    let plan = plan.transform_up_with_subqueries(|node| taker.in_operator(node))?.data;
    Ok((Shape { plan, tells_time: taker.tells_time }, taker.filling))
}

struct Taker<'a> {
    session: &'a SessionState,
    /// Every literal counts as a parameter, so that tests need none.
    takes_all: bool,
    filling: Filling,
    tells_time: bool,
}

impl Taker<'_> {
    fn in_operator(&mut self, mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        let gives_values = match &mut node {
            LogicalPlan::TableScan(scan) => {
                scan.source = self.filling.stand_in_for(scan.source.clone());
                return Ok(Transformed::yes(node));
            }
            LogicalPlan::Projection(_) | LogicalPlan::Values(_) => true,
            LogicalPlan::Filter(_) | LogicalPlan::Join(_) => false,
            LogicalPlan::Aggregate(totals) if !matches!(totals.group_expr[..], [Expr::GroupingSet(_)]) => {
                false
            }
            _ => {
                for expr in node.expressions() {
                    self.tells_time |= expr.exists(|part| Ok(tells_time(part)))?;
                }
                return Ok(Transformed::no(node));
            }
        };
        let takes_all = self.takes_all;
        with_names_kept(node, |expr| differs(expr, takes_all), |expr| self.take(expr, gives_values))
    }

    fn take(&mut self, expr: Expr, may_be_variable: bool) -> Result<Transformed<Expr>> {
        if expr.exists(|part| Ok(!keeps_constant(part)))? {
            self.tells_time |= tells_time(&expr);
            let takes_variables =
                if let Expr::Alias(_) = expr { may_be_variable } else { takes_variables(&expr) };
            return expr.map_children(|child| self.take(child, takes_variables));
        } else if !differs(&expr, self.takes_all)? {
            return Ok(Transformed::no(expr));
        }
        let field = expr.to_field(&DFSchema::empty()).ok().map(|(_, field)| field);
        let field = field.filter(|it| may_be_variable || *it.data_type() == DataType::Boolean);
        let known = field.and_then(|field| {
            let value = self.value_of(&expr).filter(|value| value.data_type() == *field.data_type())?;
            Some((value, field.is_nullable()))
        });
        Ok(match known {
            Some((value @ (ScalarValue::Boolean(_) | ScalarValue::Null), _)) => Transformed::yes(lit(value)),
            Some((value, is_nullable)) => Transformed::yes(self.filling.variable_for(value, is_nullable)),
            None => {
                self.tells_time |= expr.exists(|part| Ok(tells_time(part)))?;
                Transformed::no(expr)
            }
        })
    }

    /// `None` if it fails, which it may only once a row needs it.
    fn value_of(&self, constant: &Expr) -> Option<ScalarValue> {
        if let Expr::Literal(value, _) = constant {
            return Some(value.clone());
        }
        let plan = LogicalPlanBuilder::empty(true).project([constant.clone().alias("value")]).ok()?;
        let options = self.session.config_options();
        let plan = self.session.analyzer().execute_and_check(plan.build().ok()?, options, |_, _| {}).ok()?;
        let value = plan.expressions().pop()?.unalias();
        simplifier(self.session, Arc::new(DFSchema::empty())).simplify(value).ok()?.as_literal().cloned()
    }
}

fn differs(expr: &Expr, takes_all: bool) -> Result<bool> {
    expr.exists(|part| {
        Ok(matches!(part, Expr::Literal(_, mark) if mark.is_some() || takes_all) || tells_time(part))
    })
}

fn tells_time(part: &Expr) -> bool {
    match part {
        Expr::ScalarFunction(call) => call.func.signature().volatility == Volatility::Stable,
        Expr::HigherOrderFunction(call) => call.func.signature().volatility == Volatility::Stable,
        _ => false,
    }
}

/// Whether it is constant if all its operands are.
fn keeps_constant(part: &Expr) -> bool {
    match part {
        Expr::ScalarFunction(_) => !part.is_volatile_node(),
        Expr::Literal(..) | Expr::BinaryExpr(_) | Expr::Cast(_) | Expr::TryCast(_) | Expr::Case(_) => true,
        Expr::Not(_) | Expr::Negative(_) | Expr::IsNull(_) | Expr::IsNotNull(_) | Expr::Between(_) => true,
        _ => false,
    }
}

fn takes_variables(expr: &Expr) -> bool {
    use Operator as O;
    match expr {
        Expr::BinaryExpr(binary) => {
            is_comparison(binary.op)
                || matches!(binary.op, O::Plus | O::Minus | O::Multiply | O::StringConcat)
        }
        Expr::ScalarFunction(call) => TAKING_VARIABLES.contains(&call.name()),
        Expr::Between(_) | Expr::Case(_) => true,
        _ => false,
    }
}

fn is_comparison(operator: Operator) -> bool {
    use Operator as O;
    matches!(
        operator,
        O::Eq | O::NotEq | O::Lt | O::LtEq | O::Gt | O::GtEq | O::IsDistinctFrom | O::IsNotDistinctFrom
    )
}
