//! What a database holds at one moment: tables, views, macros and schemas, as immutable values.
//!
//! A change makes a new value that shares the rest, so a `Snapshot` costs little and never changes under its reader.
//! The types are serialised into the manifest as they are, which makes their fields part of the stored format.
//! Nothing here reads or writes a file.

mod alter;
mod column;
mod conform;
mod history;
mod loads;
mod materialized;
mod parts;
pub mod schema;
mod snapshot;
mod subtables;
mod table;

pub(crate) use column::Column;
pub(crate) use conform::{check_length, conform};
pub(crate) use history::{History, Rules, Term};
pub(crate) use loads::{FieldNames, LoadCounts, LoadKind, LoadRecord, LoadedFile, Loads};
pub(crate) use materialized::{KeyMap, MaterializedView, SourceState};
pub(crate) use parts::{DataFile, FooterPlace, Loan, Part, SpilledRows, StoredFile};
pub(crate) use schema::{merge_ignoring_case, widen};
pub(crate) use snapshot::{
    Catalog, Entry, Macro, Persistence, Snapshot, View, key_of, keys_in_schema, split_built_in_schema,
    stored_files, tables_in,
};
pub(crate) use subtables::Subtable;
pub(crate) use table::{Key, Table, unique_id};
