//! Functions and operators, wherever stock DataFusion would wrap, truncate, or go through nanoseconds, which end in 2262.
//!
//! Each file holds the kernels for one kind of value, and the steps by which `rules::coerce` puts them into a plan.
//! `docs/reference/types.md` gives the rules as users see them. A function that needs nothing of the engine belongs in `tpcdi-udfs`.

mod arithmetic;
mod average;
mod casts;
mod common_type;
mod convert;
mod date_patterns;
mod date_text;
mod everyday;
mod extremes;
mod field_names;
mod frames;
mod gaps;
mod interval_shares;
mod lists;
mod moments;
mod once_per_value;
mod order_keys;
mod outcome;
mod pattern_test;
mod quotients;
mod replacements;
mod rounding;
mod series;
mod short_decimals;
mod spans;
mod sum;
mod time_zones;
mod total;
mod try_to;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;

pub(crate) use arithmetic::{
    Checked, check_days, check_numbers, is_arithmetic_without_division, round_quotient_once,
    round_quotients_for, scale_interval,
};
pub(crate) use average::{Average, is_average, round_average_once};
pub(crate) use casts::correct_cast;
pub(crate) use common_type::{compared_type, make_comparable, merge, merged_type, retyped};
pub(crate) use convert::{Convert, convert};
pub(crate) use frames::{Call, Excluding, FrameFunction, FrameValues, PICKS_A_ROW, Part, Place, Summary};
pub(crate) use gaps::{GreatestSoFar, greatest_rows, greatest_so_far, row_identity, stretches};
pub(crate) use interval_shares::share_of_interval;
pub(crate) use once_per_value::compute_once_per_value;
pub(crate) use order_keys::{
    COMPARING, OrderKey, extreme_position, fit_sort_keys, has_floats, needs_order_key, order_keys,
    unify_floats, use_order_key,
};
pub(crate) use pattern_test::{PatternTest, as_pattern_test};
pub(crate) use quotients::MAX_DIGITS;
pub(crate) use rounding::{RoundDouble, round_double};
pub(crate) use series::Series;
pub(crate) use spans::use_length;
pub(crate) use sum::{Exact, check_aggregate};
pub(crate) use time_zones::take_now_as_instant;

/// Adds to a builder that already has its default features. Of two functions with one name the later wins.
pub(crate) fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    builder.expr_planners().get_or_insert_default().insert(0, Arc::new(field_names::FieldNames));
    let scalar_functions = replacements::replacements()
        .chain(try_to::functions())
        .chain([time_zones::function()])
        .chain(everyday::functions());
    builder.scalar_functions().get_or_insert_default().extend(scalar_functions.map(Arc::new));
    builder.aggregate_functions().get_or_insert_default().extend([average::average(), everyday::mode()]);
    builder.table_functions().iter_mut().for_each(series::extend_to_all_dates);
    builder
}
