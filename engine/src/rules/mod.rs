//! The rules that turn a bound plan into a fast one, in the order in which they run.
//!
//! `coerce` settles the type of each expression, and `decorrelate` turns subqueries into joins. `logical` then lists the
//! optimiser's rules for the logical plan, and `physical` those for its operators. Both lists name each of DataFusion's
//! rules that we use, so an upgrade brings in none unseen. Where one gives wrong answers, `upstream` holds the correction.
//! `reuse` keeps what the logical rules have made of a plan, for the next of its shape.

mod coerce;
mod decorrelate;
mod distinct_totals;
mod limits;
mod logical;
mod pattern_tests;
mod physical;
mod reuse;
mod row_counts;
mod upstream;

pub(crate) use coerce::{
    Operands, coerce, coerce_expression, coerce_operator, coerced_projection, is_blind_to_order,
};
pub(crate) use decorrelate::{
    SingleRow, computed_once, is_lateral, may_vary, outer_columns, outer_columns_of, reads_recursion,
    unshared,
};
pub(crate) use limits::check_subqueries;
pub(crate) use logical::{analyzer_rules, first_rules, logical_rules, with_keys_and_needed_columns};
pub(crate) use physical::{Mark, Named, PhysicalRules, finish_part, keeps_held_rows, naming_errors};
pub(crate) use reuse::{RecentPlans, optimized, parameter};
pub(crate) use upstream::{
    Amended, Amendment, ForEachRow, ForgetFacts, Unified, exclude_from_frames, exclusion_key,
};
