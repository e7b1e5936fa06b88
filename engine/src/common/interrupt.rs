//! Stopping a statement, whichever stage it is in.
//!
//! The caller and the statement race for one state. If the caller wins it returns at once, and the statement can no longer
//! change anything. If the statement wins it is past its long work, and the caller waits for it. Work that has been given up
//! ends at its next [`check_interrupt`] or `await`.

use std::sync::Arc;

use tokio::sync::watch;

use super::error::{Error, ErrorKind, Result};

tokio::task_local! {
    /// Of the statement that this task runs. A task-local spares each reader and rule a parameter.
    static CURRENT: Interrupt;
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Running,
    Stopped,
    Finishing,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Interrupt(Arc<watch::Sender<State>>);

pub(crate) fn interrupted() -> Error {
    Error::new(ErrorKind::Interrupted, "interrupted")
}

impl Interrupt {
    /// False if it is too late.
    pub fn stop(&self) -> bool {
        self.settle(State::Stopped)
    }

    /// Runs a statement.
    pub async fn over<T>(self, statement: impl Future<Output = Result<T>>) -> Result<T> {
        CURRENT.scope(self, unless_interrupted(statement)).await
    }

    /// Tells whether the state is now the wanted one.
    fn settle(&self, wanted: State) -> bool {
        self.0.send_if_modified(|state| {
            let is_open = *state == State::Running;
            *state = if is_open { wanted } else { *state };
            is_open
        });
        *self.0.borrow() == wanted
    }
}

/// Fails if this task's statement has been stopped.
pub(crate) fn check_interrupt() -> Result<()> {
    let is_stopped = CURRENT.try_with(|current| *current.0.borrow() == State::Stopped);
    if is_stopped.unwrap_or(false) { Err(interrupted()) } else { Ok(()) }
}

/// Comes before a statement's first lasting change. From here on it cannot be stopped.
pub(crate) fn begin_to_finish() -> Result<()> {
    if CURRENT.try_with(|current| current.settle(State::Finishing)).unwrap_or(true) {
        Ok(())
    } else {
        Err(interrupted())
    }
}

/// Gives up the work as soon as this task's statement is stopped.
pub(crate) async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let Ok(mut state) = CURRENT.try_with(|current| current.0.subscribe()) else { return work.await };
    let stopped = async { state.wait_for(|state| *state == State::Stopped).await.is_ok() };
    tokio::select! {
        biased;
        true = stopped => Err(interrupted()),
        outcome = work => outcome,
    }
}
