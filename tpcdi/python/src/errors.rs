//! The exceptions, whose classes are written in Python.

use pyo3::prelude::*;
use tpcdi_engine::{Error, ErrorKind};

use crate::signals;

fn instance<'py>(py: Python<'py>, class: &str, message: String) -> PyResult<Bound<'py, PyAny>> {
    py.import("tpcdi._errors")?.call_method1(class, (message,))
}

pub fn exception(class: &str, message: impl ToString) -> PyErr {
    Python::attach(|py| {
        instance(py, class, message.to_string()).map_or_else(|failure| failure, PyErr::from_value)
    })
}

pub fn from_engine(error: Error) -> PyErr {
    let (class, kind) = match error.kind() {
        ErrorKind::Sql => ("ProgrammingError", "sql"),
        ErrorKind::Data if error.breaks_constraint() => ("IntegrityError", "data"),
        ErrorKind::Data => ("DataError", "data"),
        ErrorKind::Conflict => ("ConflictError", "conflict"),
        ErrorKind::Io => ("OperationalError", "io"),
        ErrorKind::Storage => ("OperationalError", "storage"),
        ErrorKind::Memory => ("OperationalError", "memory"),
        ErrorKind::Interrupted => ("OperationalError", "interrupted"),
        _ => ("InternalError", "internal"),
    };
    let raise = |py: Python<'_>| {
        let position = error.position().map(|at| (at.line, at.column, at.end_line, at.end_column));
        let location = error.input_location().map(|at| (&at.file, at.line, &at.field));
        let exception = instance(py, class, error.to_string())?;
        exception.call_method1("_place", (kind, position, location))?;
        Ok(PyErr::from_value(exception))
    };
    signals::take_exception()
        .unwrap_or_else(|| Python::attach(raise).unwrap_or_else(|failure: PyErr| failure))
}
