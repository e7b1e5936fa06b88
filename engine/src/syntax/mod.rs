//! From SQL text to a syntax tree. Nothing here knows a table or a function.
//!
//! `sqlparser` parses queries and standard statements. `command` takes the statements that it lacks, such as `APPLY` and
//! our `COPY`, and `markers` the clauses. `limits` refuses a text that is too large or deep before any tree is built.

mod apply;
mod build;
mod caps;
mod command;
mod durations;
mod external_table;
mod file_options;
mod limits;
mod markers;
mod parse;
mod screening;
mod script;
mod walk;
mod words;

pub(crate) use apply::{Apply, Clauses, Selection};
pub(crate) use build::{
    alias, aliased_table, binary, call, derived, named, quoted, select, select_all, simple_name, table, take,
    take_body,
};
pub(crate) use caps::Cap;
pub(crate) use command::{Command, CopyFile, Show};
pub(crate) use limits::{MAX_EXPANDED, MAX_JOINED, MAX_NESTING, TableUses, check_size, exceeded};
pub(crate) use markers::{BY_NAME, NOTHING, VERSION_AS_OF, is_marker};
pub(crate) use parse::{
    IS_DISTINCT_FROM, IS_NOT_DISTINCT_FROM, Parsed, is_external_table, parse_command, parse_expression,
};
pub(crate) use screening::Screening;
pub use script::{ScriptStatement, is_complete, split_script};
pub(crate) use walk::{Node, walk, walk_expressions, walk_own_expressions};
pub use words::{keywords, quote_name};
