//! Setting a load's bad rows aside, in a table that is written in the same commit as the good ones.

mod earlier;
mod faults;
mod filter;
mod rejected;

pub(super) use earlier::earlier_rejects;
pub(super) use faults::Faults;
pub(super) use filter::RejectFilter;
pub(super) use rejected::Rejected;
