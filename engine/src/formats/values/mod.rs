//! From a field's text to a typed value, by the same code for every format.
//!
//! `parse` and `temporal` are strict parsers, and `tiles` a shortcut to them. A value that they refuse is written
//! again in their form by `notation`, and tried once more. `seen` finds the type that all of a column's values fit.

mod messages;
pub(super) mod notation;
pub(super) mod parse;
mod seen;
pub(super) mod temporal;
pub(super) mod tiles;

pub(super) use notation::{
    Mark, Marking, Notation, Order, PlainNumbers, Poll, Settled, Written, append_time, fitting_marks,
    fitting_orders,
};
pub(super) use parse::{Problem, means_null};
pub(super) use seen::Seen;
pub(super) use temporal::Pattern;
pub(crate) use temporal::with_fractions;
