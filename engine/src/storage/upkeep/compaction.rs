//! Merges small files and rewrites mostly deleted ones, so that a table does not get slower with each change.
//!
//! Only neighbours are merged, which keeps the order of the rows.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::catalog::{Catalog, DataFile, Entry, Part, Subtable, Table};
use crate::common::{Result, read_all_again};
use crate::storage::log::{PendingFile, Store, changed_names};
use crate::storage::table::{SMALL_WRITE_ROWS, TableSource, TableWriter};

/// Fewer small files than this cost a scan too little to matter.
const LEAST_MERGED: usize = 8;
/// Likewise for deleted rows in one file.
const LEAST_DELETED: u64 = 1024;
/// And for the bytes that loans keep on disk to no purpose.
const LEAST_WASTED: f64 = 65536.0;

/// Compacts the tables that differ from `before`, and returns the new files. For appends it must wait until they
/// have been put on top of other writers', or it would make them conflict.
pub(crate) fn compact_appended(
    store: &Arc<Store>,
    before: &Catalog,
    after: &mut Catalog,
) -> Result<Vec<PendingFile>> {
    let mut files = Vec::new();
    for name in changed_names(before, after).into_iter().cloned().collect::<Vec<_>>() {
        if let Some(Entry::Table(table)) = after.get_mut(&name) {
            Arc::make_mut(table).parts = compact(store, &table.stored_form(Subtable::Rows), &mut files)?;
        }
    }
    Ok(files)
}

/// The parts of `table` that are left after compaction. New files are added to `files`.
pub(crate) fn compact(store: &Arc<Store>, table: &Table, files: &mut Vec<PendingFile>) -> Result<Vec<Part>> {
    rewrite(store, table, worth_rewriting(&table.parts), files)
}

/// The same, but no file is left that holds a deleted row. A lender may, in the row groups that it does not lend.
pub(crate) fn purge(store: &Arc<Store>, table: &Table, files: &mut Vec<PendingFile>) -> Result<Vec<Part>> {
    let hides_values =
        |part: &Part| part.deleted_rows() > 0 || data_of(part).is_some_and(|it| !it.loans.is_empty());
    let masked = (0..table.parts.len()).filter(|&at| hides_values(&table.parts[at]));
    rewrite(store, table, masked.map(|at| at..at + 1).collect(), files)
}

fn rewrite(
    store: &Arc<Store>,
    table: &Table,
    runs: Vec<Range<usize>>,
    files: &mut Vec<PendingFile>,
) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut done = 0;
    for range in runs {
        let chosen = Arc::new(Table { parts: table.parts[range.clone()].to_vec(), ..table.emptied() });
        let mut writer = TableWriter::stored(store.clone(), chosen.clone());
        for batch in read_all_again(Arc::new(TableSource::new(store.clone(), chosen)))? {
            writer.write(batch?.columns())?;
        }
        let mut written = writer.finish()?;
        for part in &mut written.parts {
            if let Part::Parquet(data) = part {
                Arc::make_mut(data).is_compacted = true;
            }
        }
        parts.extend_from_slice(&table.parts[done..range.start]);
        parts.extend(written.parts);
        files.extend(written.files);
        done = range.end;
    }
    parts.extend_from_slice(&table.parts[done..]);
    Ok(parts)
}

/// In order, and without overlap.
fn worth_rewriting(parts: &[Part]) -> Vec<Range<usize>> {
    let live = |at: usize| parts[at].live_rows();
    let is_small = |at: usize| matches!(parts[at], Part::Parquet(_)) && live(at) < SMALL_WRITE_ROWS as u64;
    let idle = idle_lenders(parts);
    let is_sparse = |at: usize| {
        let mut loans = data_of(&parts[at]).into_iter().flat_map(|data| &data.loans);
        parts[at].deleted_rows() >= LEAST_DELETED.max(3 * live(at))
            || loans.any(|it| idle.contains(&&*it.file.name))
    };
    let positions: Vec<_> = (0..parts.len()).collect();
    let mut runs: Vec<_> = positions.chunk_by(|&a, &b| is_small(a) && is_small(b)).collect();
    let mut chosen = Vec::new();
    while let Some(run) = runs.pop() {
        let largest = run.iter().copied().max_by_key(|&at| live(at));
        let Some(largest) = largest.filter(|_| run.len() >= LEAST_MERGED) else {
            chosen.extend(run.iter().filter(|&&at| is_sparse(at)).map(|&at| at..at + 1));
            continue;
        };
        // A row moves only to a file twice the size of its own, and so only a few times in all.
        if 2 * live(largest) <= run.iter().map(|&at| live(at)).sum() {
            chosen.push(run[0]..run[0] + run.len());
        } else {
            let (before, rest) = run.split_at(largest - run[0]);
            runs.extend([before, &rest[..1], &rest[1..]]);
        }
    }
    chosen.sort_by_key(|range| range.start);
    chosen
}

/// If less than a quarter of the table's bytes are in use, the lenders of which that holds too.
fn idle_lenders(parts: &[Part]) -> Vec<&str> {
    if parts.iter().filter_map(data_of).all(|data| data.loans.is_empty()) {
        return Vec::new();
    }
    let mut files = HashMap::<&str, (f64, f64)>::new();
    for (part, data) in parts.iter().filter_map(|part| Some((part, data_of(part)?))) {
        let live_share = part.live_rows() as f64 / part.rows().max(1) as f64;
        let loans = data.loans.iter().map(|loan| (&loan.file, loan.bytes));
        for (file, bytes) in loans.chain([(&data.file, data.file.bytes)]) {
            files.entry(&file.name).or_insert((file.bytes as f64, 0.0)).1 += live_share * bytes as f64;
        }
    }
    let is_idle = |(held, used): (f64, f64)| held - used > LEAST_WASTED.max(3.0 * used);
    let all = files.values().fold((0.0, 0.0), |all, file| (all.0 + file.0, all.1 + file.1));
    let idle = files.into_iter().filter(|&(_, (held, used))| is_idle(all) && held > 4.0 * used);
    idle.map(|(name, _)| name).collect()
}

fn data_of(part: &Part) -> Option<&DataFile> {
    if let Part::Parquet(data) = part { Some(data) } else { None }
}
