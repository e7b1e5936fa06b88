//! From a syntax tree to a DataFusion logical plan. Users' text reaches DataFusion only this way.
//!
//! `rewrite` goes over the tree once. It refuses what DataFusion would ignore, spells out what it lacks, and opens each
//! file that `FROM` names. DataFusion's planner then makes the plan, and asks the `Planner` for tables and functions.

mod bound_columns;
mod call_clauses;
mod context_provider;
mod display_names;
mod ignored_clauses;
mod load_source;
mod macros;
mod named_windows;
mod ordering;
mod planner;
mod precedence;
mod readers;
mod recursion;
mod relations;
mod retired_keys;
mod rewrite;
mod row_comparisons;
mod shadowed_columns;
mod sql_types;
mod standard_forms;
mod typed_syntax;
mod using;
mod validation;
mod where_aliases;

pub(crate) use macros::prepare_macro;
pub(crate) use planner::Planner;
pub(crate) use retired_keys::RETIRED_KEYS;
pub(crate) use validation::VALIDATORS;
