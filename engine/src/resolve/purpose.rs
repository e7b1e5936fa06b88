//! What a statement's readers must know of it.

use std::sync::Arc;

use crate::catalog::{Entry, Loads, Persistence, Snapshot, split_built_in_schema};
use crate::formats::Purpose;
use crate::storage::Store;
use crate::syntax::Statement;

pub(crate) fn purpose_of(statement: &Statement, snapshot: &Snapshot, store: &Arc<Store>) -> Purpose {
    let load = |is_stored, loads: Loads, replaces| {
        let store = store.clone();
        Purpose::Load { earlier: Arc::new(move || store.read_loads(&loads)), is_stored, replaces }
    };
    let name = match statement {
        Statement::With(_, inner) | Statement::Returning(inner, _) => {
            return purpose_of(inner, snapshot, store);
        }
        Statement::Explain { statement, .. } => return purpose_of(statement, snapshot, store),
        Statement::CreateTable(new) => return load(!new.head.temporary, Loads::default(), false),
        Statement::Query(_) | Statement::CopyTo { .. } | Statement::Erase { .. } => return Purpose::Query,
        Statement::Insert(insert) => &insert.table,
        Statement::Update(update) => &update.table.name,
        Statement::Delete(delete) => &delete.table.name,
        Statement::Merge(merge) => &merge.table.name,
        Statement::CopyFrom(copy) => &copy.table,
        Statement::Apply(apply) => &apply.table,
        _ => return Purpose::Describe,
    };
    let replaces = matches!(statement, Statement::Apply(apply) if apply.clauses.replaces);
    match snapshot.find(&name.value) {
        Some((persistence, Entry::Table(table))) => {
            load(persistence == Persistence::Stored, table.loads.clone(), replaces)
        }
        _ => load(
            split_built_in_schema(&name.value).0 != Some(Persistence::Temporary),
            Loads::default(),
            replaces,
        ),
    }
}
