//! What expressions mean, wherever stock DataFusion would wrap, truncate, ignore a clause, or go through
//! nanoseconds, which end in 2262. `docs/types.md` gives the rules as users see them.
//!
//! Some rules act on tokens, some on the syntax tree, and the rest in [`resolve`], one pass over the plan.

mod arithmetic;
mod average;
mod bags;
mod call_clauses;
mod calls;
mod casts;
mod common_type;
mod date_patterns;
mod date_text;
mod durations;
mod field_names;
mod functions;
mod labels;
mod lists;
mod moments;
mod operands;
mod outcome;
mod quotients;
mod resolve;
mod rounding;
mod series;
mod spans;
mod sum;
mod time_zones;
mod total;
mod try_to;
mod typed_syntax;
mod values;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;

pub(crate) use arithmetic::round_quotients_for;
pub(super) use average::{round_average_once, rounded_average};
pub(super) use call_clauses::refuse_ignored_clauses;
pub(super) use durations::spell_out_durations;
pub(super) use labels::{LABELLED, label_arguments, label_cast, labelled};
pub(super) use resolve::{resolve, resolve_expression};
pub(super) use time_zones::call_timezone;
pub(super) use typed_syntax::{
    cast_to_geography, cut_to_length, refuse_fewer_digits, type_extreme_number, type_rank,
    type_text_in_values, widen_positions,
};
pub(super) use values::keep_floats_in_values;

/// Adds to a builder that already has its default features. Of two functions with one name the later wins.
pub(crate) fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let planners = builder.expr_planners().get_or_insert_default();
    planners.insert(0, Arc::new(field_names::FieldNames));
    planners.push(Arc::new(operands::Operands));
    let scalar_functions =
        functions::replacements().chain(try_to::functions()).chain([time_zones::function()]);
    builder.scalar_functions().get_or_insert_default().extend(scalar_functions.map(Arc::new));
    builder.aggregate_functions().get_or_insert_default().push(average::average());
    builder.table_functions().iter_mut().for_each(series::extend_to_all_dates);
    builder
}
