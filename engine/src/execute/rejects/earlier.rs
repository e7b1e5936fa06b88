//! The rows that an earlier run of a load has rejected, so that running it again changes nothing.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType;

use crate::bind::{Destination, Rejects};
use crate::common::{OnFailure, Result, cast, read_columns};
use crate::execute::context::Context;
use crate::storage::TableSource;

/// Their [`identities`].
pub(crate) fn earlier_rejects(rejects: &Rejects, context: &Context) -> Result<HashSet<u64>> {
    let mut known = HashSet::new();
    let Some(Destination { table, .. }) = &rejects.destination else { return Ok(known) };
    let columns =
        ["file", "line", "raw", "table_name"].iter().filter_map(|name| table.column_position(name).ok());
    let source = TableSource::new(context.transaction.store().clone(), table.clone());
    for batch in read_columns(Arc::new(source), columns.collect())? {
        let batch = batch?;
        let targets = batch
            .columns()
            .get(3)
            .map(|names| cast(names, &DataType::Utf8View, OnFailure::Error))
            .transpose()?;
        let is_ours = |row: usize| {
            targets.as_ref().is_none_or(|names| names.as_string_view().value(row) == rejects.target)
        };
        let hashes = identities(&batch.columns()[..3])?.into_iter().enumerate();
        known.extend(hashes.filter(|(row, _)| is_ours(*row)).map(|(_, hash)| hash));
    }
    Ok(known)
}

/// Of each row's file, line and text.
pub(super) fn identities(columns: &[ArrayRef]) -> Result<Vec<u64>> {
    let texts = columns
        .iter()
        .map(|it| cast(it, &DataType::Utf8View, OnFailure::Error))
        .collect::<Result<Vec<_>>>()?;
    let identity = |row: usize| {
        let values: Vec<_> = texts
            .iter()
            .map(|it| it.is_valid(row).then(|| it.as_string_view().value(row).trim_start_matches("./")))
            .collect();
        BuildHasherDefault::<DefaultHasher>::default().hash_one(values)
    };
    Ok((0..columns[0].len()).map(identity).collect())
}
