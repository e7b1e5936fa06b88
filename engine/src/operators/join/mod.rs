//! Joins. One side is held in memory with an index, and the other streams past it.

mod gather;
mod grid;
mod index;
mod keys;
mod lookup;
mod output;
mod range;

pub(super) use lookup::Join;
pub(crate) use lookup::is_looked_up;
pub(super) use range::RangeJoin;
