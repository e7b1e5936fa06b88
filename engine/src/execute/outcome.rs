//! What running a statement gives.

use std::time::Duration;

use super::query::Query;
use crate::syntax::Control;

pub(crate) enum Outcome {
    /// A query that is planned, and has not started.
    Query(Query),
    /// The work is done, and the query only tells of it.
    Report {
        counts: Query,
        changed: u64,
    },
    /// The number of rows written or deleted.
    Changed(u64),
    Done,
    /// Only the connection can do these, since they reach beyond the transaction.
    Control(Control),
    Vacuum {
        retention: Duration,
    },
}
