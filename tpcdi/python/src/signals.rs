//! Ctrl-C. Python runs its handlers only on the main thread and with the GIL, so a call that waits takes that now and then.

use std::cell::Cell;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

const GAP: Duration = Duration::from_millis(40);

thread_local! {
    static LAST_CHECK: Cell<Instant> = Cell::new(Instant::now());
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Whether a handler has raised an exception.
pub fn should_stop() -> bool {
    if LAST_CHECK.get().elapsed() < GAP {
        return false;
    }
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    LAST_CHECK.set(Instant::now());
    raised.map(|exception| RAISED.set(Some(exception))).is_some()
}

pub fn take_exception() -> Option<PyErr> {
    RAISED.take()
}

/// Runs work without the GIL. If it was too late to stop it, the handler's exception is raised all the same.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    let outcome = py.detach(work);
    take_exception().map_or(outcome, Err)
}
