//! `ERASE`, after which no file of the database holds the rows' values.
//!
//! It finds the rows, a history's `record` of their keys, and the `rejects` that show their `traces`. Each file that holds
//! a deleted row is written anew. The commit then gives up the earlier versions, and removes their files.

mod record;
mod rejects;
mod shreds;
mod traces;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use datafusion::logical_expr::LogicalPlanBuilder;

use super::context::Context;
use super::loads::record_load;
use super::outcome::Outcome;
use super::plans::row_ids;
use super::views::erase_from_views;
use crate::bind::{Erase, takes_rejects};
use crate::catalog::{LoadCounts, LoadKind, Persistence, Snapshot, Subtable, Table, tables_in};
use crate::common::{Result, fold_case};
use record::with_record;
use rejects::find_rejects;
use shreds::find_shreds;

pub(super) async fn erase(context: &Context, erasure: Erase) -> Result<Outcome> {
    let Erase { target, rows, events, .. } = &erasure;
    let (table, transaction) = (&target.table, &context.transaction);
    let matching = row_ids(context, LogicalPlanBuilder::from(rows.clone()), 0).await?;
    let mut doomed = match &table.history {
        Some(history) => with_record(context, table, &history.rules, matching, events.clone()).await?,
        None => vec![(Subtable::Rows, matching)],
    };
    let erased = doomed[0].1.len();
    if doomed.iter().all(|(_, ids)| ids.is_empty()) {
        context.notice(format!("no row of {} matches; only what was deleted before is erased", table.name));
    }
    let snapshot = transaction.snapshot()?;
    let is_stored = target.persistence == Persistence::Stored;
    let (mut given_up, names) =
        if is_stored { earlier_selves(context, table, &snapshot)? } else { Default::default() };
    let mut purged = Vec::new();
    for (persistence, holder, ids) in find_rejects(context, &erasure, &doomed, &names, &snapshot)? {
        if !ids.is_empty() {
            context.notice(format!("rows erased from {} too: {}", holder.name, ids.len()));
        }
        given_up.extend((persistence == Persistence::Stored).then(|| (holder.id, holder.name.clone())));
        purged.push(transaction.purged(persistence, &holder, vec![(Subtable::Rows, ids)])?);
    }
    if let Some(history) = &table.history {
        let shreds = find_shreds(context, &erasure, &history.rules, &doomed).await?;
        doomed[1].1 |= shreds;
    }
    purged.push(transaction.purged(target.persistence, table, doomed)?);
    if is_stored {
        transaction.store().check_writable()?;
        let views = erase_from_views(context, &snapshot, &purged, &mut given_up).await?;
        purged.extend(views);
    }
    if !given_up.is_empty() {
        transaction.store().check_writable()?;
        let mut names: Vec<_> = given_up.values().map(String::as_str).collect();
        names.sort_unstable();
        names.dedup();
        context.notice(format!(
            "the earlier versions of {} are given up, and can no longer be read or restored",
            names.join(", ")
        ));
    }
    let copies = where_copies_may_be(context, &erasure, &snapshot, &given_up)?;
    transaction.store().forget_values();
    transaction.erase(purged, given_up.into_keys().collect())?;
    let counts = LoadCounts { deleted: erased, ..LoadCounts::default() };
    record_load(context, (target.persistence, table), true, LoadKind::Erase, (None, false), counts)?;
    context.notice(copies);
    Ok(Outcome::Changed(erased))
}

/// The tables whose earlier versions may hold the rows, by their ids: this one, those that it has replaced, and those that
/// took rejects. Also gives the case-folded names that it has had.
fn earlier_selves(
    context: &Context,
    table: &Table,
    now: &Snapshot,
) -> Result<(BTreeMap<u64, String>, HashSet<String>)> {
    let mut found = BTreeMap::from([(table.id, table.name.clone())]);
    let mut names = HashSet::from([fold_case(&table.name)]);
    let mut files = HashSet::new();
    let others: HashSet<_> = tables_in(&now.stored).map(|it| it.id).filter(|&id| id != table.id).collect();
    let mut own_ids = HashSet::from([table.id]);
    context.transaction.store().each_table_ever(|earlier| {
        // Format version 1 does not follow a table through a new name, but its files do.
        let is_own = own_ids.contains(&earlier.id)
            || names.contains(&fold_case(&earlier.name))
            || earlier.files().any(|file| files.contains(&file.name));
        if is_own && !others.contains(&earlier.id) {
            own_ids.insert(earlier.id);
            names.insert(fold_case(&earlier.name));
            files.extend(earlier.files().map(|file| file.name.clone()));
            found.entry(earlier.id).or_insert_with(|| table.name.clone());
        } else if takes_rejects(earlier) {
            found.entry(earlier.id).or_insert_with(|| earlier.name.clone());
        }
    })?;
    Ok((found, names))
}

fn where_copies_may_be(
    context: &Context,
    Erase { target, identity, .. }: &Erase,
    snapshot: &Snapshot,
    given_up: &BTreeMap<u64, String>,
) -> Result<String> {
    let table = &target.table;
    let telling = identity.iter().map(|&at| &table.columns[at].name).map(String::as_str);
    let telling: Vec<_> =
        telling.chain(table.history.iter().filter(|it| it.rules.keeps_versions).map(|_| "sk")).collect();
    let may_have_copies = |other: &Table| {
        other.id != table.id
            && other.view.is_none()
            && telling.iter().any(|name| other.column_position(name).is_ok())
    };
    let tables = tables_in(&snapshot.stored).chain(tables_in(&snapshot.temporary));
    let others: Vec<_> = tables.filter(|it| may_have_copies(it)).map(|it| it.name.as_str()).collect();
    let others = if others.is_empty() { String::new() } else { format!(", such as {}", others.join(", ")) };
    let mut dropped = BTreeSet::new();
    context.transaction.store().each_table_ever(|earlier| {
        let is_gone =
            !given_up.contains_key(&earlier.id) && tables_in(&snapshot.stored).all(|it| it.id != earlier.id);
        dropped.extend((is_gone && may_have_copies(earlier)).then(|| earlier.name.clone()));
    })?;
    let dropped = match Vec::from_iter(dropped).join(", ") {
        names if names.is_empty() => names,
        names => {
            format!("; the files of dropped or replaced tables ({names}) go with VACUUM RETAIN 0 SECONDS")
        }
    };
    Ok(format!(
        "copies may remain in the source files, which SHOW LOADS FROM {} lists, in exports and backups, and in other tables{others}{dropped}",
        table.name
    ))
}
