//! Joins.

use std::sync::Arc;

use datafusion::common::{JoinConstraint as PlanConstraint, JoinType, NullEquality};
use datafusion::logical_expr::{self, Expr, LogicalPlan, lit};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Ident, Join, JoinConstraint, JoinOperator, TableWithJoins,
};

use super::from::Place;
use crate::bind::binder::Binder;
use crate::bind::relation::{Relation, settle};
use crate::bind::scope::{Column, Scope};
use crate::common::{Error, Result};
use crate::rules::is_lateral;
use crate::syntax::{quoted, simple_name};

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
        let (kind, constraint) = match &join.join_operator {
            JoinOperator::Join(on) | JoinOperator::CrossJoin(on) => (JoinType::Inner, on),
            JoinOperator::Left(on) => (JoinType::Left, on),
            JoinOperator::Right(on) => (JoinType::Right, on),
            JoinOperator::FullOuter(on) => (JoinType::Full, on),
            JoinOperator::LeftSemi(on) => (JoinType::LeftSemi, on),
            JoinOperator::LeftAnti(on) => (JoinType::LeftAnti, on),
            JoinOperator::RightSemi(on) => (JoinType::RightSemi, on),
            JoinOperator::RightAnti(on) => (JoinType::RightAnti, on),
            _ => return Err(Error::unsupported(join)),
        };
        let mut right =
            self.table(&join.relation, Place { left: Some(&left.scope(place.around())), ..place })?;
        let keeps_right =
            matches!(kind, JoinType::Right | JoinType::Full | JoinType::RightSemi | JoinType::RightAnti);
        Error::refuse(&[("LATERAL after RIGHT JOIN or FULL JOIN", keeps_right && is_lateral(&right.plan))])?;

        let schema = left.plan.schema().join(right.plan.schema())?;
        let condition = match constraint {
            JoinConstraint::None => None,
            JoinConstraint::On(condition) => {
                let both = [&left.columns[..], &right.columns].concat();
                Some(self.row_value(condition, &Scope::new(&both, &schema, place.outer), "ON")?)
            }
            JoinConstraint::Using(_) | JoinConstraint::Natural => {
                let mut equalities = Vec::new();
                for key in shared_names(constraint, &left, &right)? {
                    let both = [&left.columns[..], &right.columns].concat();
                    let [one, other] = self.comparable(
                        self.share(&key, kind, &mut left, &mut right)?,
                        &Scope::new(&both, &schema, None),
                    )?;
                    equalities.push(self.binary(one, &BinaryOperator::Eq, other, &schema)?);
                }
                Some(equalities.into_iter().reduce(Expr::and).unwrap_or(lit(true)))
            }
        };
        let columns = match kind {
            JoinType::LeftSemi | JoinType::LeftAnti => left.columns,
            JoinType::RightSemi | JoinType::RightAnti => right.columns,
            _ => left.columns.into_iter().chain(right.columns).collect(),
        };
        Ok(Relation { plan: join_plans(left.plan, kind, right.plan, condition)?, columns })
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
            JoinType::Full => self.builtin("coalesce", values.to_vec())?,
            _ => return Ok(values),
        };
        let shared = Column { table: None, value, ..left.columns[on_left].clone() };
        left.columns[on_left].needs_table = true;
        right.columns[on_right].needs_table = true;
        left.columns.insert(on_left, shared);
        Ok(values)
    }
}

pub(in crate::bind) fn join_plans(
    left: LogicalPlan,
    kind: JoinType,
    right: LogicalPlan,
    condition: Option<Expr>,
) -> Result<LogicalPlan> {
    let left = Arc::new(left);
    let right = Arc::new(right);
    let nulls = NullEquality::NullEqualsNothing;
    let join = logical_expr::Join::try_new(
        left,
        right,
        Vec::new(),
        condition,
        kind,
        PlanConstraint::On,
        nulls,
        false,
    )?;
    settle(LogicalPlan::Join(join))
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
