//! `unnest`, which gives a row for each element of a list. Several in one select list go side by side.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column as PlanColumn, DFSchema, NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast;

use super::select_list::unnested_fields;
use crate::bind::binder::Binder;
use crate::bind::relation::{Relation, extend};
use crate::bind::scope::Scope;
use crate::bind::trees::{collect, contains, is_unnest, use_columns, with_names};
use crate::common::{Error, Result};

/// Computes the calls within `uses`, the innermost first.
pub(super) fn compute_unnests(mut plan: LogicalPlan, uses: &mut [&mut Expr]) -> Result<LogicalPlan> {
    loop {
        let calls =
            collect(uses, |part| matches!(part, Expr::Unnest(call) if !contains(&call.expr, is_unnest)));
        let calls = with_names(calls, plan.schema());
        let lists = || {
            calls.iter().filter_map(
                |(call, name)| if let Expr::Unnest(call) = call { Some((call, name)) } else { None },
            )
        };
        let Some(keeps_empty) = lists().map(|(call, _)| call.outer).next() else { return Ok(plan) };
        Error::refuse(&[("unnest beside unnest_outer", lists().any(|(call, _)| call.outer != keeps_empty))])?;
        for (call, _) in lists() {
            let is_struct = matches!(call.expr.get_type(plan.schema())?, DataType::Struct(_));
            Error::refuse(&[("unnest of a struct within an expression", is_struct)])?;
        }
        let input = extend(plan, lists().map(|(call, name)| Expr::clone(&call.expr).alias(name)))?;
        let nulls = if keeps_empty { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let columns = lists().map(|(_, name)| PlanColumn::new_unqualified(name)).collect();
        let options = UnnestOptions::new().with_null_handling(nulls);
        plan = LogicalPlanBuilder::from(input).unnest_columns_with_options(columns, options)?.build()?;
        use_columns(uses, &calls)?;
    }
}

impl Binder<'_> {
    /// `FROM unnest(list, ...)`.
    pub(super) fn unnested_table(&self, lists: &[ast::Expr], outer: Option<&Scope>) -> Result<Relation> {
        let nothing = DFSchema::empty();
        let scope = Scope::new(&[], &nothing, outer);
        let mut columns = Vec::new();
        for list in lists {
            let call = self.unnest(self.row_value(list, &scope, "FROM")?, false, &scope)?;
            columns.extend(
                unnested_fields(&call, &scope)
                    .unwrap_or_else(|| vec![self.computed_column("unnest".into(), call, &scope)]),
            );
        }
        let one_row = LogicalPlanBuilder::empty(true).build()?;
        let plan =
            compute_unnests(one_row, &mut columns.iter_mut().map(|it| &mut it.value).collect::<Vec<_>>())?;
        Relation::select(plan, columns, Vec::new())
    }
}
