//! What a statement runs with.

use std::sync::Arc;

use datafusion::execution::SessionState;

use crate::catalog::{Persistence, Table};
use crate::formats::Findings;
use crate::storage::{TableWriter, Transaction};

pub(crate) struct Context {
    pub session: Arc<SessionState>,
    pub transaction: Arc<Transaction>,
    pub findings: Findings,
}

impl Context {
    pub(super) fn writer(&self, persistence: Persistence, table: Arc<Table>) -> TableWriter {
        let store = self.transaction.store().clone();
        match persistence {
            Persistence::Stored => TableWriter::stored(store, table),
            Persistence::Temporary => TableWriter::temporary(store, table, &self.session),
        }
    }

    pub fn notice(&self, message: String) {
        self.findings.notice(message);
    }
}
