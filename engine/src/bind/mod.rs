//! From a [`Resolved`] statement to its [`Plan`], in one pass and without I/O.
//!
//! Each part of a query becomes a `Relation`: a DataFusion logical plan, and the columns that SQL can name in it. An expression
//! is bound in a `Scope` of such columns, which is the one place where a name gets its meaning. DataFusion's own SQL planner
//! is not used, since it resolves names by the text of expressions. A plan's types are settled as each operator is added,
//! so what is above it can rely on them.
//!
//! The engine's own columns, such as row ids, are in a plan and in no scope. Their names have capitals, and users' are case-folded.
//!
//! A new clause of a query goes into `query`, a new form of value into `expression`, and a new statement into `statement`.

mod binder;
mod changed_rows;
mod expression;
mod inputs;
mod load;
mod origins;
mod period;
mod plan;
mod query;
mod relation;
mod scope;
mod statement;
mod trees;
mod validation;

pub(crate) use binder::Binder;
pub(crate) use expression::{AGGREGATE_SHORTHANDS, MACRO_ARGUMENT, MACRO_CALL, SCALAR_SHORTHANDS, name_in};
pub(crate) use inputs::{Input, Resolved, Rule, RuleSet, Validation, ValidationOutput, ViewQuery, handle};
pub(crate) use load::{Destination, Load, REJECT_COLUMNS, Rejects, end_of_time, takes_rejects};
pub(crate) use plan::{
    Action, Afterwards, Erase, Listing, Output, Plan, Retype, Target, Write, numbered, value_name,
};
pub(crate) use query::MAX_PIVOTED;
pub(crate) use statement::positions;
pub(crate) use validation::BrokenRules;
