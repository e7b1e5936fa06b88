//! Holding rows against rules: `validate`, `validation_summary`, and the source of a load that may reject rows.
//!
//! Each rule's condition becomes a column beside the source's own, so the source is read once and never joined
//! with itself.

mod broken_rules;
mod checked;
mod functions;
mod rules;
mod screen;
mod summary;

pub(super) use functions::open_validator;
pub(crate) use rules::VALIDATORS;
