//! DataFusion's coercion of a whole plan, for the operators that other code than the binder's has built.
//!
//! Stock makes every operator anew, which takes time for each pair of its columns. This passes over those that have nothing to coerce.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Union};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

#[derive(Debug)]
pub(crate) struct CoerceRemaining;

impl AnalyzerRule for CoerceRemaining {
    fn name(&self) -> &str {
        "type_coercion"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        coerce_tree(plan).data()
    }
}

fn coerce_tree(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let schemas = |plan: &LogicalPlan| plan.inputs().iter().map(|it| it.schema().clone()).collect::<Vec<_>>();
    let before = schemas(&plan);
    let plan = plan.map_subqueries(coerce_tree)?.transform_data(|plan| plan.map_children(coerce_tree))?;
    let has_same_inputs = schemas(&plan.data) == before;
    if is_plain(&plan.data) && has_same_inputs {
        return Ok(plan);
    }
    let mut plan = plan.data;
    let schema = match &plan.inputs()[..] {
        [only] => only.schema().clone(),
        inputs => Arc::new(merge_schema(inputs)),
    };
    let is_projection_or_join = matches!(plan, LogicalPlan::Projection(_) | LogicalPlan::Join(_));
    let as_it_came = (has_same_inputs && is_projection_or_join).then(|| plan.expressions());
    if let LogicalPlan::Filter(filter) = &mut plan {
        filter.predicate = std::mem::take(&mut filter.predicate).cast_to(&DataType::Boolean, &schema)?;
    }
    let (mut rewriter, names) = (TypeCoercionRewriter::new(&schema), NamePreserver::new(&plan));
    let plan = plan.map_expressions(|expr| {
        if is_plain_value(&expr) {
            return Ok(Transformed::no(expr));
        }
        let name = names.save(&expr);
        Ok(expr.rewrite(&mut rewriter)?.update_data(|expr| name.restore(expr)))
    });
    let plan = rewriter.coerce_plan(plan.data()?)?;
    match as_it_came.is_some_and(|expressions| expressions == plan.expressions()) {
        true => Ok(Transformed::yes(plan)),
        false => plan.recompute_schema().map(Transformed::yes),
    }
}

/// It has nothing to coerce.
pub(crate) fn is_plain_value(value: &Expr) -> bool {
    match value {
        Expr::Alias(alias) => is_plain_value(&alias.expr),
        other => matches!(other, Expr::Column(_) | Expr::Literal(..) | Expr::ScalarVariable(..)),
    }
}

fn is_plain(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => projection.expr.iter().all(is_plain_value),
        LogicalPlan::Union(Union { inputs, schema }) => {
            inputs.iter().all(|input| fits(input.schema(), schema))
        }
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::TableScan(_) => true,
        _ => false,
    }
}

fn fits(branch: &DFSchema, union: &DFSchema) -> bool {
    branch.fields().len() == union.fields().len()
        && branch.iter().zip(union.iter()).all(|((own_table, own), (table, field))| {
            (own_table, own.name(), own.data_type()) == (table, field.name(), field.data_type())
                && (field.is_nullable() || !own.is_nullable())
        })
}
