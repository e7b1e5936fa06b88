//! The front door: databases, connections, transactions and results.
//!
//! Every call blocks, and hands its work to the database's own threads in `runtime`, so a caller needs no async code.
//! `stages` takes a statement from text to result, in a DataFusion session that only `session` builds. `rows` streams the result.

mod append;
mod database;
mod extend;
mod rows;
mod runtime;
mod session;
mod session_pool;
mod stages;
mod worker;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::SessionState;
use parking_lot::Mutex;

pub use database::{Database, OpenOptions};
pub use extend::Function;
pub use rows::Rows;
pub use runtime::shut_down;
pub use worker::{TaskOutput, Worker};

use crate::common::{Error, ErrorKind, Interrupt, Params, Result};
use crate::execute::{self, Outcome, Query};
use crate::resolve::{TableAccess, table_access};
use crate::storage::{self, TemporaryCatalog};
use crate::syntax::{Control, RecentStatements, ScriptStatement, split_script};
use runtime::{Interrupter, wait};
use stages::{Ran, run_statement};

/// A session with a [`Database`]. It has its own temporary tables, and can be used from several threads.
///
/// Each statement commits by itself, unless `BEGIN` has started a transaction. Clones are the same session.
#[derive(Debug, Clone)]
pub struct Connection {
    database: Database,
    temporary: TemporaryCatalog,
    interrupter: Interrupter,
    mode: Mode,
}

#[derive(Debug, Clone)]
enum Mode {
    /// Holds the transaction that `BEGIN` started, if any.
    Session(Arc<Mutex<Option<Arc<storage::Transaction>>>>),
    /// Belongs to a [`Transaction`].
    Handle(Arc<storage::Transaction>),
}

impl Connection {
    fn new(database: Database) -> Self {
        let (temporary, interrupter, begun) = Default::default();
        Self { database, temporary, interrupter, mode: Mode::Session(begun) }
    }

    /// Runs one or more statements to their end, stopping at the first error.
    /// Returns the number of rows that the last one wrote or deleted.
    pub fn execute(&self, sql: &str) -> Result<u64> {
        self.execute_with(sql, &Params::new())
    }

    /// [`Self::execute`] with values for placeholders.
    pub fn execute_with(&self, sql: &str, params: &Params) -> Result<u64> {
        self.query_with(sql, params)?.finish()
    }

    /// Runs one or more statements, and streams the rows of the last.
    ///
    /// ```
    /// let connection = tpcdi_engine::Database::temporary()?.connect();
    /// let rows = connection.query("CREATE TABLE t AS VALUES (1), (2); SELECT * FROM t")?;
    /// let batches = rows.collect::<Result<Vec<_>, _>>()?;
    /// assert_eq!(batches.iter().map(|batch| batch.num_rows()).sum::<usize>(), 2);
    /// # Ok::<(), tpcdi_engine::Error>(())
    /// ```
    pub fn query(&self, sql: &str) -> Result<Rows> {
        self.query_with(sql, &Params::new())
    }

    /// [`Self::query`] with values for placeholders.
    pub fn query_with(&self, sql: &str, params: &Params) -> Result<Rows> {
        let mut rows = Rows::none(None);
        let statements = split_script(sql);
        params.check_count(statements.iter().map(|statement| statement.placeholders))?;
        let mut question_marks = 0;
        for statement in statements {
            rows.finish()?;
            let params = params.with_question_marks(question_marks, statement.placeholders.question_marks);
            question_marks += statement.placeholders.question_marks;
            let ran = self.run(|session, transaction| {
                run_statement(statement.sql.into(), params, session, transaction)
            });
            rows = ran.map_err(|error| error.after(text_before(&statement, sql)))?;
        }
        Ok(rows)
    }

    /// Starts a transaction that is apart from this connection's own statements, but shares its temporary tables.
    pub fn transaction(&self) -> Result<Transaction> {
        if self.open_transaction().is_some() {
            return Err(Error::sql("a transaction is already open"));
        }
        Ok(Transaction(Self { mode: Mode::Handle(self.begin()?), ..self.clone() }))
    }

    /// Which tables and views the statements would read and write, so that a program can run them in the right order.
    /// It follows the views and macros that this connection has now. No table need exist yet.
    ///
    /// ```
    /// let connection = tpcdi_engine::Database::temporary()?.connect();
    /// connection.execute("CREATE TABLE sale (amount INT); CREATE VIEW large AS FROM sale WHERE amount > 9")?;
    /// let access = connection.table_access("INSERT INTO report SELECT count(*) FROM large")?;
    /// assert!(access.reads.iter().eq(["large", "sale"]) && access.writes.iter().eq(["report"]));
    /// # Ok::<(), tpcdi_engine::Error>(())
    /// ```
    pub fn table_access(&self, sql: &str) -> Result<TableAccess> {
        let snapshot = self.open_transaction().map_or_else(|| self.begin(), Ok)?.snapshot()?;
        let script = sql.to_owned();
        let recent = RecentStatements::of(&self.database.session());
        wait(self.database.runtime().spawn(async move {
            let mut access = TableAccess::default();
            for statement in split_script(&script) {
                let parsed = recent.parse(statement.sql);
                let added =
                    parsed.and_then(|(parsed, _)| table_access(parsed, &snapshot, &recent, &mut access));
                added.map_err(|error| error.after(text_before(&statement, &script)))?;
            }
            Ok(access)
        }))?
    }

    /// Whether statements wait for a commit.
    pub fn in_transaction(&self) -> bool {
        self.open_transaction().is_some()
    }

    /// Makes the statements that are running now, here and in this connection's transactions, fail and change nothing.
    pub fn interrupt(&self) {
        self.interrupter.interrupt();
    }

    /// The same session, whose calls ask `should_stop` at least every 50 ms while they wait, on the caller's own thread.
    /// Once it says so, that call alone fails as after [`Self::interrupt`]. It is asked often, and so must be quick.
    #[must_use]
    pub fn stopping_when(mut self, should_stop: fn() -> bool) -> Self {
        self.interrupter.should_stop = Some(should_stop);
        self
    }

    fn begin(&self) -> Result<Arc<storage::Transaction>> {
        Ok(Arc::new(storage::Transaction::begin(self.database.store().clone(), self.temporary.clone())?))
    }

    fn open_transaction(&self) -> Option<Arc<storage::Transaction>> {
        match &self.mode {
            Mode::Session(begun) => begun.lock().clone(),
            Mode::Handle(transaction) => Some(transaction.clone()),
        }
    }

    /// Runs one statement in the open transaction, or in one of its own. Even parsing happens on the database's threads,
    /// whose stacks are large enough for deep statements.
    fn run<F>(
        &self,
        statement: impl FnOnce(Arc<SessionState>, Arc<storage::Transaction>) -> F,
    ) -> Result<Rows>
    where
        F: Future<Output = Result<Ran>> + Send + 'static,
    {
        let open = self.open_transaction();
        let transaction = open.clone().map_or_else(|| self.begin(), Ok)?;
        let watch = self.interrupter.watch();
        let interrupt = Interrupt::default();
        let work = interrupt.clone().over(statement(self.database.session(), transaction.clone()));
        let mut running = self.database.runtime().spawn(work);
        let (outcome, notices) = match watch.wait(async { (&mut running).await? }) {
            Err(error) if error.kind() == ErrorKind::Interrupted && !interrupt.stop() => wait(running)?,
            ran => ran,
        }?;
        match outcome {
            Outcome::Control(control) => {
                return self.control(control, transaction).map(|()| Rows::none(None));
            }
            Outcome::Vacuum { .. } if open.is_some() => {
                return Err(Error::sql("VACUUM cannot run within a transaction"));
            }
            Outcome::Vacuum { retention } => {
                drop(transaction);
                return self.vacuum(retention);
            }
            _ if open.is_none() => transaction.commit()?,
            _ => {}
        }
        let rows = match outcome {
            Outcome::Query(query) => Rows::start(query, self.database.clone(), Some(transaction), watch),
            Outcome::Report { counts, changed } => {
                // The work is committed, so an interrupt must no longer make it look failed.
                let watch = Interrupter::default().watch();
                Rows::start(counts, self.database.clone(), None, watch).reporting(changed)
            }
            Outcome::Changed(rows) => Rows::none(Some(rows)),
            _ => Rows::none(None),
        };
        Ok(rows.with_notices(notices))
    }

    fn vacuum(&self, retention: Duration) -> Result<Rows> {
        let (counts, notices) = execute::vacuum(self.database.store(), retention)?;
        let counts = Query::of_batch(&self.database.session(), counts)?;
        let watch = Interrupter::default().watch();
        Ok(Rows::start(counts, self.database.clone(), None, watch).reporting(0).with_notices(notices))
    }

    fn control(&self, control: Control, fresh: Arc<storage::Transaction>) -> Result<()> {
        let Mode::Session(begun) = &self.mode else {
            return Err(Error::sql("SQL cannot end a transaction that the program has begun"));
        };
        let mut begun = begun.lock();
        match (control, begun.take()) {
            (Control::Begin, None) => *begun = Some(fresh),
            (Control::Begin, open) => {
                *begun = open;
                return Err(Error::sql("a transaction is already open"));
            }
            (Control::Commit, Some(open)) => open.commit()?,
            (Control::Rollback, Some(open)) => open.rollback()?,
            (_, None) => return Err(Error::sql("no transaction is open")),
        }
        Ok(())
    }
}

fn text_before<'a>(statement: &ScriptStatement, script: &'a str) -> &'a str {
    &script[..statement.sql.as_ptr().addr() - script.as_ptr().addr()]
}

/// Statements that commit together or not at all. It is used like the [`Connection`] that it came from.
///
/// It sees the database as it was at its start, and its own statements that have finished. Clones
/// are the same transaction, so statements can run side by side. A failed statement changes nothing
/// and leaves the transaction open. Dropping the last clone rolls it back.
///
/// ```
/// let connection = tpcdi_engine::Database::temporary()?.connect();
/// let transaction = connection.transaction()?;
/// transaction.execute("CREATE TABLE t (n INT)")?;
/// assert!(connection.query("SELECT * FROM t").is_err());
/// transaction.commit()?;
/// assert!(connection.query("SELECT * FROM t").is_ok());
/// # Ok::<(), tpcdi_engine::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "a transaction that is dropped is rolled back"]
pub struct Transaction(Connection);

impl Transaction {
    /// Makes the finished statements durable, and visible to others. It ends the transaction even if it fails.
    pub fn commit(self) -> Result<()> {
        self.0.open_transaction().map_or(Ok(()), |open| open.commit())
    }

    /// Discards the statements.
    pub fn rollback(self) -> Result<()> {
        self.0.open_transaction().map_or(Ok(()), |open| open.rollback())
    }
}

impl Deref for Transaction {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}
