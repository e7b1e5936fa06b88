//! The way of a statement through the engine.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;

use crate::bind::Binder;
use crate::catalog::split_built_in_schema;
use crate::common::{Params, Result, fold_case};
use crate::execute::{Context, Outcome, execute};
use crate::formats::Findings;
use crate::resolve::{purpose_of, resolve};
use crate::storage::{TableLock, Transaction};
use crate::syntax::{Intent, RecentStatements, Statement};

/// With its notices.
pub(super) type Ran = (Outcome, Vec<String>);

pub(super) async fn run_statement(
    sql: String,
    params: Params,
    session: Arc<SessionState>,
    transaction: Arc<Transaction>,
) -> Result<Ran> {
    let (statement, spellings) = RecentStatements::of(&session).parse(&sql)?;
    let written = statement.writes().into_iter().map(|(name, intent)| (name.value.clone(), intent));
    let _turn = take_turn(&transaction, written.collect()).await?;
    let snapshot = transaction.snapshot()?;
    let purpose = purpose_of(&statement, &snapshot, transaction.store());
    let findings = Findings::new(matches!(statement, Statement::Query(_)), purpose);
    let plan = {
        let binder = Binder::new(&session, transaction.store(), &snapshot, &findings, &spellings, &params);
        binder.bind(&resolve(statement, sql, &binder)?)?
    };
    let context = Context { session, transaction, findings };
    Ok((execute(plan, &context).await?, context.findings.take_notices()))
}

/// Appends the rows to a table, or else makes a temporary one of them.
pub(super) async fn run_feed(
    table: String,
    intent: Intent,
    rows: LogicalPlan,
    session: Arc<SessionState>,
    transaction: Arc<Transaction>,
) -> Result<Ran> {
    let _turn = take_turn(&transaction, vec![(table.clone(), intent)]).await?;
    let snapshot = transaction.snapshot()?;
    let findings = Findings::default();
    let write = {
        let (spellings, params) = Default::default();
        let binder = Binder::new(&session, transaction.store(), &snapshot, &findings, &spellings, &params);
        if intent == Intent::Append {
            binder.append(&table, rows)?
        } else {
            binder.temporary_table(&table, rows)?
        }
    };
    Ok((execute(write, &Context { session, transaction, findings }).await?, Vec::new()))
}

/// Waits until no other statement of the transaction changes the tables, unless both only append. All statements lock
/// in one order, so that none waits for one that waits for it.
async fn take_turn(transaction: &Transaction, tables: Vec<(String, Intent)>) -> Result<Vec<TableLock>> {
    let by_key = tables.iter().map(|table| (fold_case(split_built_in_schema(&table.0).1), table));
    let mut locks = Vec::new();
    for (name, intent) in by_key.collect::<BTreeMap<_, _>>().into_values() {
        locks.push(transaction.lock_table(name, *intent == Intent::Append).await?);
    }
    Ok(locks)
}
