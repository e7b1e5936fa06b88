//! `WITH`. Its queries are bound where they are defined, so their names mean the same wherever they are read.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::TableReference;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::expr_rewriter::coerce_plan_expr_for_schema;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{Cte, Query, SetExpr, SetOperator, SetQuantifier, With};

use super::set_operations::check_widths;
use crate::bind::binder::Binder;
use crate::bind::relation::{Relation, settle};
use crate::bind::scope::Scope;
use crate::common::{Error, Result};
use crate::rules::computed_once;

impl Binder<'_> {
    pub(in crate::bind) fn define(&self, with: Option<&With>, outer: Option<&Scope>) -> Result<()> {
        let Some(With { recursive, cte_tables, .. }) = with else { return Ok(()) };
        for definition in cte_tables {
            let rows = match recursive.then(|| self.recursion(definition, outer)).transpose()?.flatten() {
                Some(rows) => rows,
                None => self.query(&definition.query, outer)?,
            };
            let mut rows = self.rename_columns(rows, &definition.alias)?;
            if definition.materialized.is_some() {
                rows.plan = computed_once(rows.plan, &definition.alias.name.value)?;
            }
            self.defined.borrow_mut().insert(definition.alias.name.value.clone(), rows);
        }
        Ok(())
    }

    /// `None` unless the query is a plain union. Its columns have the types of the first part.
    fn recursion(&self, Cte { alias, query, .. }: &Cte, outer: Option<&Scope>) -> Result<Option<Relation>> {
        let Query { with: None, body, order_by: None, limit_clause: None, .. } = &**query else {
            return Ok(None);
        };
        let SetExpr::SetOperation { left, op: op @ SetOperator::Union, set_quantifier, right } = &**body
        else {
            return Ok(None);
        };
        let name = &alias.name.value;
        let first = self.body(left, outer)?;
        let fields = first.plan.schema().fields().iter().map(|field| Field::clone(field).with_nullable(true));
        let last_round = CteWorkTable::new(name, Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        let last_round = LogicalPlanBuilder::scan(
            TableReference::bare(&**name),
            provider_as_source(Arc::new(last_round)),
            None,
        )?;
        let last_round =
            self.rename_columns(Relation::new(last_round.build()?, first.columns.clone()), alias)?;
        self.defined.borrow_mut().insert(name.clone(), last_round);
        let step = self.body(right, outer)?;

        let [in_from, anywhere] = count_scans(&step.plan, name)?;
        if anywhere == 0 {
            return self.set_operation(first, *op, *set_quantifier, step).map(Some);
        }
        // Such a subquery would be run once, and not in each round.
        Error::refuse(&[(
            "a recursive query that reads itself in a subquery outside FROM",
            anywhere > in_from,
        )])
        .map_err(|error| error.at(alias.name.span))?;
        check_widths(&first, *op, &step)?;
        let step = settle(coerce_plan_expr_for_schema(step.plan, first.plan.schema())?)?;
        let is_distinct = *set_quantifier != SetQuantifier::All;
        let plan =
            LogicalPlanBuilder::from(first.plan).to_recursive_query(name.clone(), step, is_distinct)?;
        Ok(Some(Relation::new(plan.build()?, first.columns)))
    }
}

/// Without those in subqueries, and with them.
fn count_scans(plan: &LogicalPlan, table: &str) -> Result<[usize; 2]> {
    let count = |total: &mut usize, node: &LogicalPlan| {
        *total +=
            usize::from(matches!(node, LogicalPlan::TableScan(scan) if scan.table_name.table() == table));
        Ok(TreeNodeRecursion::Continue)
    };
    let mut counts = [0; 2];
    plan.apply(|node| count(&mut counts[0], node))?;
    plan.apply_with_subqueries(|node| count(&mut counts[1], node))?;
    Ok(counts)
}
