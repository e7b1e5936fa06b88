//! Fetches all that a statement needs from outside, so that binding needs no I/O.
//!
//! It expands macros, and gives each name in `FROM` its meaning: a `WITH` query, a table, a view or a function. It opens
//! files to learn their columns, and reads the tables of rules. Each such item becomes an `Input` of the binder.
//!
//! A reader converts each value once, from its text to the type of the column that it is bound for. So a statement that
//! writes hands an `Intake` down through its queries and views, and `lineage` follows the columns through each select list.

mod access;
mod information_schema;
mod intake;
mod lineage;
mod macros;
mod materialized;
mod pivots;
mod purpose;
mod queries;
mod records;
mod resolver;
mod retired_keys;
mod rule_table;
mod statement;
mod table_changes;
mod table_loads;
mod tables;
mod uses;
mod validation;
mod with;

pub use access::TableAccess;
pub(crate) use access::{calls_macro, needs_of, table_access};
pub(crate) use materialized::{Definition, define};
pub(crate) use purpose::purpose_of;
pub(crate) use records::RECORDS;
pub(crate) use statement::resolve;
pub(crate) use table_changes::TABLE_CHANGES;
pub(crate) use validation::VALIDATORS;
