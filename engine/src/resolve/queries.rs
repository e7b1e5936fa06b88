//! The way down through a query, to each of its tables and subqueries.

use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, Ident, Query, Select, SetExpr, SetQuantifier, TableFactor, VisitMut,
};

use super::intake::Intake;
use super::lineage::{by_position_of, through};
use super::resolver::Resolver;
use super::uses::Uses;
use crate::catalog::Entry;
use crate::common::Result;
use crate::formats::{Target, Targets};
use crate::syntax::{simple_name, table_name, tables_of, walk_own_expressions};

impl Resolver<'_> {
    /// There is an intake only on the way from a statement that writes.
    pub fn query(&mut self, query: &mut Query, mut intake: Option<Intake>) -> Result<()> {
        let outer_definitions = self.define(query.with.as_mut())?;
        let mut uses = Uses::default();
        if let Some(intake) = &mut intake {
            let is_cut = query.limit_clause.is_some();
            intake.keeps_bad_rows &= !is_cut && query.order_by.is_none();
            uses = Uses::of_order(query.order_by.as_mut(), is_cut)?;
        }
        self.body(&mut query.body, intake, &uses)?;
        self.subqueries(&mut query.order_by)?;
        self.subqueries(&mut query.limit_clause)?;
        self.end_definitions(outer_definitions, query.with.as_mut());
        Ok(())
    }

    pub fn body(&mut self, body: &mut SetExpr, intake: Option<Intake>, uses: &Uses) -> Result<()> {
        match body {
            SetExpr::Select(select) => self.select(select, intake, uses),
            SetExpr::Query(inner) => {
                self.query(inner, intake.map(|it| Intake { targets: uses.over(it.targets), ..it }))
            }
            SetExpr::SetOperation { left, right, set_quantifier, .. } => {
                let targets = intake.map(|intake| uses.over(intake.targets));
                let of_right = targets.as_ref().map(|targets| of_right_side(left, *set_quantifier, targets));
                self.body(left, targets.map(Intake::of), &Uses::default())?;
                self.body(right, of_right.map(Intake::of), &Uses::default())
            }
            values => self.subqueries(values),
        }
    }

    fn select(&mut self, select: &mut Select, intake: Option<Intake>, uses: &Uses) -> Result<()> {
        let intakes = self.intakes(select, intake, uses)?;
        tables_of(&mut select.from)
            .into_iter()
            .zip(intakes)
            .try_for_each(|(table, intake)| self.table(table, intake))?;
        self.subqueries(select)
    }

    /// One for each of the tables.
    pub fn intakes(
        &self,
        select: &mut Select,
        intake: Option<Intake>,
        uses: &Uses,
    ) -> Result<Vec<Option<Intake>>> {
        let tables = tables_of(&mut select.from);
        let Some(Intake { mut targets, keeps_bad_rows }) =
            intake.filter(|_| tables.iter().any(|it| self.may_read_file(it)))
        else {
            return Ok(vec![None; tables.len()]);
        };
        let names: Vec<_> = tables.into_iter().map(|table| table_name(table)).collect();
        let is_row_by_row = names.len() == 1 && self.is_row_by_row(select)?;
        let keeps_bad_rows = keeps_bad_rows && is_row_by_row;
        if !keeps_bad_rows && (!is_row_by_row || select.selection.is_some()) {
            targets.by_name.values_mut().chain(&mut targets.by_position).for_each(Target::behind_filter);
        }
        Ok(through(select, &targets, uses, &names, keeps_bad_rows)?
            .into_iter()
            .map(|targets| Some(Intake { targets, keeps_bad_rows }))
            .collect())
    }

    /// Those within expressions, which no statement writes from.
    pub fn subqueries(&mut self, tree: &mut impl VisitMut) -> Result<()> {
        walk_own_expressions(tree, &mut |expr| match expr {
            Expr::Subquery(subquery) | Expr::Exists { subquery, .. } | Expr::InSubquery { subquery, .. } => {
                self.query(subquery, None)
            }
            _ => Ok(()),
        })
    }

    pub fn may_read_file(&self, table: &TableFactor) -> bool {
        let TableFactor::Table { name, args: None, .. } = table else { return true };
        simple_name(name).is_ok_and(|name| {
            self.definition_of(name).is_some()
                || !matches!(self.binder.snapshot.find(&name.value), Some((_, Entry::Table(_))))
        })
    }

    /// Whether each row comes from one row of the only table.
    fn is_row_by_row(&self, select: &mut Select) -> Result<bool> {
        let mut joins_rows = select.distinct.is_some()
            || select.having.is_some()
            || select.qualify.is_some()
            || select.group_by != GroupByExpr::Expressions(Vec::new(), Vec::new());
        let is_aggregate = |name: &Ident| self.binder.session.aggregate_functions().contains_key(&name.value);
        let mut look = |expr: &mut Expr| {
            joins_rows |= matches!(expr, Expr::Function(call)
                if call.over.is_some() || simple_name(&call.name).is_ok_and(|name| is_aggregate(name) || name.value.starts_with("unnest")));
            Ok(())
        };
        walk_own_expressions(&mut select.projection, &mut look)?;
        walk_own_expressions(&mut select.selection, &mut look)?;
        Ok(!joins_rows)
    }
}

pub(super) fn of_right_side(left: &SetExpr, quantifier: SetQuantifier, targets: &Targets) -> Targets {
    match quantifier {
        SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName => {
            Targets { by_position: Vec::new(), ..targets.clone() }
        }
        _ => by_position_of(left, targets),
    }
}
