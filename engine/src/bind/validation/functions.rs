//! The calls of `validate` and `validation_summary` in `FROM`.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, TableFactor, TableFunctionArgs,
};

use super::checked::Checked;
use super::rules::{RuleSource, VALIDATORS, names_of, source_named};
use super::summary::summarize;
use crate::bind::planner::{Intake, Planner};
use crate::common::{Error, Result};
use crate::formats::{self, Targets};
use crate::syntax::{alias, derived, named, simple_name, table};

/// `None` if the function is another.
pub(crate) fn open_validator(
    planner: &Planner,
    function: &str,
    arguments: &[FunctionArg],
) -> Option<Result<LogicalPlan>> {
    let (_, syntax, _) = VALIDATORS.iter().find(|(name, ..)| *name == function)?;
    let usage = || Error::sql(format!("the call is {syntax}"));
    Some(planner.with_intake(Intake::default(), || plan(planner, function != "validate", arguments, &usage)))
}

pub(super) fn plan(
    planner: &Planner,
    is_summary: bool,
    arguments: &[FunctionArg],
    usage: &dyn Fn() -> Error,
) -> Result<LogicalPlan> {
    let [
        FunctionArg::Unnamed(FunctionArgExpr::Expr(source)),
        FunctionArg::Unnamed(FunctionArgExpr::Expr(rules)),
        options @ ..,
    ] = arguments
    else {
        return Err(usage());
    };
    let text = |expr: &Expr| match expr {
        Expr::Identifier(name) => Ok(name.value.clone()),
        other => planner.constant(other.clone())?.try_as_str().flatten().map(str::to_owned).ok_or_else(usage),
    };
    let (mut as_of, mut table_name, mut fails) = (None, None, false);
    for option in options {
        match named(option).map(|(name, value)| (&*name.value, value)).ok_or_else(usage)? {
            ("as_of", date) => as_of = Some(planner.constant(date.clone())?),
            ("table_name", name) => table_name = Some(text(name)?),
            ("fail", flag) if is_summary => match planner.constant(flag.clone())? {
                ScalarValue::Boolean(Some(flag)) => fails = flag,
                _ => return Err(usage()),
            },
            _ => return Err(usage()),
        }
    }
    let (source, is_table) = match source {
        Expr::Subquery(query) => (derived(*query.clone(), alias("source", [])), false),
        Expr::Function(call)
            if simple_name(&call.name).is_ok_and(|name| formats::reader(&name.value).is_some()) =>
        {
            let mut factor = table(call.name.clone());
            if let (TableFactor::Table { args, .. }, FunctionArguments::List(list)) =
                (&mut factor, &call.args)
            {
                *args = Some(TableFunctionArgs { args: list.args.clone(), settings: None });
            }
            (factor, false)
        }
        name => {
            text(name).map(|name| (source_named(planner, &name), planner.snapshot.find(&name).is_some()))?
        }
    };
    let subjects = table_name.clone().map_or_else(|| names_of(&source), |name| vec![name.to_lowercase()]);
    let (plan, names) = planner.with_bad_rows(source, Targets::default())?;
    let rules = RuleSource { name: text(rules)?, as_of, subjects: &subjects };
    let (applicable, are_for_others) = rules.read(planner)?;
    // A file's name says little of what it holds, and passing it unchecked would look like success.
    if are_for_others && !is_table && table_name.is_none() {
        return Err(Error::sql(format!(
            "{} has rules for tables, and none for one of the source's name; say which it is with table_name => 'name'",
            rules.name
        )));
    }
    let checked = Checked::new(planner, plan, names, applicable, &subjects)?;
    if is_summary {
        return planner.fill_params(summarize(planner, checked, fails)?);
    }
    if checked.plan.schema().has_column_with_unqualified_name("errors") {
        return Err(Error::sql(
            "the source has a column errors already; give validate a query that renames it",
        ));
    }
    let columns = [checked.own_columns(), vec![checked.errors()?.alias("errors")]].concat();
    Ok(LogicalPlanBuilder::from(checked.plan).project(columns)?.build()?)
}
