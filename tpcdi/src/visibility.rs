//! The second connection, which counts the warehouse's rows while the updates run.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tpcdi_engine::{Connection, Database, Params};

use crate::error::{Error, Result};
use crate::script::Script;

/// The rules allow gaps of up to five minutes.
const GAP: Duration = Duration::from_secs(60);

pub(crate) struct Watcher(Connection);

impl Watcher {
    pub fn connect(database: &Database) -> Result<Self> {
        let connection = database.connect();
        Script::at("messages/counts.sql")?.run(&connection, &Params::new())?;
        Ok(Self(connection))
    }

    /// Logs the plain and the joined counts.
    pub fn count_with_joins(&self) -> Result<()> {
        self.log("messages/visibility_1.sql")
    }

    /// Counts with joins, then without them at once, so that even short updates get two runs, and again after each gap.
    pub fn during<T>(&self, updates: impl FnOnce() -> Result<T>) -> Result<T> {
        let (running, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let watching = scope.spawn(move || -> Result<()> {
                self.count_with_joins()?;
                loop {
                    self.log("messages/visibility_2.sql")?;
                    if ended.recv_timeout(GAP) != Err(RecvTimeoutError::Timeout) {
                        return Ok(());
                    }
                }
            });
            let updated = updates();
            drop(running);
            let watched = watching
                .join()
                .unwrap_or_else(|_| Err(Error::Setup("the visibility queries panicked".into())));
            updated.and_then(|result| watched.map(|()| result))
        })
    }

    fn log(&self, script: &str) -> Result<()> {
        Script::at(script)?.run(&self.0, &Params::new()).map(drop)
    }
}
