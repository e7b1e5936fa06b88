//! The keys that a history has taken from rejected rows, and that no good row has had.
//!
//! Each start of a damaged line counts as a key, so these can hold any of its values.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::UInt64Type;

use super::traces::LEAST_TELLING;
use crate::bind::Erase;
use crate::catalog::{Rules, Subtable};
use crate::common::{Result, read_all};
use crate::execute::context::Context;
use crate::execute::plans::{collect, is_seen, pick, scan, without};
use crate::storage::{RowIds, TableSource};

/// The ids of their events, where they show a text of the `doomed` rows or one that the condition names.
pub(super) async fn find_shreds(
    context: &Context,
    erasure: &Erase,
    rules: &Rules,
    doomed: &[(Subtable, RowIds)],
) -> Result<RowIds> {
    let table = &erasure.target.table;
    let record = Arc::new(table.subtable(Subtable::Events, rules));
    let [in_rows, in_record] = [table, &record].map(|it| it.stored_positions(&rules.keys));
    let events = scan(context, &record, None)?;
    let unseen = without(
        events.clone().filter(!is_seen(&record))?,
        &in_record,
        scan(context, table, None)?,
        &in_rows,
    )?;
    let unseen = without(unseen, &in_record, events.filter(is_seen(&record))?, &in_record)?;
    let unseen = collect(context, pick(unseen, [record.columns.len()].into_iter().chain(in_record))?).await?;
    let mut shreds = BTreeMap::<String, Vec<u64>>::new();
    for keys in unseen.columns().iter().filter_map(|keys| keys.as_string_view_opt()) {
        for (key, &id) in keys.iter().zip(unseen.column(0).as_primitive::<UInt64Type>().values()) {
            shreds.entry(key.unwrap_or_default().to_lowercase()).or_default().push(id);
        }
    }
    if shreds.is_empty() {
        return Ok(RowIds::new());
    }

    let texts = erased_texts(context, erasure, rules, doomed)?;
    let lengths: BTreeSet<_> = texts.iter().map(String::len).collect();
    let shows_text = |shred: &str| {
        let has_of_length = |&length: &usize| {
            (0..shred.len()).filter_map(|at| shred.get(at..at + length)).any(|it| texts.contains(it))
        };
        lengths.range(..=shred.len()).any(has_of_length)
            || shred.len() >= LEAST_TELLING && starts_another(shred, texts.range(shred.to_owned()..))
    };
    let mut ids = RowIds::new();
    for shred in shreds.keys() {
        let later = shreds.range::<String, _>((Bound::Excluded(shred), Bound::Unbounded)).map(|(key, _)| key);
        // The longest start of a line decides for the shorter ones.
        if !starts_another(shred, later) && shows_text(shred) {
            ids.extend((0..=shred.len()).filter_map(|end| shreds.get(shred.get(..end)?)).flatten());
        }
    }
    Ok(ids)
}

/// `later` are those that follow it in order.
fn starts_another<'a>(text: &str, mut later: impl Iterator<Item = &'a String>) -> bool {
    later.next().is_some_and(|next| next.starts_with(text))
}

/// In lower case.
fn erased_texts(
    context: &Context,
    erasure: &Erase,
    rules: &Rules,
    doomed: &[(Subtable, RowIds)],
) -> Result<BTreeSet<String>> {
    let mut texts = BTreeSet::new();
    let mut add =
        |text: &str| texts.extend((text.trim().len() >= LEAST_TELLING).then(|| text.trim().to_lowercase()));
    erasure.named.iter().flatten().filter_map(|(_, value)| value.try_as_str()?).for_each(&mut add);
    for (subtable, ids) in doomed {
        let holder = Arc::new(erasure.target.table.subtable(*subtable, rules));
        for batch in
            read_all(Arc::new(TableSource::new(context.transaction.store().clone(), holder).only(ids)))?
        {
            batch?
                .columns()
                .iter()
                .filter_map(|it| it.as_string_view_opt())
                .flatten()
                .flatten()
                .for_each(&mut add);
        }
    }
    Ok(texts)
}
