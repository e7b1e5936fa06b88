//! Calls of file readers in `FROM`. DataFusion's table functions cannot take `name => value`
//! arguments, so each call is opened here and replaced by the name of a table.

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, TableFactor};

use super::parse::simple_name;
use super::planner::Planner;
use crate::error::{Error, Result};
use crate::formats::{self, Options};

pub(super) fn open_reader(planner: &Planner, factor: &mut TableFactor) -> Result<()> {
    let TableFactor::Table { name, args: Some(call), alias, .. } = factor else { return Ok(()) };
    let function = simple_name(name)?.clone();
    let Some(open) = formats::reader(&function.value) else { return Ok(()) };
    let usage = || Error::sql(format!("{function} takes a path, and then options as name => value"));
    let Some((FunctionArg::Unnamed(FunctionArgExpr::Expr(paths)), named)) = call.args.split_first() else {
        return Err(usage());
    };
    let mut options = Options::new(&function.value, planner.constant(paths.clone())?);
    for argument in named {
        match argument {
            FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
            | FunctionArg::ExprNamed {
                name: Expr::Identifier(name),
                arg: FunctionArgExpr::Expr(value),
                ..
            } => {
                options.set(&name.value, planner.constant(value.clone())?)?;
            }
            _ => return Err(usage()),
        }
    }
    let opened = open(options)?;
    *factor = planner.add_relation(opened.source, &opened.column_names, alias.take(), function);
    Ok(())
}
