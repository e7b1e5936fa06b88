//! `CHECK` and `RETURNING`.

use std::sync::Arc;

use datafusion::common::TableReference;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::sql::sqlparser::ast::{self, Select};

use crate::bind::binder::Binder;
use crate::bind::changed_rows::ChangedRows;
use crate::bind::plan::{Action, Afterwards, Output, Plan};
use crate::bind::relation::{Relation, filter};
use crate::bind::trees::{forbid, is_computed_over_rows};
use crate::catalog::Table;
use crate::common::{Error, Params, Result, Source, SourceTable, fold_case};
use crate::rules::check_subqueries;
use crate::storage::TableSource;
use crate::syntax::{MergeAction, Node, Statement, parse_expression, quoted, to_sql, walk, walk_expressions};

impl Binder<'_> {
    fn changed_rows(&self, table: &Arc<Table>, alias: &str, afterwards: &mut Afterwards) -> Result<Relation> {
        let rows = ChangedRows::new(TableSource::new(self.store.clone(), table.clone()).schema());
        afterwards.rows.push(rows.clone());
        let scan = LogicalPlanBuilder::scan(
            TableReference::bare("CHANGED"),
            provider_as_source(Arc::new(SourceTable(rows))),
            None,
        )?;
        Ok(Relation::named(scan.build()?, table.columns.iter().map(|column| column.name.clone()))
            .known_as(Some(&fold_case(alias))))
    }

    pub(super) fn with_checks(&self, mut plan: Plan) -> Result<Plan> {
        match &mut plan {
            Plan::Write(write, afterwards) if !matches!(write.action, Action::Delete) => {
                let table = &write.target.table;
                for check in &table.checks {
                    let rows = self.changed_rows(table, &table.name, afterwards)?;
                    // It must mean the same to every statement.
                    let binder = Binder { params: &Params::new(), ..self.clone() };
                    let bind = || {
                        let condition =
                            binder.row_value(&parse_expression(check)?, &rows.scope(None), "CHECK")?;
                        Error::refuse(&[("a random value in CHECK", condition.is_volatile())])?;
                        filter(rows.plan.clone(), condition.is_false())
                    };
                    let broken = bind()
                        .map_err(|error| error.without_position().context(format!("CHECK ({check})")))?;
                    afterwards
                        .checks
                        .push((check.clone(), LogicalPlanBuilder::from(broken).limit(0, Some(1))?.build()?));
                }
            }
            Plan::Apply(load, _) if !load.table.checks.is_empty() => {
                return Err(Error::unsupported("APPLY to a table with CHECK")
                    .advice("VALIDATE WITH takes such rules"));
            }
            _ => {}
        }
        Ok(plan)
    }

    pub(super) fn with_returning(
        &self,
        mut plan: Plan,
        statement: &Statement,
        select: &Select,
    ) -> Result<Plan> {
        let alias = match statement {
            Statement::Insert(insert) => &insert.alias,
            Statement::Update(update) => &update.table.alias,
            Statement::Delete(delete) => &delete.table.alias,
            Statement::Merge(merge)
                if !merge.clauses.iter().any(|it| matches!(it.action, MergeAction::Delete)) =>
            {
                &merge.table.alias
            }
            _ => return Err(Error::unsupported("RETURNING after a MERGE that deletes")),
        };
        if let Plan::Write(write, afterwards) = &mut plan {
            let changed = self.changed_rows(&write.target.table, &alias.value, afterwards)?;
            for item in &select.projection {
                if let ast::SelectItem::ExprWithAlias { expr, .. } = item {
                    forbid(
                        &self.expression(expr, &changed.scope(None))?,
                        is_computed_over_rows,
                        "RETURNING",
                    )?;
                }
            }
            let rows = self.select(changed, select, None, None)?;
            check_subqueries(&rows.plan)?;
            afterwards.returning = Some(Output { names: rows.names(), plan: Box::new(rows.plan) });
        }
        Ok(plan)
    }
}

/// As a table stores it.
pub(super) fn check_text(condition: &ast::Expr) -> Result<String> {
    let mut condition = condition.clone();
    walk(&mut condition, &mut |node| match node {
        Node::Query(_) => Err(Error::unsupported("a subquery in CHECK")),
        Node::Expr(ast::Expr::CompoundIdentifier(_)) => Err(Error::unsupported("a name with a dot in CHECK")),
        _ => Ok(()),
    })?;
    to_sql(&condition)
}

/// Follows a column to its new name. Without one, it fails if a `CHECK` needs the column as it is.
pub(super) fn change_in_checks(table: &mut Table, position: usize, new_name: Option<&str>) -> Result<()> {
    let old = &table.columns[position].name;
    for check in &mut table.checks {
        let mut condition = parse_expression(check)?;
        walk_expressions(&mut condition, &mut |part| {
            if let ast::Expr::Identifier(name) = part
                && name.value == fold_case(old)
            {
                *name = quoted(
                    new_name.ok_or_else(|| Error::sql(format!("column {old} is part of CHECK ({check})")))?,
                );
            }
            Ok(())
        })?;
        *check = to_sql(&condition)?;
    }
    Ok(())
}
