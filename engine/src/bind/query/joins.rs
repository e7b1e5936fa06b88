//! Joins.

use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr, ident, lit};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Ident, Join, JoinConstraint, JoinOperator, TableWithJoins,
};

use super::asof::asof_join;
use super::from::Place;
use crate::bind::binder::Binder;
use crate::bind::relation::{Relation, join_plans, with_column};
use crate::bind::scope::{Column, Scope};
use crate::common::{Error, Result};
use crate::rules::is_lateral;
use crate::syntax::{TimedJoin, as_valid_at, quoted, simple_name};

const MOST_ALTERNATIVES: usize = 5;

impl Binder<'_> {
    pub(super) fn joined_tables(&self, item: &TableWithJoins, place: Place) -> Result<Relation> {
        item.joins
            .iter()
            .try_fold(self.table(&item.relation, place)?, |left, join| self.join(left, join, place))
    }

    pub(in crate::bind) fn cross_join(&self, mut left: Relation, right: Relation) -> Result<Relation> {
        left.columns.extend(right.columns);
        Ok(Relation {
            plan: join_plans(left.plan, JoinType::Inner, right.plan, None)?,
            columns: left.columns,
        })
    }

    fn join(&self, mut left: Relation, join: &Join, place: Place) -> Result<Relation> {
        let timed = TimedJoin::of(&join.join_operator);
        let (kind, constraint) = match &join.join_operator {
            JoinOperator::Join(on) | JoinOperator::CrossJoin(on) => (JoinType::Inner, on),
            JoinOperator::Left(on) => (JoinType::Left, on),
            JoinOperator::Right(on) => (JoinType::Right, on),
            JoinOperator::FullOuter(on) => (JoinType::Full, on),
            JoinOperator::LeftSemi(on) => (JoinType::LeftSemi, on),
            JoinOperator::LeftAnti(on) => (JoinType::LeftAnti, on),
            JoinOperator::RightSemi(on) => (JoinType::RightSemi, on),
            JoinOperator::RightAnti(on) => (JoinType::RightAnti, on),
            _ => match timed.ok_or_else(|| Error::unsupported(join))? {
                (TimedJoin::AsOf | TimedJoin::Temporal, on) => (JoinType::Inner, on),
                (TimedJoin::AsOfLeft | TimedJoin::LeftTemporal, on) => (JoinType::Left, on),
            },
        };
        let is_asof = matches!(timed, Some((TimedJoin::AsOf | TimedJoin::AsOfLeft, _)));
        let keeps_right =
            matches!(kind, JoinType::Right | JoinType::Full | JoinType::RightSemi | JoinType::RightAnti);
        let history =
            if keeps_right || is_asof { None } else { self.history_beside(&left, &join.relation, place)? };
        let (mut right, in_force) = match history {
            Some((right, in_force)) => (right, Some(in_force)),
            None => (
                self.table(&join.relation, Place { left: Some(&left.scope(place.around())), ..place })?,
                None,
            ),
        };
        let is_lateral = is_lateral(&right.plan);
        Error::refuse(&[
            (
                "LATERAL after RIGHT JOIN or FULL JOIN",
                keeps_right && is_lateral && as_valid_at(&join.relation).is_none(),
            ),
            ("a moment from the left after RIGHT JOIN or FULL JOIN", keeps_right && is_lateral),
            ("a table that refers to those on its left after ASOF JOIN", is_asof && is_lateral),
        ])?;

        let schema = left.plan.schema().join(right.plan.schema())?;
        let condition = match constraint {
            JoinConstraint::None => None,
            JoinConstraint::On(condition) => {
                let both = [&left.columns[..], &right.columns].concat();
                Some(self.row_value(condition, &Scope::new(&both, &schema, place.outer), "ON")?)
            }
            JoinConstraint::Using(_) | JoinConstraint::Natural => {
                let mut equalities = Vec::new();
                let keys = shared_names(constraint, &left, &right)?;
                for (position, key) in keys.iter().enumerate() {
                    let both = [&left.columns[..], &right.columns].concat();
                    let [one, other] = self.comparable(
                        self.share(key, kind, &mut left, &mut right)?,
                        &Scope::new(&both, &schema, None),
                    )?;
                    let is_time = is_asof && position + 1 == keys.len();
                    let op = if is_time { BinaryOperator::GtEq } else { BinaryOperator::Eq };
                    equalities.push(self.binary(one, &op, other, &schema)?);
                }
                Some(equalities.into_iter().reduce(Expr::and).unwrap_or(lit(true)))
            }
        };
        let condition = in_force.into_iter().chain(condition).reduce(Expr::and);
        match (timed, &condition) {
            (Some(_), Some(on)) if is_asof => return asof_join(left, kind, right, on.clone()),
            (Some(_), Some(on)) => return self.temporal_join(left, kind, right, on.clone(), place),
            _ => {}
        }
        let columns = match kind {
            JoinType::LeftSemi | JoinType::LeftAnti => left.columns,
            JoinType::RightSemi | JoinType::RightAnti => right.columns,
            _ => left.columns.into_iter().chain(right.columns).collect(),
        };
        let joined = Relation { plan: join_plans(left.plan, kind, right.plan, condition)?, columns };
        if kind == JoinType::Full { with_short_keys(joined) } else { Ok(joined) }
    }

    /// Makes one column of the two that have this name, and gives their values. It stands in the left one's place, and
    /// holds the key of whichever side has a row.
    fn share(
        &self,
        key: &Ident,
        kind: JoinType,
        left: &mut Relation,
        right: &mut Relation,
    ) -> Result<[Expr; 2]> {
        let on_left = position_in(left, key)?;
        let on_right = position_in(right, key)?;
        let values = [left.columns[on_left].value.clone(), right.columns[on_right].value.clone()];
        let value = match kind {
            JoinType::Inner | JoinType::Left => values[0].clone(),
            JoinType::Right => values[1].clone(),
            JoinType::Full => self.builtin("coalesce", values.iter().flat_map(alternatives).collect())?,
            _ => return Ok(values),
        };
        let shared = Column { table: None, value, ..left.columns[on_left].clone() };
        left.columns[on_left].needs_table = true;
        right.columns[on_right].needs_table = true;
        left.columns.insert(on_left, shared);
        Ok(values)
    }
}

/// Computes the shared keys of a long chain, or each further join would keep and try those of all tables before it.
fn with_short_keys(Relation { mut plan, mut columns }: Relation) -> Result<Relation> {
    for column in &mut columns {
        if let [.., Expr::Column(last)] =
            alternatives(&column.value).get(MOST_ALTERNATIVES..).unwrap_or_default()
        {
            let name = format!("USING {}", last.flat_name());
            plan = with_column(plan, std::mem::replace(&mut column.value, ident(&name)), &name)?;
        }
    }
    Ok(Relation { plan, columns })
}

/// One `coalesce` within another would double the work with each join of a chain.
fn alternatives(key: &Expr) -> Vec<Expr> {
    match key {
        Expr::ScalarFunction(call) if call.name() == "coalesce" => call.args.clone(),
        _ => vec![key.clone()],
    }
}

fn shared_names(constraint: &JoinConstraint, left: &Relation, right: &Relation) -> Result<Vec<Ident>> {
    if let JoinConstraint::Using(names) = constraint {
        let twice = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name));
        return match twice {
            Some((_, name)) => Err(Error::sql(format!("USING names {name} twice"))),
            None => names.iter().map(|name| simple_name(name).cloned()).collect(),
        };
    }
    let is_shared =
        |column: &&Column| right.columns.iter().any(|it| it.name == column.name && !it.needs_table);
    Ok(left
        .columns
        .iter()
        .filter(|column| !column.needs_table)
        .filter(is_shared)
        .map(|it| quoted(&it.name))
        .collect())
}

fn position_in(side: &Relation, key: &Ident) -> Result<usize> {
    let scope = side.scope(None);
    let several =
        |_| Error::sql(format!("one side of the join has several columns named {}", key.value)).at(key.span);
    let found = scope.column(None, key).map_err(several)?;
    let position = found.and_then(|found| side.columns.iter().position(|column| std::ptr::eq(column, found)));
    position.ok_or_else(|| scope.not_found(std::slice::from_ref(key)).at(key.span))
}
