//! `ERASE`.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};
use datafusion::sql::sqlparser::ast;

use crate::bind::binder::Binder;
use crate::bind::plan::{Erase, Plan, numbered};
use crate::bind::relation::{Relation, filter, hidden, project};
use crate::catalog::{Subtable, Table};
use crate::common::Result;
use crate::rules::check_subqueries;
use crate::storage::ROW_ID;
use crate::syntax::TargetName;

type Named = Vec<Vec<(usize, ScalarValue)>>;

impl Binder<'_> {
    pub(super) fn erase(&self, written: &TargetName, condition: &ast::Expr) -> Result<Plan> {
        let target = self.target(&written.name)?;
        let table = &target.table;
        let stored = self.stored_rows(table, &written.alias, None)?;
        let rows = self.matching_ids(&stored, condition)?;
        let test = self.condition(condition, &stored.scope(None))?;
        let position = |part: &Expr| stored.plan.schema().maybe_index_of_column(part.try_as_col()?);
        let mut identity: Vec<_> = match (&table.history, table.keys.iter().find(|key| key.primary)) {
            (Some(history), _) => table.stored_positions(&history.rules.keys),
            (None, Some(key)) => key.columns.clone(),
            (None, None) => {
                test.column_refs().into_iter().filter_map(|it| position(&Expr::Column(it.clone()))).collect()
            }
        };
        identity.sort_unstable();
        let named = self.named_rows(&test, &position);
        let events = self.matching_events(table, written, condition)?;
        Ok(Plan::Erase(Box::new(Erase { target, rows, events, identity, named })))
    }

    fn matching_ids(&self, rows: &Relation, condition: &ast::Expr) -> Result<LogicalPlan> {
        let ids = project(self.filtered(rows, Some(condition))?, numbered(hidden(&rows.plan, ROW_ID)))?;
        check_subqueries(&ids).map(|()| ids)
    }

    /// The condition is known to be sound, so it can fail here only for a column that events lack.
    fn matching_events(
        &self,
        table: &Table,
        written: &TargetName,
        condition: &ast::Expr,
    ) -> Result<Option<LogicalPlan>> {
        let Some(history) = &table.history else { return Ok(None) };
        let events = Arc::new(table.subtable(Subtable::Events, &history.rules));
        let all = self.stored_rows(&events, &written.alias, None)?;
        let keys = events.stored_positions(&history.rules.keys).into_iter().map(|at| all.columns[at].clone());
        if let Ok(ids) =
            self.matching_ids(&Relation { plan: all.plan.clone(), columns: keys.collect() }, condition)
        {
            return Ok(Some(ids));
        }
        // A delete has only its key, and its NULLs mean nothing.
        let has_values = all.columns[all.columns.len() - 1].value.clone().is_false();
        Ok(self.matching_ids(&Relation { plan: filter(all.plan, has_values)?, ..all }, condition).ok())
    }

    /// Reads `id = 7 OR id IN (8, 9)` and the like. Any other part names no row.
    fn named_rows(&self, test: &Expr, position: &dyn Fn(&Expr) -> Option<usize>) -> Named {
        let equal =
            |column: &Expr, value: &Expr| Some(vec![(position(column)?, self.computed(value.clone()).ok()?)]);
        match test {
            Expr::InList(list) if !list.negated => {
                list.list.iter().filter_map(|value| equal(&list.expr, value)).collect()
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
                equal(left, right).or_else(|| equal(right, left)).into_iter().collect()
            }
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Or | Operator::And), right }) => {
                let [left, right] = [left, right].map(|side| self.named_rows(side, position));
                match op {
                    Operator::Or => [left, right].concat(),
                    // Lists on both sides would multiply.
                    _ if left.len().min(right.len()) > 1 => Vec::new(),
                    _ => left
                        .iter()
                        .flat_map(|one| right.iter().map(move |other| [&one[..], other].concat()))
                        .collect(),
                }
            }
            _ => Vec::new(),
        }
    }
}
