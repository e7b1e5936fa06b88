//! The value of each kind of subquery, in terms of aggregates over its rows.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, not_impl_err};
use datafusion::functions_aggregate::expr_fn::{count, first_value, max, min};
use datafusion::logical_expr::expr::{InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr, lit};

use super::outer::Outer;
use super::select_list::{is_total, lift_select_list, only_column, refers_to};
use super::{build, references, single_row};

impl Outer<'_> {
    pub fn value_of(&mut self, subquery: Expr) -> Result<Expr> {
        let negate_if = |negated: bool, value: Expr| if negated { !value } else { value };
        match subquery {
            Expr::ScalarSubquery(scalar) => self.scalar(&scalar.subquery),
            Expr::Exists(exists) => {
                let rows = self.totals(&exists.subquery.subquery, vec![count_rows()])?.swap_remove(0);
                Ok(negate_if(exists.negated, rows.gt(lit(0_i64))))
            }
            Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
                Ok(negate_if(negated, self.any(*expr, Operator::Eq, &subquery.subquery)?))
            }
            Expr::SetComparison(SetComparison { expr, subquery, op, quantifier }) => {
                match (quantifier, op.negate()) {
                    (SetQuantifier::Any, _) => self.any(*expr, op, &subquery.subquery),
                    (SetQuantifier::All, Some(opposite)) => {
                        Ok(!self.any(*expr, opposite, &subquery.subquery)?)
                    }
                    (SetQuantifier::All, None) => not_impl_err!("{op} ALL over a subquery"),
                }
            }
            other => Ok(other),
        }
    }

    fn scalar(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        let (mut rows, mut selected) = lift_select_list(subquery.clone(), only_column(subquery)?)?;
        while let LogicalPlan::Filter(having) = &rows
            && is_total(&having.input)
            && !references::has_subquery(&having.predicate)
        {
            selected = build::case(vec![(having.predicate.clone(), selected)], None);
            (rows, selected) = lift_select_list(having.input.as_ref().clone(), selected)?;
        }
        if let LogicalPlan::Aggregate(aggregate) = &rows
            && is_total(&rows)
        {
            let results = self.join_aggregate(aggregate.clone(), None)?;
            return self.over_outer(build::inline(selected, rows.schema(), &results)?);
        }
        // The greatest value of a single row is that row's value.
        let used = selected.column_refs();
        let mut values = build::columns(rows.schema());
        let mut needed: Vec<_> = values
            .iter_mut()
            .zip(rows.schema().fields())
            .filter(|(value, _)| {
                value.try_as_col().is_some_and(|column| used.iter().any(|used| refers_to(used, column)))
            })
            .collect();
        let calls = needed.iter().map(|(value, field)| extreme((*value).clone(), field.data_type(), true));
        let mut results = self.totals(&rows, [count_rows()].into_iter().chain(calls).collect())?;
        let row_count = results.remove(0);
        needed.iter_mut().zip(results).for_each(|((value, _), result)| **value = result);
        let value = self.over_outer(build::inline(selected.clone(), rows.schema(), &values)?)?;
        let guarded = build::case(vec![(single_row::is_single(row_count), value)], None);
        Ok(single_row::keep_lazy(guarded, self.plan.schema()))
    }

    /// `left op ANY (subquery)`: true if some row makes it so, and otherwise NULL if some row leaves it unknown.
    fn any(&mut self, left: Expr, op: Operator, subquery: &LogicalPlan) -> Result<Expr> {
        let value = only_column(subquery)?;
        let data_type = value.get_type(subquery.schema())?;
        let deciding_ends: &[bool] = match op {
            Operator::Eq => &[],
            Operator::Lt | Operator::LtEq => &[true],
            Operator::Gt | Operator::GtEq => &[false],
            Operator::NotEq => &[true, false],
            _ => return not_impl_err!("{op} with ANY or ALL over a subquery"),
        };
        let mut calls = vec![count_rows(), count(value.clone())];
        calls.extend(deciding_ends.iter().map(|&greatest| extreme(value.clone(), &data_type, greatest)));
        let mut totals = self.totals(subquery, calls)?;
        let rows = totals.remove(0);
        let values = totals.remove(0);
        let found = match totals.into_iter().map(|end| binary_expr(left.clone(), op, end)).reduce(Expr::or) {
            Some(found) => found.is_true(),
            None => {
                let distinct = Aggregate::try_new(Arc::new(subquery.clone()), vec![value], Vec::new())?;
                self.join_aggregate(distinct, Some(left.clone()))?.swap_remove(0).is_not_null()
            }
        };
        let unknown = rows.clone().gt(lit(0_i64)).and(left.is_null().or(values.lt(rows)));
        Ok(found.or(unknown.and(lit(ScalarValue::Boolean(None)))))
    }
}

fn count_rows() -> Expr {
    count(lit(1_i64))
}

/// The greatest or least value that is not NULL. `min` and `max` are faster, but lose NaN and some types.
fn extreme(value: Expr, data_type: &DataType, greatest: bool) -> Expr {
    if !(data_type.is_integer() || data_type.is_decimal() || data_type.is_string() || data_type.is_temporal())
    {
        first_value(value.clone(), vec![value.sort(!greatest, false)])
    } else if greatest {
        max(value)
    } else {
        min(value)
    }
}
