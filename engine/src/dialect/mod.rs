//! From SQL text to a DataFusion logical plan. Users' text reaches DataFusion only this way.

mod display_names;
mod macros;
mod parse;
mod planner;
mod readers;
mod rewrite;
mod script;
mod sql_types;
mod walk;
mod where_aliases;

pub(crate) use macros::expand_macros;
pub(crate) use parse::{Parsed, parse_expression, parse_statement, simple_name};
pub(crate) use planner::Planner;
pub use script::{ScriptStatement, split_script};
