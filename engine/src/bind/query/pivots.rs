//! `PIVOT`, which is a grouping with a filtered aggregate for each value, and `UNPIVOT`, which is an `unnest` of two lists.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, cast, lit};
use datafusion::sql::sqlparser::ast::{
    self, Cte, ExprWithAlias, Ident, NullInclusion, PivotValueSource, TableFactor, With,
};

use super::from::Place;
use super::grouping::{Keys, aggregate};
use super::unnest::compute_unnests;
use crate::bind::binder::Binder;
use crate::bind::origins::either;
use crate::bind::relation::{Relation, filter, project};
use crate::bind::scope::Column;
use crate::bind::trees::{column, contains, is_aggregate, replace};
use crate::common::{Error, Result};
use crate::rules::coerce_expression;
use crate::syntax::exceeded;

pub(crate) const MAX_PIVOTED: usize = 1000;

impl Binder<'_> {
    pub(super) fn reshaped(&self, item: &TableFactor, place: Place) -> Result<Relation> {
        match item {
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source: PivotValueSource::List(values),
                default_on_null: keys,
                ..
            } => self.pivot(
                self.table(table, place)?,
                aggregate_functions,
                &value_column[0],
                values,
                keys.as_ref(),
            ),
            TableFactor::Unpivot {
                table,
                value: ast::Expr::Identifier(value),
                name,
                columns,
                null_inclusion,
                ..
            } => self.unpivot(
                self.table(table, place)?,
                columns,
                [name, value],
                *null_inclusion == Some(NullInclusion::IncludeNulls),
            ),
            _ => Err(Error::unsupported("UNPIVOT into several columns")),
        }
    }

    /// The query of a column's different values, as text and in their order.
    pub fn pivot_values(
        &self,
        in_sight: &[&Cte],
        table: &TableFactor,
        on: &ast::Expr,
    ) -> Result<LogicalPlan> {
        let cte_tables = in_sight.iter().copied().cloned().collect();
        self.define(
            Some(&With {
                with_token: ast::helpers::attached_token::AttachedToken::empty(),
                recursive: true,
                cte_tables,
            }),
            None,
        )?;
        let rows = self.source(table)?;
        let value = self.row_value(on, &rows.scope(None), "PIVOT")?.alias("ON");
        let values =
            LogicalPlanBuilder::from(filter(project(rows.plan, vec![value])?, column("ON").is_not_null())?)
                .distinct()?;
        let first = values.sort([column("ON").sort(true, false)])?.limit(0, Some(MAX_PIVOTED + 1))?;
        project(first.build()?, vec![cast(column("ON"), DataType::Utf8View)])
    }

    fn pivot(
        &self,
        rows: Relation,
        totals: &[ExprWithAlias],
        on: &ast::Expr,
        values: &[ExprWithAlias],
        keys: Option<&ast::Expr>,
    ) -> Result<Relation> {
        if values.len() > MAX_PIVOTED {
            return Err(exceeded("values in a PIVOT", MAX_PIVOTED));
        }
        let scope = rows.scope(None);
        let on = self.row_value(on, &scope, "PIVOT")?;
        let bound =
            totals.iter().map(|total| self.expression(&total.expr, &scope)).collect::<Result<Vec<_>>>()?;
        if let Some(at) = bound.iter().position(|total| !contains(total, is_aggregate)) {
            return Err(Error::sql(format!("PIVOT takes aggregates, and {} is none", totals[at].expr)));
        }
        let mut columns = match keys {
            Some(ast::Expr::Tuple(keys)) => {
                keys.iter().map(|key| self.column(key, &scope)).collect::<Result<_>>()?
            }
            _ => unused_columns(&rows, bound.iter().chain([&on])),
        };
        let keys = Keys::of(columns.iter().map(|key| key.value.clone()).collect());
        for value in values {
            let (literal, name) = match &value.expr {
                // As in DuckDB, a bare word is text.
                ast::Expr::Identifier(word) => (lit(self.spellings.of(word)), self.spellings.of(word)),
                other => {
                    self.constant(other).map(|constant| (lit(constant.clone()), constant.to_string()))?
                }
            };
            let literal = match on.get_type(scope.schema)? {
                DataType::Float32 if name != "NULL" => cast(literal, DataType::Float32),
                _ => literal,
            };
            let is_its_row = if literal.as_literal().is_some_and(|it| it.is_null()) {
                on.clone().is_null()
            } else {
                on.clone().eq(literal)
            };
            let name = value.alias.as_ref().map_or(name, |alias| self.spellings.of(alias));
            for (total, written) in bound.iter().zip(totals) {
                let suffix = written
                    .alias
                    .as_ref()
                    .map(|alias| self.spellings.of(alias))
                    .or((totals.len() > 1).then(|| written.expr.to_string()));
                columns.push(self.computed_column(
                    suffix.map_or(name.clone(), |suffix| format!("{name}_{suffix}")),
                    only_where(total.clone(), &is_its_row)?,
                    &scope,
                ));
            }
        }
        if columns.is_empty() {
            return Err(Error::sql("the PIVOT would have no columns"));
        }
        let plan = aggregate(
            rows.plan.clone(),
            keys,
            &mut columns.iter_mut().map(|it| &mut it.value).collect::<Vec<_>>(),
            &rows.columns,
        )?;
        Relation::select(plan, columns, Vec::new())
    }

    fn unpivot(
        &self,
        rows: Relation,
        stacked: &[ExprWithAlias],
        new_names: [&Ident; 2],
        keeps_nulls: bool,
    ) -> Result<Relation> {
        let scope = rows.scope(None);
        let mut names = Vec::new();
        let mut values = Vec::new();
        for ExprWithAlias { expr, alias } in stacked {
            let given = self.column(expr, &scope)?;
            let only_column = || {
                rows.columns
                    .iter()
                    .find(|it| it.value.column_refs() == given.value.column_refs())
                    .map(|it| it.shown.clone())
            };
            names.push(lit(alias
                .as_ref()
                .map(|alias| self.spellings.of(alias))
                .or_else(only_column)
                .unwrap_or_else(|| expr.to_string())));
            values.push(self.row_value(expr, &scope, "UNPIVOT")?);
        }
        let mut columns = unused_columns(&rows, values.iter());
        for (name, elements) in new_names.into_iter().zip([names, values]) {
            let origin = elements.iter().map(|value| self.origin_of(value, &scope)).fold(None, either);
            let list = coerce_expression(self.builtin("make_array", elements)?, scope.schema)?;
            columns.push(Column {
                origin,
                ..Column::new(self.spellings.of(name), self.unnest(list, false, &scope)?)
            });
        }
        let mut plan = compute_unnests(
            rows.plan.clone(),
            &mut columns.iter_mut().map(|it| &mut it.value).collect::<Vec<_>>(),
        )?;
        if !keeps_nulls {
            plan = filter(plan, columns[columns.len() - 1].value.clone().is_not_null())?;
        }
        Relation::select(plan, columns, Vec::new())
    }
}

fn unused_columns<'a>(rows: &Relation, uses: impl Iterator<Item = &'a Expr>) -> Vec<Column> {
    let used: Vec<_> = uses.flat_map(Expr::column_refs).collect();
    let is_unused = |column: &&Column| {
        !column.needs_table && !column.value.column_refs().iter().any(|it| used.contains(it))
    };
    rows.columns.iter().filter(is_unused).cloned().collect()
}

/// Has each aggregate within `total` see only those rows.
fn only_where(mut total: Expr, condition: &Expr) -> Result<Expr> {
    replace(&mut total, &mut |part| {
        let Expr::AggregateFunction(call) = part else { return Ok(None) };
        let mut call = call.clone();
        call.params.filter = Some(Box::new(
            call.params.filter.take().into_iter().fold(condition.clone(), |all, own| all.and(*own)),
        ));
        Ok(Some(Expr::AggregateFunction(call)))
    })?;
    Ok(total)
}
