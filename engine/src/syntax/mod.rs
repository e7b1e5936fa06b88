//! From SQL text to a [`Statement`]. Nothing here knows a table or a function.
//!
//! The grammar of statements and queries is ours, so a clause that is not written here is refused and never ignored.
//! Expressions, types and column definitions are `sqlparser`'s, which `dialect` extends through its hooks. Queries are held
//! in its tree too. `limits` refuses a text that is too large or deep before any tree is built.
//!
//! A new statement goes into `statement` and `parse`, and a new clause of a query into `queries`.

mod apply;
mod build;
mod caps;
mod copy;
mod definitions;
mod dialect;
mod errors;
mod external_table;
mod file_options;
mod lexer;
mod limits;
mod mending;
mod parse;
mod pipes;
mod print;
mod queries;
mod recent;
mod reshaping;
mod script;
mod statement;
mod time;
mod walk;
mod windows;
mod words;
mod writes;

pub(crate) use build::{
    alias, alias_of, aliased_table, call, column_named, derived, excluded, full_name, is_number,
    is_qualified, joined_name, named, query_of, quoted, select_all, select_from, simple_name, table,
    table_call, table_name, table_named, tables_of, take, unjoined, without_moment,
};
pub(crate) use caps::Cap;
pub(crate) use dialect::WINDOWS_THAT_SKIP_NULLS;
pub(crate) use lexer::Spellings;
pub(crate) use limits::{MAX_EXPANDED, MAX_JOINED, MAX_NESTING, MAX_TABLE_USES, exceeded};
pub(crate) use parse::{is_external_table, parse, parse_expression};
pub(crate) use pipes::PIPE_STEP;
pub(crate) use print::{shown, to_sql};
pub(crate) use recent::RecentStatements;
pub(crate) use reshaping::SUMMARIZE;
pub use script::{ScriptStatement, is_complete, split_script};
pub(crate) use statement::{
    Apply, Assignment, Clauses, Control, CopyFile, CopyFrom, Create, CreateMacro, CreateTable, CreateView,
    Delete, Insert, Intent, Match, Merge, MergeAction, MergeClause, OnConflict, Screening, Selection, Show,
    Statement, TargetName, Update,
};
pub(crate) use time::{TimedJoin, as_valid_at};
pub(crate) use walk::{Node, walk, walk_expressions, walk_own_expressions};
pub(crate) use windows::Exclusion;
pub use words::{keywords, quote_name};
