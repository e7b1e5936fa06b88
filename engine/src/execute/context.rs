//! What a statement runs with.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::{Ident, Statement};

use crate::bind::Planner;
use crate::catalog::Snapshot;
use crate::common::{Error, Params, Result, fold_case};
use crate::formats::Findings;
use crate::storage::{TableLock, Transaction};
use crate::syntax::{Command, Parsed};

/// What a statement runs with.
pub(crate) struct Context {
    pub session: SessionState,
    pub transaction: Arc<Transaction>,
    pub parsed: Parsed,
    pub params: Params,
    pub findings: Findings,
}

impl Context {
    pub fn new(
        session: SessionState,
        transaction: Arc<Transaction>,
        parsed: Parsed,
        params: Params,
        command: Option<&Command>,
    ) -> Self {
        let streams_rows =
            matches!(command, Some(Command::Sql(statement)) if matches!(**statement, Statement::Query(_)));
        Self { session, transaction, parsed, params, findings: Findings::new(streams_rows) }
    }

    pub fn planner<'a>(&'a self, snapshot: &'a Snapshot) -> Planner<'a> {
        Planner::new(
            &self.session,
            self.transaction.store(),
            snapshot,
            &self.parsed,
            &self.params,
            &self.findings,
        )
    }

    pub fn notice(&self, message: String) {
        self.findings.notice(message);
    }

    /// Only the analyzer settles the types of a `UNION` or a `CASE`.
    pub fn result_schema(&self, plan: &LogicalPlan) -> Result<DFSchemaRef> {
        let analyzed =
            self.session.analyzer().execute_and_check(plan.clone(), self.session.config_options(), |_, _| {});
        Ok(analyzed?.schema().clone())
    }

    /// Waits until no other statement of the transaction changes the tables, unless both only append.
    pub(super) async fn take_turn(
        &self,
        tables: impl IntoIterator<Item = (&Ident, Intent)>,
    ) -> Result<(Snapshot, Vec<TableLock>)> {
        // All statements lock in one order, so that none waits for one that waits for it.
        let tables: BTreeMap<_, _> =
            tables.into_iter().map(|(name, intent)| (fold_case(&name.value), intent)).collect();
        let mut locks = Vec::new();
        for (name, intent) in tables {
            locks.push(self.transaction.lock_table(&name, intent == Intent::Append).await?);
        }
        Ok((self.transaction.snapshot()?, locks))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Append,
    Change,
}

pub(super) fn refuse_clauses(statement: &str, clauses: &[(&str, bool)]) -> Result<()> {
    Error::refuse(clauses).map_err(|error| Error::sql(format!("{statement} with {error}")))
}
