//! Running a [`Plan`] within a transaction.
//!
//! A statement that writes is a query, whose rows say what to delete and what to add. `write` turns them into files, and
//! `history` does so for `APPLY`, and `views` for `REFRESH`. DataFusion's own `UPDATE` and `DELETE` are never used: they lose any condition that is not a
//! plain filter.

mod afterwards;
mod context;
mod copy;
mod erase;
mod explain;
mod export;
mod function_list;
mod history;
mod keys;
mod loads;
mod outcome;
mod patch;
mod plans;
mod query;
mod rejects;
mod restore;
mod retype;
mod show;
mod vacuum;
mod views;
mod write;

pub(crate) use context::Context;
pub(crate) use export::export;
pub use export::{ExportFormat, ExportOptions};
pub use function_list::FunctionInfo;
pub(crate) use function_list::list_functions;
pub(crate) use outcome::Outcome;
pub(crate) use query::Query;
pub(crate) use vacuum::vacuum;

use crate::bind::{Action, Plan, Target};
use crate::catalog::{LoadCounts, Loads, Table};
use crate::common::Result;
use crate::storage::Written;

pub(crate) async fn execute(plan: Plan, context: &Context) -> Result<Outcome> {
    let transaction = &context.transaction;
    if plan.writes_stored() {
        transaction.store().check_writable()?;
    }
    match plan {
        Plan::Query(rows) => Query::new(context, *rows.plan, rows.names).await.map(Outcome::Query),
        Plan::Explain { plan, analyze, verbose } => explain::explain(context, *plan, analyze, verbose).await,
        Plan::Show(listing) => show::show(context, listing).map(Outcome::Query),
        Plan::CopyTo { rows, kind, options } => copy::copy_to(context, rows, kind, *options).await,
        Plan::Write(change, afterwards) => {
            let only_alters = matches!(change.action, Action::Rewrite);
            let done = write::write(context, *change, afterwards).await?;
            Ok(match done.returned {
                Some(rows) => {
                    Outcome::Report { counts: Query::of_batch(&context.session, rows)?, changed: done.rows }
                }
                None if only_alters => Outcome::Done,
                None => Outcome::Changed(done.rows),
            })
        }
        Plan::Apply(load, events) => history::apply(context, *load, *events).await,
        Plan::Withdraw(load) => history::withdraw(context, *load).await,
        Plan::Restore { name, seen, version } => restore::restore(context, name, seen, version).await,
        Plan::Erase(erasure) => erase::erase(context, *erasure).await,
        Plan::NoNewFile { is_apply: true } => history::report(context, LoadCounts::default(), 0),
        Plan::NoNewFile { is_apply: false } => Ok(Outcome::Changed(0)),
        Plan::Retype(change) => retype::retype(context, change).await,
        Plan::Alter(Target { persistence, table, seen }) => transaction
            .alter(persistence, &seen, Table::clone(&table), Written::default())
            .map(|()| Outcome::Done),
        Plan::Truncate(Target { persistence, seen, .. }) => {
            let empty = Table { loads: Loads::default(), ..seen.altered()?.emptied() };
            transaction.alter(persistence, &seen, empty, Written::default())?;
            Ok(Outcome::Changed(seen.live_rows()))
        }
        Plan::Create { persistence, entry, replace } => {
            transaction.create(persistence, entry, Written::default(), replace).map(|()| Outcome::Done)
        }
        Plan::CreateMaterialized { name, sql } => views::create(context, name, sql).await,
        Plan::Refresh { view, is_full } => views::refresh(context, view, is_full).await,
        Plan::Drop { entries, cascade } => {
            transaction.remove(&views::with_dependents(context, entries, cascade)?).map(|()| Outcome::Done)
        }
        Plan::Control(control) => Ok(Outcome::Control(control)),
        Plan::Vacuum { retention } => Ok(Outcome::Vacuum { retention }),
        Plan::Nothing => Ok(Outcome::Done),
    }
}
