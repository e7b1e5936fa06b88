//! Rows, and the columns that SQL can name in them.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{DFSchema, JoinConstraint, JoinType, NullEquality, TableReference};
use datafusion::logical_expr::{Expr, ExprSchemable, Filter, Join, LogicalPlan, Projection, SubqueryAlias};

use super::scope::{Column, Scope};
use super::trees::all_columns;
use crate::common::{Error, Result, check_interrupt, type_name};
use crate::formats::Note;
use crate::rules::{coerce_expression, coerce_operator, coerced_projection};

/// Except after a join, the columns are the plan's first, in order.
#[derive(Debug, Clone)]
pub(crate) struct Relation {
    pub plan: LogicalPlan,
    pub columns: Vec<Column>,
}

/// Settles the types of an operator that has just been put on settled inputs.
pub(super) fn settle(plan: LogicalPlan) -> Result<LogicalPlan> {
    check_interrupt()?;
    Ok(coerce_operator(plan)?)
}

pub(super) fn project(input: LogicalPlan, values: Vec<Expr>) -> Result<LogicalPlan> {
    check_interrupt()?;
    Ok(coerced_projection(Arc::new(input), values)?)
}

/// The input's columns, and then these.
pub(super) fn extend(input: LogicalPlan, values: impl Iterator<Item = Expr>) -> Result<LogicalPlan> {
    let all = all_columns(input.schema()).into_iter().chain(values).collect();
    project(input, all)
}

/// Like [`extend`] for one value, but without a search for each of the input's columns.
pub(super) fn with_column(input: LogicalPlan, value: Expr, name: &str) -> Result<LogicalPlan> {
    let value = coerce_expression(value, input.schema())?.alias(name);
    let own = DFSchema::new_with_metadata(vec![value.to_field(input.schema())?], Default::default())?;
    let schema = Arc::new(input.schema().join(&own)?);
    let values = all_columns(input.schema()).into_iter().chain([value]).collect();
    Ok(LogicalPlan::Projection(Projection::try_new_with_schema(values, Arc::new(input), schema)?))
}

pub(super) fn filter(input: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
    let input = Arc::new(input);
    let explain = |cause| match condition.get_type(input.schema()) {
        Ok(kind) if kind != DataType::Boolean => {
            Error::sql(format!("a condition must be true or false, and not {}", type_name(&kind)))
        }
        _ => Error::from(cause),
    };
    settle(LogicalPlan::Filter(Filter::try_new(condition.clone(), input.clone()).map_err(explain)?))
}

pub(super) fn join_plans(
    left: LogicalPlan,
    kind: JoinType,
    right: LogicalPlan,
    condition: Option<Expr>,
) -> Result<LogicalPlan> {
    let left = Arc::new(left);
    let right = Arc::new(right);
    let nulls = NullEquality::NullEqualsNothing;
    let join = Join::try_new(left, right, Vec::new(), condition, kind, JoinConstraint::On, nulls, false)?;
    settle(LogicalPlan::Join(join))
}

/// One of the engine's own columns.
pub(super) fn hidden(plan: &LogicalPlan, name: &str) -> Option<Expr> {
    plan.schema().iter().find(|(_, field)| field.name() == name).map(Expr::from)
}

/// The columns that say where a file's row came from, if its reader has been asked for them.
pub(super) fn notes(plan: &LogicalPlan) -> impl Iterator<Item = Expr> {
    Note::ALL.into_iter().filter_map(|note| hidden(plan, note.name()))
}

impl Relation {
    /// `columns` describe the plan's first ones. Their values are set here.
    pub fn new(plan: LogicalPlan, mut columns: Vec<Column>) -> Self {
        columns.iter_mut().zip(plan.schema().iter()).for_each(|(column, field)| column.value = field.into());
        Self { plan, columns }
    }

    pub fn named(plan: LogicalPlan, names: impl IntoIterator<Item = String>) -> Self {
        Self::new(plan, names.into_iter().map(|name| Column::new(name, Expr::default())).collect())
    }

    /// Computes the columns, and after them the `hidden` ones. In the plan, a name that repeats gets a number.
    pub fn select(input: LogicalPlan, mut columns: Vec<Column>, hidden: Vec<Expr>) -> Result<Self> {
        let mut taken = HashSet::new();
        let mut values = Vec::new();
        for column in &mut columns {
            let name = unused(&column.name, &mut taken);
            column.needs_table = false;
            values.push(match std::mem::take(&mut column.value) {
                Expr::Column(own) if own.name == name => Expr::Column(own),
                value => value.alias(name),
            });
        }
        values.extend(hidden);
        Ok(Self::new(project(input, values)?, columns))
    }

    /// What `SELECT *` gives.
    pub fn select_all(self) -> Result<Self> {
        let notes = notes(&self.plan).collect();
        Self::select(
            self.plan,
            self.columns.into_iter().filter(|column| !column.needs_table).collect(),
            notes,
        )
    }

    pub fn qualified(self, qualifier: TableReference) -> Result<Self> {
        if self.plan.schema().iter().all(|(own, _)| own == Some(&qualifier))
            && matches!(self.plan, LogicalPlan::TableScan(_))
        {
            return Ok(self);
        }
        let plan = LogicalPlan::SubqueryAlias(SubqueryAlias::try_new(Arc::new(self.plan), qualifier)?);
        Ok(Self::new(plan, self.columns))
    }

    /// Has SQL qualify the columns by this name. Under one, they need names of their own.
    pub fn known_as(mut self, table: Option<&str>) -> Self {
        let mut taken = HashSet::new();
        for column in &mut self.columns {
            column.table = table.map(Into::into);
            if table.is_some() {
                let name = unused(&column.name, &mut taken);
                column.shown.push_str(&name[column.name.len()..]);
                column.name = name;
            }
        }
        self
    }

    pub fn scope<'a>(&'a self, outer: Option<&'a Scope<'a>>) -> Scope<'a> {
        Scope::new(&self.columns, self.plan.schema(), outer)
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.shown.clone()).collect()
    }

    /// Under the names that were declared.
    pub fn fields(&self) -> Result<Vec<Field>> {
        let field = |column: &Column| {
            Ok(Field::clone(&column.value.to_field(self.plan.schema())?.1).with_name(&column.shown))
        };
        self.columns.iter().filter(|column| !column.needs_table).map(field).collect()
    }
}

/// `x`, `x:1`, `x:2`, and so on.
fn unused(wanted: &str, taken: &mut HashSet<String>) -> String {
    let mut name = wanted.to_owned();
    let mut count = 0;
    while !taken.insert(name.clone()) {
        // Counting on from the number of names keeps many equal ones from taking quadratic time.
        count = if count < 9 { count + 1 } else { taken.len().max(count + 1) };
        name = format!("{wanted}:{count}");
    }
    name
}
