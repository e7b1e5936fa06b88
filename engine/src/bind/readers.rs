//! Items of `FROM` that we resolve ourselves: calls of file readers and other table functions, paths, validations, and
//! earlier versions of tables. Each is opened here and replaced by the name of a relation.

use std::sync::Arc;

use datafusion::catalog::TableFunctionArgs;
use datafusion::common::ScalarValue;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{TableSource, lit};
use datafusion::sql::sqlparser::ast::{FunctionArg, FunctionArgExpr, Ident, TableFactor};

use super::planner::{Intake, Planner};
use super::retired_keys::{RETIRED_KEYS, retired_keys};
use super::validation::{VALIDATORS, open_validator};
use crate::common::{Error, Result};
use crate::formats::{self, FileKind, Options};
use crate::syntax::{VERSION_AS_OF, named, simple_name};

impl Planner<'_> {
    pub(super) fn with_intake<T>(&self, intake: Intake, plan: impl FnOnce() -> T) -> T {
        let before = self.intake.replace(intake);
        let planned = plan();
        self.intake.replace(before);
        planned
    }

    pub fn reader_options(&self, function: &str, paths: ScalarValue) -> Options {
        let mut options = Options::new(function, paths);
        options.findings = self.findings.clone();
        Intake { targets: options.targets, keeps_bad_rows: options.keeps_bad_rows } =
            self.intake.borrow().clone();
        options
    }
}

pub(super) fn open_reader(planner: &Planner, factor: &mut TableFactor) -> Result<()> {
    let (name, arguments, alias) = match factor {
        TableFactor::Table { name, args, alias, .. } => {
            (name, args.as_ref().map(|call| &call.args[..]), alias)
        }
        TableFactor::Function { name, args, alias, .. } => (name, Some(&args[..]), alias),
        _ => return Ok(()),
    };
    let name = match simple_name(name) {
        Err(_) if arguments.is_none() => return Ok(()),
        name => name?.clone(),
    };
    let (opened, default_alias) = match arguments {
        None if name.quote_style == Some('\'') => {
            let kind = FileKind::of_path(&name.value).map_err(|error| error.at(name.span))?;
            (
                kind.open(planner.reader_options(kind.reader(), name.value.as_str().into())),
                Ident::new(kind.reader()),
            )
        }
        Some([argument]) if named(argument).is_some_and(|(option, _)| option.value == VERSION_AS_OF) => {
            let version =
                named(argument).map(|(_, version)| planner.constant(version.clone())).transpose()?;
            let relation = planner.earlier_version(&name.value, &version.unwrap_or(ScalarValue::Null));
            *factor = planner.add_planned(relation.map_err(|error| error.at(name.span))?, alias.take(), name);
            return Ok(());
        }
        Some([FunctionArg::Unnamed(FunctionArgExpr::Expr(table))]) if name.value == RETIRED_KEYS.0 => {
            let keys = retired_keys(planner, table).map_err(|error| error.at(name.span))?;
            *factor = planner.add_relation(keys, &[], alias.take(), name);
            return Ok(());
        }
        Some(arguments) => {
            if let Some(plan) = open_validator(planner, &name.value, arguments) {
                *factor = planner.add_plan(plan.map_err(|error| error.at(name.span))?, alias.take(), name);
                return Ok(());
            }
            let Some(reader) = formats::reader(&name.value) else {
                let rows = call_table_function(planner, &name.value, arguments);
                *factor = planner.add_planned(rows.map_err(|error| error.at(name.span))?, alias.take(), name);
                return Ok(());
            };
            (options(planner, &name.value, arguments).and_then(|options| reader.open(options)), name.clone())
        }
        None => return Ok(()),
    };
    let opened = opened.map_err(|error| error.at(name.span))?;
    *factor = planner.add_relation(opened.source, &opened.column_names, alias.take(), default_alias);
    Ok(())
}

fn call_table_function(
    planner: &Planner,
    name: &str,
    arguments: &[FunctionArg],
) -> Result<Arc<dyn TableSource>> {
    let functions = planner.session.table_functions();
    let readers = formats::READERS.iter().map(|reader| reader.name);
    let known = readers.chain(VALIDATORS.map(|(name, ..)| name)).chain(functions.keys().map(String::as_str));
    let function = functions.get(name).ok_or_else(|| Error::not_found("table function", name, known))?;
    let value = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => planner.constant(value.clone()).map(lit),
        other => Err(Error::sql(format!("{name} takes values by position, and {other} is none"))),
    };
    let values = arguments.iter().map(value).collect::<Result<Vec<_>>>()?;
    let rows = function.create_table_provider_with_args(TableFunctionArgs::new(&values, planner.session))?;
    Ok(provider_as_source(rows))
}

pub(super) fn options(planner: &Planner, function: &str, arguments: &[FunctionArg]) -> Result<Options> {
    let usage = || Error::sql(format!("{function} takes a path, and then options as name => value"));
    let Some((FunctionArg::Unnamed(FunctionArgExpr::Expr(paths)), rest)) = arguments.split_first() else {
        return Err(usage());
    };
    let mut options = planner.reader_options(function, planner.constant(paths.clone())?);
    for argument in rest {
        let (name, value) = named(argument).ok_or_else(usage)?;
        options.set(&name.value, planner.constant(value.clone())?)?;
    }
    Ok(options)
}
