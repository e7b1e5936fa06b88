//! What a statement runs with.

use std::sync::Arc;

use datafusion::execution::SessionState;

use crate::formats::Findings;
use crate::storage::Transaction;

pub(crate) struct Context {
    pub session: SessionState,
    pub transaction: Arc<Transaction>,
    pub findings: Findings,
}

impl Context {
    pub fn notice(&self, message: String) {
        self.findings.notice(message);
    }
}
