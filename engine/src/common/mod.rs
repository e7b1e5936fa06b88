//! What every stage shares: errors, column types and the casts between them, the memory limit, and sizes.
//!
//! `scan` is the one way in which rows enter a plan. Tables and files both are a `Source`: a list of parts that can be
//! read by range. Each partition gets a consecutive share, which keeps the order of the rows.

mod cast;
mod error;
mod float_digits;
mod footprint;
mod interrupt;
mod intervals;
mod memory;
mod names;
mod panics;
mod params;
pub(crate) mod portable;
mod repeats;
mod sampler;
mod samples;
mod scan;
mod secrets;
mod sieve;
mod small_batches;
mod timestamp_text;
mod tuning;
mod types;
mod upstream_errors;

pub use cast::type_name;
pub(crate) use cast::{
    DURATION, INTERVAL, MICROS_PER_DAY, OnFailure, TIMESTAMP, cast, cast_exactly, find_field, is_arrow_cast,
    members, moment,
};
pub use error::{Error, ErrorKind, InputLocation, Position, Result};
pub(crate) use footprint::{bytes_of, with_text_copied_if, without_unused_text};
pub(crate) use interrupt::{Interrupt, begin_to_finish, check_interrupt, interrupted, unless_interrupted};
pub(crate) use intervals::parse_interval;
pub(crate) use memory::Pool;
pub use memory::default_memory_limit;
pub(crate) use names::{DATABASE, INFORMATION_SCHEMA, MAIN, TEMP, as_sql, fold_case, qualifies};
pub use panics::silence_decoder_panics;
pub(crate) use panics::without_panic;
pub use params::Params;
pub(crate) use params::Placeholders;
pub(crate) use repeats::{Repeats, Sameness};
pub(crate) use sampler::Sampler;
pub(crate) use samples::Samples;
pub(crate) use scan::ScanShape;
pub(crate) use scan::{
    Batches, OneBatch, Piece, Request, Source, SourceTable, may_be_wide, read_all, read_all_again,
    read_columns, scanned, scanned_row_bytes,
};
pub use secrets::without_secrets;
pub(crate) use sieve::{MOST_KEYS, Sieve};
pub use tuning::Planning;
pub(crate) use tuning::{BATCH_BYTES, BATCH_ROWS, ROW_GROUP_ROWS, Tuning, batch_rows_of, is_wide, slices};
pub(crate) use types::{ColumnType, MAX_PRECISION, is_integral};
