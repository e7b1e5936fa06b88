//! Items of `FROM` that DataFusion cannot resolve: calls of file readers, whose `name => value` arguments it
//! refuses, paths, and earlier versions of tables. Each is opened here and replaced by the name of a relation.

use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, Ident, TableFactor};

use super::markers::VERSION_AS_OF;
use super::parse::simple_name;
use super::planner::Planner;
use crate::error::{Error, Result};
use crate::formats::{self, FileKind, Options};

pub(super) fn open_reader(planner: &Planner, factor: &mut TableFactor) -> Result<()> {
    let TableFactor::Table { name, args, alias, .. } = factor else { return Ok(()) };
    let Ok(name) = simple_name(name).cloned() else { return Ok(()) };
    let (opened, default_alias) = match args.as_ref().map(|call| &call.args[..]) {
        None if name.quote_style == Some('\'') => {
            let kind = FileKind::of_path(&name.value).map_err(|error| error.at(name.span))?;
            let mut options = Options::new(kind.reader(), ScalarValue::from(name.value.as_str()));
            options.text_columns.clone_from(&planner.text_columns);
            (kind.open(options), Ident::new(kind.reader()))
        }
        Some([argument]) if named(argument).is_some_and(|(option, _)| option.value == VERSION_AS_OF) => {
            let version =
                named(argument).map(|(_, version)| planner.constant(version.clone())).transpose()?;
            let relation = planner.earlier_version(&name.value, &version.unwrap_or(ScalarValue::Null));
            *factor = planner.add_planned(relation.map_err(|error| error.at(name.span))?, alias.take(), name);
            return Ok(());
        }
        Some(arguments) => {
            let Some(open) = formats::reader(&name.value) else { return Ok(()) };
            (options(planner, &name.value, arguments).and_then(open), name.clone())
        }
        None => return Ok(()),
    };
    let opened = opened.map_err(|error| error.at(name.span))?;
    *factor = planner.add_relation(opened.source, &opened.column_names, alias.take(), default_alias);
    Ok(())
}

fn options(planner: &Planner, function: &str, arguments: &[FunctionArg]) -> Result<Options> {
    let usage = || Error::sql(format!("{function} takes a path, and then options as name => value"));
    let Some((FunctionArg::Unnamed(FunctionArgExpr::Expr(paths)), rest)) = arguments.split_first() else {
        return Err(usage());
    };
    let mut options = Options::new(function, planner.constant(paths.clone())?);
    options.text_columns.clone_from(&planner.text_columns);
    for argument in rest {
        let (name, value) = named(argument).ok_or_else(usage)?;
        options.set(&name.value, planner.constant(value.clone())?)?;
    }
    Ok(options)
}

fn named(argument: &FunctionArg) -> Option<(&Ident, &Expr)> {
    match argument {
        FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
        | FunctionArg::ExprNamed {
            name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), ..
        } => Some((name, value)),
        _ => None,
    }
}
