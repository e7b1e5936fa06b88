//! Setting a load's bad rows aside, in a table that is written in the same commit as the good ones.

mod destination;
mod faults;
mod filter;
mod rejected;

pub(super) use destination::Rejects;
pub(super) use faults::Faults;
pub(super) use filter::RejectFilter;
pub(super) use rejected::Rejected;
