//! `ASOF JOIN`. Each row on the right holds until the next of its key, which makes it a join on a range.

use datafusion::common::{DFSchema, JoinType};
use datafusion::functions_window::lead_lag::{lag_udwf, lead_udwf};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, binary_expr};

use super::windows::{compute_windows, running};
use crate::bind::relation::{Relation, filter, join_plans, project};
use crate::bind::trees::{all_columns, column, has_subquery, with_names};
use crate::common::{Error, Result};
use crate::rules::coerce_expression;

/// The parts of `ON`. Each comparison has the left table's value first.
#[derive(Default)]
struct Conditions {
    equalities: Vec<BinaryExpr>,
    inequalities: Vec<BinaryExpr>,
    /// They choose the rows among which the nearest is found.
    of_right: Vec<Expr>,
    of_left: Vec<Expr>,
}

pub(super) fn asof_join(left: Relation, kind: JoinType, right: Relation, on: Expr) -> Result<Relation> {
    let schema = left.plan.schema().join(right.plan.schema())?;
    let Conditions { equalities, inequalities, of_right, of_left } =
        Conditions::of(on, &schema, right.plan.schema())?;
    let Ok([time]) = <[_; 1]>::try_from(inequalities) else {
        return Err(Error::sql("an ASOF JOIN needs exactly one of >=, >, <= and < between its tables"));
    };
    let (neighbour, before_neighbour) = match time.op {
        Operator::GtEq => (lead_udwf(), Operator::Lt),
        Operator::Gt => (lead_udwf(), Operator::LtEq),
        Operator::LtEq => (lag_udwf(), Operator::Gt),
        _ => (lag_udwf(), Operator::GtEq),
    };
    let known = time.right.clone().is_not_null();
    let candidates = filter(right.plan, of_right.into_iter().fold(known, Expr::and))?;
    let own = all_columns(candidates.schema());
    let keys = equalities.iter().map(|equality| Expr::clone(&equality.right)).collect();
    let mut until = running(neighbour, Expr::clone(&time.right), keys, Expr::clone(&time.right));
    let candidates = compute_windows(candidates, &mut [&mut until])?;
    let (until, name) = with_names(vec![until], &schema).swap_remove(0);
    let candidates = project(candidates, own.into_iter().chain([until.alias(&name)]).collect())?;

    let is_nearest =
        column(&name).is_null().or(binary_expr(Expr::clone(&time.left), before_neighbour, column(&name)));
    let compared = equalities.into_iter().chain([time]).map(Expr::BinaryExpr);
    let joined =
        join_plans(left.plan, kind, candidates, conjunction(compared.chain([is_nearest]).chain(of_left)))?;
    Ok(Relation {
        plan: project(joined, all_columns(&schema))?,
        columns: [left.columns, right.columns].concat(),
    })
}

impl Conditions {
    fn of(on: Expr, both: &DFSchema, right: &DFSchema) -> Result<Self> {
        use Operator as O;
        Error::refuse(&[
            ("a subquery in the condition of an ASOF JOIN", has_subquery(&on)),
            ("a random value in the condition of an ASOF JOIN", on.is_volatile()),
        ])?;
        // Whether a value uses the left table, and the right.
        let sides = |value: &Expr| {
            let columns = value.column_refs();
            [false, true].map(|is_right| columns.iter().any(|it| right.has_column(it) == is_right))
        };
        let mut all = Self::default();
        // Rows are sorted by the values that are compared, which may have been cast.
        for part in split_conjunction_owned(coerce_expression(on, both)?) {
            let comparison = match (sides(&part), part) {
                ([_, false], part) => {
                    all.of_left.push(part);
                    continue;
                }
                ([false, _], part) => {
                    all.of_right.push(part);
                    continue;
                }
                (_, Expr::BinaryExpr(it)) => match (sides(&it.left), sides(&it.right)) {
                    ([true, false], [false, true]) => Some(it),
                    ([false, true], [true, false]) => {
                        it.op.swap().map(|op| BinaryExpr::new(it.right, op, it.left))
                    }
                    _ => None,
                },
                _ => None,
            };
            match comparison.map(|it| (it.op, it)) {
                Some((O::Eq | O::IsNotDistinctFrom, it)) => all.equalities.push(it),
                Some((O::GtEq | O::Gt | O::LtEq | O::Lt, it)) => all.inequalities.push(it),
                _ => {
                    return Err(Error::sql(
                        "between its tables, an ASOF JOIN takes only equalities and one of >=, >, <= and <, each with one table on either side",
                    ));
                }
            }
        }
        Ok(all)
    }
}
