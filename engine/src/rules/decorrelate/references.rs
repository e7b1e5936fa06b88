//! Finds and replaces references to outer queries.
//!
//! A reference does not say how many levels up it points. It means the nearest enclosing operator whose input has
//! a column of that name.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchemaRef, Result, plan_err};
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan, Sort, Subquery};

use super::build;

/// Outer columns, each with the type that the subquery was planned for.
pub(super) type References = BTreeMap<Column, DataType>;
pub(super) type Replacements = BTreeMap<Column, Expr>;

pub(super) fn reference(column: Column, data_type: DataType) -> Expr {
    Expr::OuterReferenceColumn(Arc::new(Field::new(&column.name, data_type, true)), column)
}

pub(super) fn subquery_of(expr: &Expr) -> Option<&Subquery> {
    match expr {
        Expr::ScalarSubquery(subquery) => Some(subquery),
        Expr::Exists(exists) => Some(&exists.subquery),
        Expr::InSubquery(test) => Some(&test.subquery),
        Expr::SetComparison(test) => Some(&test.subquery),
        _ => None,
    }
}

fn subquery_of_mut(expr: &mut Expr) -> Option<&mut Subquery> {
    match expr {
        Expr::ScalarSubquery(subquery) => Some(subquery),
        Expr::Exists(exists) => Some(&mut exists.subquery),
        Expr::InSubquery(test) => Some(&mut test.subquery),
        Expr::SetComparison(test) => Some(&mut test.subquery),
        _ => None,
    }
}

pub(super) fn has_subquery(expr: &Expr) -> bool {
    build::contains(expr, |part| subquery_of(part).is_some())
}

/// Whether this right side of a join sees the columns of the left side.
pub(crate) fn is_lateral(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::SubqueryAlias(alias) => matches!(*alias.input, LogicalPlan::Subquery(_)),
        other => matches!(other, LogicalPlan::Subquery(_)),
    }
}

/// The columns that an operator offers to its subqueries.
pub(super) fn scope(plan: &LogicalPlan) -> Vec<DFSchemaRef> {
    plan.inputs().into_iter().map(|input| input.schema().clone()).collect()
}

fn outside<T>(mut columns: BTreeMap<Column, T>, scope: &[DFSchemaRef]) -> BTreeMap<Column, T> {
    columns.retain(|column, _| !scope.iter().any(|schema| schema.has_column(column)));
    columns
}

/// The columns of enclosing queries that a plan uses.
pub(crate) fn outer_columns(plan: &LogicalPlan) -> Result<Vec<Column>> {
    Ok(of_plan(plan)?.into_keys().collect())
}

/// Those that an expression uses, and those that its subqueries use from outside themselves.
pub(crate) fn outer_columns_of(expr: &Expr) -> Result<Vec<Column>> {
    Ok(of_expr(expr, &[])?.into_keys().collect())
}

/// The references that point out of `plan`.
pub(super) fn of_plan(plan: &LogicalPlan) -> Result<References> {
    let mut found = of_operator(plan)?;
    match plan {
        LogicalPlan::Join(join) if is_lateral(&join.right) => {
            found.extend(of_plan(&join.left)?);
            found.extend(outside(of_plan(&join.right)?, &[join.left.schema().clone()]));
        }
        _ => {
            for input in plan.inputs() {
                found.extend(of_plan(input)?);
            }
        }
    }
    Ok(found)
}

/// Those of one operator's own expressions.
pub(super) fn of_operator(plan: &LogicalPlan) -> Result<References> {
    let mut found = References::new();
    let scope = scope(plan);
    plan.apply_expressions(|expr| {
        found.extend(of_expr(expr, &scope)?);
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}

pub(super) fn of_expr(expr: &Expr, scope: &[DFSchemaRef]) -> Result<References> {
    let mut found = References::new();
    expr.apply(|part| {
        if let Expr::OuterReferenceColumn(field, column) = part {
            found.insert(column.clone(), field.data_type().clone());
        } else if let Some(nested) = subquery_of(part) {
            found.extend(outside(of_plan(&nested.subquery)?, scope));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}

/// Replaces the expression's own references from `direct`, and those of its subqueries from `nested`.
pub(super) fn replace_in_expr(
    expr: Expr,
    scope: &[DFSchemaRef],
    direct: &Replacements,
    nested: &Replacements,
) -> Result<Expr> {
    expr.transform_up(|mut part| {
        if let Expr::OuterReferenceColumn(_, column) = &part
            && let Some(replacement) = direct.get(column)
        {
            return Ok(Transformed::yes(replacement.clone()));
        }
        let Some(subquery) = subquery_of_mut(&mut part) else { return Ok(Transformed::no(part)) };
        let plan = replace_in_plan(subquery.subquery.as_ref().clone(), &outside(nested.clone(), scope))?;
        subquery.subquery = Arc::new(plan);
        Ok(Transformed::yes(part))
    })
    .data()
}

pub(super) fn replace_in_plan(plan: LogicalPlan, replacements: &Replacements) -> Result<LogicalPlan> {
    if replacements.is_empty() {
        return Ok(plan);
    }
    let scope = scope(&plan);
    build::map_expressions(plan, |expr| replace_in_expr(expr, &scope, replacements, replacements))?
        .map_children(|input| {
            let hidden = if is_lateral(&input) && scope.len() == 2 { &scope[..1] } else { &[] };
            replace_in_plan(input, &outside(replacements.clone(), hidden)).map(Transformed::yes)
        })
        .data()
}

/// A subquery in `ORDER BY` may use columns that are not selected. This carries them up to the sort.
pub(super) fn expose_to_sort(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Sort(sort) = &plan else { return Ok(Transformed::no(plan)) };
    let (select, is_distinct) = match &*sort.input {
        LogicalPlan::Distinct(Distinct::All(input)) => (&**input, true),
        other => (other, false),
    };
    let LogicalPlan::Projection(select) = select else { return Ok(Transformed::no(plan)) };
    let mut missing = References::new();
    for key in &sort.expr {
        key.expr.apply(|part| {
            if let Some(nested) = subquery_of(part) {
                missing.extend(outside(of_plan(&nested.subquery)?, std::slice::from_ref(&select.schema)));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
    }
    missing.retain(|column, _| select.input.schema().has_column(column));
    if missing.is_empty() {
        return Ok(Transformed::no(plan));
    }
    if is_distinct {
        return plan_err!("with SELECT DISTINCT, a subquery in ORDER BY can use only the selected columns");
    }
    let exprs = select.expr.iter().cloned().chain(missing.into_keys().map(Expr::Column)).collect();
    let input = Arc::new(build::project(select.input.as_ref().clone(), exprs)?);
    let sorted = LogicalPlan::Sort(Sort { expr: sort.expr.clone(), input, fetch: sort.fetch });
    build::project(sorted, build::columns(&select.schema)).map(Transformed::yes)
}
