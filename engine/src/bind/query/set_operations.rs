//! `UNION`, `INTERSECT` and `EXCEPT`. The result's columns have the names of the left side's.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinType, NullEquality, ScalarValue, TableReference};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast::{SetOperator, SetQuantifier};

use crate::bind::binder::Binder;
use crate::bind::origins::either;
use crate::bind::relation::{Relation, settle};
use crate::bind::scope::Column;
use crate::common::{ColumnType, Error, Result};
use crate::formats::{LateResult, Target, convert_late};

pub(super) fn distinct(plan: LogicalPlan) -> Result<LogicalPlan> {
    settle(LogicalPlanBuilder::from(plan).distinct()?.build()?)
}

pub(super) fn check_widths(left: &Relation, op: SetOperator, right: &Relation) -> Result<()> {
    match (left.columns.len(), right.columns.len()) {
        (left, right) if left == right => Ok(()),
        (left, right) => Err(Error::sql(format!("the two sides of {op} have {left} and {right} columns"))),
    }
}

impl Binder<'_> {
    pub(super) fn set_operation(
        &self,
        left: Relation,
        op: SetOperator,
        quantifier: SetQuantifier,
        right: Relation,
    ) -> Result<Relation> {
        use SetQuantifier::{All, AllByName, ByName, DistinctByName};
        let keeps_copies = matches!(quantifier, All | AllByName);
        let by_name = matches!(quantifier, ByName | AllByName | DistinctByName);
        if !by_name {
            check_widths(&left, op, &right)?;
        }
        let kind = match op {
            SetOperator::Union => {
                let all = if by_name { self.union_by_name(left, right)? } else { self.union(left, right)? };
                return Ok(if keeps_copies { all } else { Relation::new(distinct(all.plan)?, all.columns) });
            }
            SetOperator::Intersect if !by_name => JoinType::LeftSemi,
            SetOperator::Except if !by_name => JoinType::LeftAnti,
            _ => return Err(Error::unsupported(format!("{op} {quantifier}").trim_end())),
        };
        let left = left.qualified(TableReference::bare("LEFT"))?;
        let right = right.qualified(TableReference::bare("RIGHT"))?;
        let keys = (left.plan.schema().columns(), right.plan.schema().columns());
        let kept = LogicalPlanBuilder::from(if keeps_copies { left.plan } else { distinct(left.plan)? });
        let joined = kept.join_detailed(right.plan, kind, keys, None, NullEquality::NullEqualsNull)?;
        Ok(Relation::new(settle(joined.build()?)?, left.columns))
    }

    fn union(&self, left: Relation, right: Relation) -> Result<Relation> {
        let [left, right] = self.align([left, right])?;
        let plan = LogicalPlanBuilder::from(left.plan).union(right.plan)?.build()?;
        Ok(Relation::new(settle(plan)?, left.columns))
    }

    /// DataFusion's would cast the right side to the types of the left.
    fn union_by_name(&self, left: Relation, right: Relation) -> Result<Relation> {
        let [left, right] = [left, right].map(|side| side.known_as(Some("")));
        let find =
            |side: &Relation, name: &str| side.columns.iter().find(|column| column.name == name).cloned();
        let only_right = right.columns.iter().filter(|column| find(&left, &column.name).is_none());
        let all: Vec<_> = left.columns.iter().chain(only_right).cloned().collect();
        let filled = |side: Relation| {
            let own = |column: &Column| {
                find(&side, &column.name)
                    .unwrap_or_else(|| Column::new(column.shown.clone(), lit(ScalarValue::Null)))
            };
            let columns = all.iter().map(own).collect();
            Relation::select(side.plan, columns, Vec::new())
        };
        self.union(filled(left)?, filled(right)?)
    }

    /// Whether the union's cast would take a file's value otherwise than its reader. A mere query may mix text with dates.
    fn would_misread(&self, own: &DataType, other: &DataType) -> bool {
        let is_typed_by_reader = other.is_temporal() || *other == DataType::Boolean;
        is_typed_by_reader && (own.is_numeric() || own.is_string() && !self.findings.come_first)
    }

    /// A file's `20240301` beside a date is that date. The left side's columns get the origins of both.
    fn align(&self, mut sides: [Relation; 2]) -> Result<[Relation; 2]> {
        let mut is_changed = [false; 2];
        for position in 0..sides[0].columns.len() {
            let kinds = [0, 1].map(|side| sides[side].plan.schema().field(position).data_type().clone());
            for (side, other) in [(0, 1), (1, 0)] {
                let column = &mut sides[side].columns[position];
                if let Some(origin) =
                    column.origin.as_ref().filter(|_| self.would_misread(&kinds[side], &kinds[other]))
                {
                    let target = Target::new(&column.name, ColumnType::from_arrow(&kinds[other])?);
                    column.value = convert_late(
                        column.value.clone(),
                        &origin.name,
                        kinds[side].is_string(),
                        &target,
                        self.findings,
                        LateResult::ValuesOrFailure,
                    );
                    is_changed[side] = true;
                }
            }
            let [one, other] = [0, 1].map(|side| sides[side].columns[position].origin.clone());
            sides[0].columns[position].origin = either(one, other);
        }
        let computed = |rows: Relation, is_changed| {
            if is_changed { Relation::select(rows.plan, rows.columns, Vec::new()) } else { Ok(rows) }
        };
        let [left, right] = sides;
        Ok([computed(left, is_changed[0])?, computed(right, is_changed[1])?])
    }
}
