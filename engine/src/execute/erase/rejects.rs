//! The rejected rows that belong to those which are erased.
//!
//! A reject is only text. It goes if it has an erased row's identity, or one that the condition names. It also goes if it
//! is not plainly another row's, and has a text that only erased rows have.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, UInt64Type};

use super::traces::Traces;
use crate::bind::{Erase, takes_rejects};
use crate::catalog::{Column, Entry, FieldNames, Persistence, Snapshot, Subtable, Table};
use crate::common::{OnFailure, Result, cast, fold_case, read_all, read_columns};
use crate::execute::context::Context;
use crate::storage::{RowIds, TableSource};

/// Each table of rejects that must be written anew, with the rows that go. `names` are the target's earlier ones.
pub(super) fn find_rejects(
    context: &Context,
    erasure: &Erase,
    doomed: &[(Subtable, RowIds)],
    names: &HashSet<String>,
    snapshot: &Snapshot,
) -> Result<Vec<(Persistence, Arc<Table>, RowIds)>> {
    let table = &erasure.target.table;
    let mut found = Vec::new();
    for (persistence, entry) in snapshot.relations() {
        let Entry::Table(holder) = entry else { continue };
        if holder.id == table.id || !takes_rejects(holder) {
            continue;
        }
        let traces = read_rejects(context, holder, table, names)?;
        let ids =
            if traces.is_empty() { RowIds::new() } else { matching(context, erasure, doomed, &traces)? };
        let hides_rows = holder.parts.iter().any(|part| part.deleted_rows() > 0);
        if !ids.is_empty() || hides_rows && erasure.target.persistence == Persistence::Stored {
            found.push((persistence, holder.clone(), ids));
        }
    }
    Ok(found)
}

fn as_text(values: &ArrayRef) -> Result<ArrayRef> {
    cast(values, &DataType::Utf8View, OnFailure::Error)
}

fn text_at(texts: &ArrayRef, row: usize) -> Option<&str> {
    texts.is_valid(row).then(|| texts.as_string_view().value(row))
}

fn read_rejects(
    context: &Context,
    holder: &Arc<Table>,
    target: &Table,
    names: &HashSet<String>,
) -> Result<Traces> {
    let store = context.transaction.store();
    let mut layouts = HashMap::<_, Vec<FieldNames>>::new();
    for file in store.read_loads(&target.loads)?.iter().flat_map(|load| &load.files) {
        let known = layouts.entry(file.path.clone()).or_default();
        known.extend(file.fields.clone().filter(|fields| !known.contains(fields)));
    }
    let columns =
        ["file", "raw", "errors", "table_name"].iter().filter_map(|name| holder.column_position(name).ok());
    let source = TableSource::new(store.clone(), holder.clone()).with_row_ids();
    let mut traces = Traces::default();
    for batch in read_columns(Arc::new(source), [holder.columns.len()].into_iter().chain(columns).collect())?
    {
        let batch = batch?;
        let texts = batch.columns()[1..].iter().map(as_text).collect::<Result<Vec<_>>>()?;
        for (row, &id) in batch.column(0).as_primitive::<UInt64Type>().values().iter().enumerate() {
            let owner = texts.get(3).and_then(|owners| text_at(owners, row)).map(fold_case);
            if owner.is_none_or(|owner| names.contains(&owner) || owner == fold_case(&target.name)) {
                // A path that has had several headers tells nothing for certain.
                let layout =
                    text_at(&texts[0], row).and_then(|file| layouts.get(file)).filter(|all| all.len() == 1);
                traces.add(id, text_at(&texts[1], row).unwrap_or_default(), layout.map(|only| &only[0]));
            }
        }
    }
    Ok(traces)
}

fn matching(
    context: &Context,
    erasure: &Erase,
    doomed: &[(Subtable, RowIds)],
    traces: &Traces,
) -> Result<RowIds> {
    let table = &erasure.target.table;
    let store = context.transaction.store();
    let identity: Vec<&Column> = erasure.identity.iter().map(|&at| &table.columns[at]).collect();
    let mut ids = RowIds::new();
    for values in &erasure.named {
        let texts =
            values.iter().map(|(_, value)| as_text(&value.to_array()?)).collect::<Result<Vec<_>>>()?;
        ids.extend(traces.with_all(
            values.iter().zip(&texts).map(|((at, _), text)| (&*table.columns[*at].name, text_at(text, 0))),
        ));
    }
    // For each text of an erased row that a reject has, those that have it.
    let mut telling = HashMap::new();
    for (subtable, erased) in doomed.iter().filter(|(subtable, _)| *subtable != Subtable::Snapshots) {
        let holder =
            table.history.as_ref().map_or(table.clone(), |it| Arc::new(table.subtable(*subtable, &it.rules)));
        for batch in read_all(Arc::new(TableSource::new(store.clone(), holder.clone()).only(erased)))? {
            let batch = batch?;
            let own =
                identity.iter().map(|column| as_text(batch.column(holder.column_position(&column.name)?)));
            let own = own.collect::<Result<Vec<_>>>()?;
            for row in 0..batch.num_rows() {
                ids.extend(traces.with_all(
                    identity.iter().zip(&own).map(|(column, texts)| (&*column.name, text_at(texts, row))),
                ));
            }
            for text in batch.columns().iter().filter_map(|it| it.as_string_view_opt()).flatten().flatten() {
                if !telling.contains_key(text) {
                    telling.extend(
                        Some(traces.containing(text))
                            .filter(|it| !it.is_empty())
                            .map(|it| (text.to_owned(), it)),
                    );
                }
            }
        }
    }
    let texts = (0..table.columns.len())
        .filter(|&at| !telling.is_empty() && table.columns[at].data_type.to_arrow().is_string());
    let source = TableSource::new(store.clone(), table.clone()).with_row_ids();
    for batch in read_columns(Arc::new(source), [table.columns.len()].into_iter().chain(texts).collect())? {
        let batch = batch?;
        let stays =
            |row: &usize| !doomed[0].1.contains(batch.column(0).as_primitive::<UInt64Type>().value(*row));
        for row in (0..batch.num_rows()).filter(|_| batch.num_columns() > 1).filter(stays) {
            batch.columns()[1..]
                .iter()
                .filter_map(|texts| text_at(texts, row))
                .for_each(|text| _ = telling.remove(text));
        }
    }
    ids.extend(
        telling
            .into_values()
            .flatten()
            .filter(|reject| !reject.is_identified_by(&identity))
            .map(|reject| reject.id),
    );
    Ok(ids)
}
