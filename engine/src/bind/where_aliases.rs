//! Select-list aliases in `WHERE`.
//!
//! A column of `FROM` comes before an alias of the same name, and only the planner knows the columns. So an
//! alias is put in only after the planner has failed on that very name. A window function that reaches `WHERE`
//! this way is computed once, before the filter, and the select list shows that same value.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result as PlanResult;
use datafusion::logical_expr::utils::find_window_exprs;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Filter, LogicalPlan, LogicalPlanBuilder, ScalarFunctionArgs, ScalarUDFImpl,
    Signature, Volatility, Window,
};
use datafusion::sql::sqlparser::ast::{self, Query, Select, SelectItem};
use datafusion::sql::sqlparser::tokenizer::Location;

use crate::common::Result;
use crate::syntax::{Node, call, walk, walk_expressions};

/// Marks the expression that stands for an alias.
pub(super) const SELECTED: &str = "SELECTED";

/// Whether a `WHERE` has the name of an alias. With a location, puts the alias's expression in the place of that name.
pub(super) fn find_alias_use(query: &mut Query, replace_at: Option<Location>) -> Result<bool> {
    let mut found = false;
    walk(query, &mut |node| {
        let Node::Select(Select { selection, projection, .. }) = node else { return Ok(()) };
        walk_expressions(selection, &mut |expr| {
            let ast::Expr::Identifier(name) = expr else { return Ok(()) };
            let aliased = projection.iter().find_map(|item| match item {
                SelectItem::ExprWithAlias { expr, alias } if alias.value == name.value => Some(expr),
                _ => None,
            });
            let Some(aliased) = aliased.filter(|_| replace_at.is_none_or(|at| at == name.span.start)) else {
                return Ok(());
            };
            found = true;
            if replace_at.is_some() {
                *expr = call(SELECTED, vec![aliased.clone()]);
            }
            Ok(())
        })
    })?;
    Ok(found)
}

/// Moves the marked window functions from above their filter to below it.
pub(super) fn compute_once(plan: LogicalPlan) -> PlanResult<LogicalPlan> {
    plan.transform_up_with_subqueries(|node| match &node {
        LogicalPlan::Filter(filter) => compute_before(filter).map(Transformed::yes),
        LogicalPlan::Window(window) => {
            let is_new = |call: &&Expr| !window.input.schema().has_column(&column_of(call));
            let remaining: Vec<_> = window.window_expr.iter().filter(is_new).cloned().collect();
            Ok(Transformed::yes(match remaining.is_empty() {
                true => LogicalPlan::clone(&window.input),
                false => LogicalPlan::Window(Window::try_new(remaining, window.input.clone())?),
            }))
        }
        _ => Ok(Transformed::no(node)),
    })
    .data()
}

fn compute_before(filter: &Filter) -> PlanResult<LogicalPlan> {
    let mut calls = Vec::new();
    let predicate = filter.predicate.clone().transform_up(|expr| match expr {
        Expr::ScalarFunction(mut marker) if marker.name() == SELECTED => {
            calls.extend(marker.args.clone());
            marker.args.swap_remove(0).transform_down(|inner| match inner {
                Expr::WindowFunction(_) => Ok(Transformed::yes(Expr::Column(column_of(&inner)))),
                other => Ok(Transformed::no(other)),
            })
        }
        other => Ok(Transformed::no(other)),
    })?;
    let input =
        LogicalPlanBuilder::window_plan(LogicalPlan::clone(&filter.input), find_window_exprs(&calls))?;
    Ok(LogicalPlan::Filter(Filter::try_new(predicate.data, Arc::new(input))?))
}

fn column_of(call: &Expr) -> Column {
    Column::from_name(call.schema_name().to_string())
}

/// The marker, which is gone before the plan runs.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Selected(Signature);

impl Default for Selected {
    fn default() -> Self {
        Self(Signature::any(1, Volatility::Immutable))
    }
}

impl ScalarUDFImpl for Selected {
    fn name(&self) -> &str {
        SELECTED
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> PlanResult<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> PlanResult<ColumnarValue> {
        Ok(call.args.swap_remove(0))
    }
}
