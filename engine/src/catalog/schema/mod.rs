//! Schemas that evolve: merging them, and normalising their names.
//!
//! `WITH SCHEMA EVOLUTION` and the readers of several files merge by these rules, except that they ignore case.
//!
//! ```
//! use tpcdi_engine::arrow::datatypes::{DataType, Field, Schema};
//!
//! let old = Schema::new(vec![Field::new("b", DataType::Int32, false), Field::new("d", DataType::Utf8, false)]);
//! let new = Schema::new(vec![Field::new("a", DataType::Utf8, false), Field::new("b", DataType::Int64, false)]);
//! let merged = tpcdi_engine::schema::merge(&old, &new)?;
//! let names: Vec<_> = merged.fields().iter().map(|field| field.name()).collect();
//! assert_eq!(names, ["b", "d", "a"]);
//! assert_eq!(merged.field(0), &Field::new("b", DataType::Int64, false));
//! # Ok::<(), tpcdi_engine::Error>(())
//! ```

mod merge;
mod normalize;

pub use merge::merge;
pub(crate) use merge::{merge_ignoring_case, widen};
pub use normalize::{normalize, normalize_batch, normalize_name};
