//! From SQL text to a DataFusion logical plan. Users' text reaches DataFusion only this way.

mod apply;
mod command;
mod context_provider;
mod decorrelate;
mod display_names;
mod external_table;
mod limits;
mod macros;
mod markers;
mod parse;
mod planner;
mod readers;
mod relations;
mod rewrite;
mod script;
mod semantics;
mod sql_types;
mod standard_forms;
mod syntax;
mod using;
mod validation;
mod walk;
mod where_aliases;
mod words;

pub(crate) use apply::{Apply, Clauses, DeleteCap, Selection};
pub(crate) use command::{Command, CopyFile, Show};
pub(crate) use decorrelate::Decorrelate;
pub(crate) use macros::prepare_macro;
pub(crate) use markers::{BY_NAME, NOTHING, is_marker};
pub(crate) use parse::{Parsed, is_external_table, parse_command, parse_expression, simple_name};
pub(crate) use planner::Planner;
pub use script::{ScriptStatement, is_complete, split_script};
pub(crate) use semantics::{NameConvertedKeys, Shielded, install as install_semantics};
pub(crate) use syntax::{select, select_all, table};
pub(crate) use validation::{Screening, VALIDATORS};
pub use words::{keywords, quote_name};
