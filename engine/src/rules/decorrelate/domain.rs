//! A subquery's parameters, and the relation of the values that they take.

use std::cell::Cell;
use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::alias::AliasGenerator;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, JoinType, Result, not_impl_err, plan_err};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, cast};

use super::build;
use super::references::{self, References, Replacements};

/// Says which value of a parameter a row belongs to.
#[derive(Clone)]
pub(super) struct Key {
    pub value: Expr,
    pub data_type: DataType,
    pub nullable: bool,
}

/// Keys, under the names by which the subquery refers to their parameters.
pub(super) type Keys = BTreeMap<Column, Key>;

/// The conditions under which two rows agree on the parameters that both have.
pub(super) fn matching(left: &Keys, right: &Keys) -> Result<Vec<Expr>> {
    let mut conditions = Vec::new();
    for (left, right) in left.iter().filter_map(|(parameter, key)| Some((key, right.get(parameter)?))) {
        if left.nullable && right.nullable {
            conditions.extend(build::not_distinct(left.value.clone(), right.value.clone(), &left.data_type)?);
        } else {
            conditions.push(left.value.clone().eq(right.value.clone()));
        }
    }
    Ok(conditions)
}

/// A subquery's results for many parameter values at once.
///
/// For each row of the domain, the rows with matching keys are the result. Rows for other values may be present.
pub(super) struct Keyed {
    pub plan: LogicalPlan,
    pub keys: Keys,
}

impl Keyed {
    pub fn key_values(&self) -> impl Iterator<Item = Expr> {
        self.keys.values().map(|key| key.value.clone())
    }

    /// Keeps `exprs`, followed by the keys as columns with new names.
    pub fn project(mut self, mut exprs: Vec<Expr>, names: &AliasGenerator) -> Result<Self> {
        for key in self.keys.values_mut() {
            let name = Column::new_unqualified(names.next("__key"));
            exprs.push(build::named(std::mem::replace(&mut key.value, Expr::Column(name.clone())), &name));
        }
        Ok(Self { plan: build::project(self.plan, exprs)?, keys: self.keys })
    }

    /// Makes subqueries that are nested in this plan refer to its keys, which must be columns.
    pub fn key_references(&self) -> Replacements {
        let refer =
            |key: &Key| Some(references::reference(key.value.try_as_col()?.clone(), key.data_type.clone()));
        self.keys.iter().filter_map(|(parameter, key)| Some((parameter.clone(), refer(key)?))).collect()
    }
}

pub(super) struct Domain<'a> {
    pub names: &'a AliasGenerator,
    /// The parameters, as expressions over `outer`.
    pub parameters: Keys,
    /// The subquery could fail, so it is run only for values that the outer rows hold.
    pub exact: bool,
    outer: &'a LogicalPlan,
    /// Picks the outer rows that use the subquery.
    guard: Option<Expr>,
    reread: &'a Cell<bool>,
}

impl<'a> Domain<'a> {
    /// Also returns the subquery to flatten. Sets `reread` if that comes to hold a copy of `outer`.
    pub fn new(
        subquery: LogicalPlan,
        outer: &'a LogicalPlan,
        guard: Option<Expr>,
        reread: &'a Cell<bool>,
        names: &'a AliasGenerator,
    ) -> Result<(Self, LogicalPlan)> {
        let mut values = outer_values(references::of_plan(&subquery)?, outer.schema())?;
        let exact = can_fail(&subquery, guard.is_some())?;
        let subquery = if exact {
            subquery
        } else {
            name_compared_values(subquery, &mut values, outer.schema(), names)?
        };
        let mut used = references::of_plan(&subquery)?;
        let mut parameters = Keys::new();
        for (parameter, value) in values {
            if let Some(data_type) = used.remove(&parameter) {
                parameters
                    .insert(parameter, Key { nullable: value.nullable(outer.schema())?, value, data_type });
            }
        }
        Ok((Self { names, parameters, exact, outer, guard, reread }, subquery))
    }

    /// The distinct values of the chosen parameters.
    pub fn values(&self, chosen: impl Fn(&Column) -> bool) -> Result<Keyed> {
        self.reread.set(true);
        let mut keys = self.parameters.clone();
        keys.retain(|parameter, _| self.exact || chosen(parameter));
        let plan = build::filter(self.outer.clone(), self.guard.iter().cloned().collect())?;
        let all = Keyed { plan, keys }.project(Vec::new(), self.names)?;
        let groups = all.key_values().collect();
        Ok(Keyed { plan: build::aggregate(all.plan, groups, Vec::new())?, keys: all.keys })
    }

    /// Gives `rows` a key for each of `needed`.
    pub fn require(&self, mut rows: Keyed, needed: &References) -> Result<Keyed> {
        if needed.keys().all(|parameter| rows.keys.contains_key(parameter)) {
            return Ok(rows);
        }
        // Joining on the keys that are there already keeps to the combinations that occur.
        let mut domain =
            self.values(|parameter| needed.contains_key(parameter) || rows.keys.contains_key(parameter))?;
        let conditions = matching(&rows.keys, &domain.keys)?;
        domain.keys.append(&mut rows.keys);
        let plan = build::join(rows.plan, JoinType::Inner, domain.plan, conditions)?;
        Ok(Keyed { plan, keys: domain.keys })
    }
}

/// What each reference means in a row of `outer`.
pub(super) fn outer_values(references: References, outer: &DFSchema) -> Result<Replacements> {
    let value = |(column, planned): (Column, DataType)| {
        let Ok((_, field)) = outer.qualified_field_from_column(&column) else {
            return plan_err!("a subquery uses {column}, which must appear in the outer query's GROUP BY");
        };
        let actual = field.data_type();
        let value = Expr::Column(column.clone());
        // Type coercion can widen an outer column, and does not tell the subquery.
        if *actual == planned {
            Ok((column, value))
        } else if actual.is_string() && planned.is_string() || actual.is_integer() && planned.is_integer() {
            Ok((column, cast(value, planned)))
        } else {
            not_impl_err!(
                "a subquery that uses {column}, which mixes {planned} and {actual}; CAST it to one type"
            )
        }
    };
    references.into_iter().map(value).collect()
}

/// Makes a parameter of `outer.day - 1` in `inner.day = outer.day - 1`, so that `inner.day` can be its key.
fn name_compared_values(
    subquery: LogicalPlan,
    values: &mut Replacements,
    outer: &DFSchema,
    names: &AliasGenerator,
) -> Result<LogicalPlan> {
    let mut name_operand = |operand: Expr| {
        let is_computed_from_outer = operand.contains_outer()
            && !matches!(operand, Expr::OuterReferenceColumn(..))
            && !(operand.any_column_refs() || operand.is_volatile() || references::has_subquery(&operand));
        if !is_computed_from_outer {
            return Ok(Transformed::no(operand));
        }
        let value = references::replace_in_expr(operand, &[], values, &Replacements::new())?;
        let name = Column::new_unqualified(names.next("__parameter"));
        let data_type = value.get_type(outer)?;
        values.insert(name.clone(), value);
        Ok(Transformed::yes(references::reference(name, data_type)))
    };
    let mut name_in_conjuncts = |part: Expr| {
        let mut named = match &part {
            Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => return Ok(Transformed::no(part)),
            Expr::BinaryExpr(BinaryExpr { op: Operator::Eq, .. }) if part.any_column_refs() => {
                part.map_children(&mut name_operand)?
            }
            _ => Transformed::no(part),
        };
        named.tnr = TreeNodeRecursion::Jump;
        Ok(named)
    };
    subquery
        .transform_down(|plan| match plan {
            // The references of a lateral query may mean the left side of its join.
            LogicalPlan::Subquery(_) => Ok(Transformed::new(plan, false, TreeNodeRecursion::Jump)),
            LogicalPlan::Filter(_) | LogicalPlan::Join(_) => {
                build::map_expressions(plan, |expr| expr.transform_down(&mut name_in_conjuncts).data())
                    .map(Transformed::yes)
            }
            _ => Ok(Transformed::no(plan)),
        })
        .data()
}

/// Looks for what fails on ordinary data: parsing text, dividing, `error()`, and a nested scalar's second row.
///
/// Failing on an outer value is right if every outer row uses the subquery, so it counts only when `guarded`.
pub(super) fn can_fail(subquery: &LogicalPlan, guarded: bool) -> Result<bool> {
    let is_data = |expr: &Expr| expr.any_column_refs() || guarded && expr.contains_outer();
    build::any_operator(subquery, |operator| {
        let input = merge_schema(&operator.inputs());
        build::operator_contains(operator, |part| match part {
            Expr::Cast(cast) => {
                is_data(&cast.expr)
                    && cast.expr.get_type(&input).is_ok_and(|from| from.is_string())
                    && !cast.field.data_type().is_string()
            }
            Expr::BinaryExpr(BinaryExpr { op: Operator::Divide | Operator::Modulo, right, .. }) => {
                is_data(right)
            }
            Expr::ScalarSubquery(nested) => {
                nested.subquery.max_rows().is_none_or(|rows| rows > 1)
                    && references::of_plan(&nested.subquery).is_ok_and(|found| !found.is_empty())
            }
            Expr::ScalarFunction(call) => call.name() == "error",
            _ => false,
        })
    })
}
