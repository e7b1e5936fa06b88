//! Lists that never turn a value into another kind of value.

mod constructor;
mod element_type;
mod first_difference;
mod sort;
mod subscript;

pub(crate) use constructor::List;
pub(crate) use first_difference::ListFirstDifference;
pub(crate) use sort::ListSortAscNullLast;
pub(crate) use subscript::StructSubscript;
