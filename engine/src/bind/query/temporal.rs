//! `TEMPORAL JOIN`: a join on overlapping periods, whose own period is their intersection.

use datafusion::common::{self as plan, DFSchema, JoinType};
use datafusion::functions_window::lead_lag::{lag_udwf, lead_udwf};
use datafusion::logical_expr::{Expr, LogicalPlan, lit, when};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::from::Place;
use super::unnest::compute_unnests;
use super::windows::{compute_windows, running};
use crate::bind::binder::Binder;
use crate::bind::period::Period;
use crate::bind::relation::{Relation, extend, join_plans, project};
use crate::bind::scope::{Column, Scope, unique_qualifier};
use crate::bind::trees::{all_columns, column, with_names};
use crate::common::Result;
use crate::functions::{greatest_so_far, row_identity, stretches};
use crate::rules::coerce_expression;

impl Binder<'_> {
    pub(super) fn temporal_join(
        &self,
        left: Relation,
        kind: JoinType,
        right: Relation,
        on: Expr,
        place: Place,
    ) -> Result<Relation> {
        let ours = Period::of(&left, "the left side of TEMPORAL JOIN")?;
        let theirs = Period::of(&right, "the right side of TEMPORAL JOIN")?;
        let schema = left.plan.schema().join(right.plan.schema())?;
        let mut conditions = Vec::new();
        for (starting, ending) in [(&ours, &theirs), (&theirs, &ours), (&ours, &ours), (&theirs, &theirs)] {
            conditions.push(self.binary(
                starting.from.clone(),
                &BinaryOperator::Lt,
                ending.to.clone(),
                &schema,
            )?);
        }
        let on = conditions.into_iter().chain([on]).reduce(Expr::and);
        let both = self.intersection(&ours, &theirs, &schema)?;
        let (plan, kept, Period { from, to, is_current }) = match kind {
            JoinType::Inner => (join_plans(left.plan, kind, right.plan, on)?, all_columns(&schema), both),
            _ => with_gaps([left.plan, right.plan], on, &ours, &theirs, both)?,
        };

        // They are computed here, so that a chain of joins does not repeat them.
        let qualifier = unique_qualifier("PERIOD", Some(&Scope::new(&[], &schema, place.around())));
        let shared: Vec<_> = [from, to].into_iter().chain(is_current).zip(Period::NAMES).collect();
        let named =
            shared.iter().map(|(value, name)| value.clone().alias_qualified(Some(qualifier.clone()), *name));
        let plan = project(plan, kept.into_iter().chain(named).collect())?;
        let mut columns = [left.columns, right.columns].concat();
        for (_, name) in shared {
            let is_own = |it: &Column| it.name == name && !it.needs_table;
            let first = columns.iter().position(is_own).unwrap_or(columns.len());
            columns.iter_mut().for_each(|it| it.needs_table |= it.name == name);
            columns.insert(
                first,
                Column::new(name.into(), Expr::Column(plan::Column::new(Some(qualifier.clone()), name))),
            );
        }
        Ok(Relation { plan, columns })
    }

    fn intersection(&self, ours: &Period, theirs: &Period, schema: &DFSchema) -> Result<Period> {
        let pick = |name, values: [&Expr; 2]| -> Result<Expr> {
            Ok(coerce_expression(self.builtin(name, values.map(Expr::clone).into())?, schema)?)
        };
        let to = pick("least", [&ours.to, &theirs.to])?;
        let is_current = match (&ours.is_current, &theirs.is_current) {
            (Some(one), Some(other)) => Some(one.clone().and(other.clone())),
            (Some(flag), None) => Some(flag.clone().and(ours.to.clone().lt_eq(theirs.to.clone()))),
            (None, Some(flag)) => Some(flag.clone().and(theirs.to.clone().lt_eq(ours.to.clone()))),
            (None, None) => None,
        };
        Ok(Period { from: pick("greatest", [&ours.from, &theirs.from])?, to, is_current })
    }
}

/// A left join in which each pair brings the gap after it, and a row's first pair also the gap before it.
/// Gives the plan, the values of the sides' columns, and each row's period.
fn with_gaps(
    [left, right]: [LogicalPlan; 2],
    on: Option<Expr>,
    ours: &Period,
    theirs: &Period,
    pair: Period,
) -> Result<(LogicalPlan, Vec<Expr>, Period)> {
    let schema = left.schema().join(right.schema())?;
    let left_columns = all_columns(left.schema());
    let right_columns = right.schema().columns();
    let (identity, row) = with_names(vec![row_identity()], &schema).swap_remove(0);
    let joined = join_plans(extend(left, [identity.alias(&row)].into_iter())?, JoinType::Left, right, on)?;

    let over_pairs =
        |function, value: &Expr| running(function, value.clone(), vec![column(&row)], theirs.from.clone());
    let mut previous = over_pairs(lag_udwf(), &theirs.from);
    let mut next = over_pairs(lead_udwf(), &theirs.from);
    let mut covered = over_pairs(greatest_so_far(), &theirs.to);
    let joined = compute_windows(joined, &mut [&mut previous, &mut next, &mut covered])?;
    let gap_end = when(next.clone().is_null(), ours.to.clone()).otherwise(next.clone())?;
    let has_gap_before = previous.is_null().and(ours.from.clone().lt(theirs.from.clone()));
    let mut stretch = stretches(has_gap_before, covered.clone().lt(gap_end.clone()));
    let plan = compute_unnests(joined, &mut [&mut stretch])?;

    let is_pair = stretch.clone().eq(lit(0_i8)).and(theirs.from.clone().is_not_null());
    let is_before = stretch.clone().lt(lit(0_i8));
    let is_after = stretch.gt(lit(0_i8));
    let from =
        when(is_pair.clone(), pair.from).when(is_after.clone(), covered).otherwise(ours.from.clone())?;
    let to =
        when(is_pair.clone(), pair.to).when(is_before.clone(), theirs.from.clone()).otherwise(gap_end)?;
    let is_last = (!is_before).and(next.is_null());
    let in_gap = ours.is_current.clone().map_or(lit(false), |flag| flag.and(is_last));
    let is_current = pair.is_current.map(|flag| when(is_pair.clone(), flag).otherwise(in_gap)).transpose()?;
    let mut kept = left_columns;
    for own in right_columns {
        let value = when(is_pair.clone(), Expr::Column(own.clone())).end()?;
        kept.push(value.alias_qualified(own.relation, own.name));
    }
    Ok((plan, kept, Period { from, to, is_current }))
}
