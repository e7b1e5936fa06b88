//! A connection to a database.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tpcdi_engine::arrow::ffi_stream::ArrowArrayStreamReader;
use tpcdi_engine::{Connection, Database, OpenOptions};

use crate::errors::{exception, from_engine};
use crate::params::params;
use crate::process::OfThisProcess;
use crate::rows::{PATIENCE, Rows, STREAM};
use crate::signals::{detached, should_stop};

#[pyclass(frozen, module = "tpcdi._native")]
pub struct Session(OfThisProcess<Mutex<Option<Handles>>>);

/// Each running call has a clone.
type Handles = Arc<(Database, Connection)>;

impl Session {
    fn with(database: Database) -> Self {
        let connection = database.connect().stopping_when(should_stop);
        Self(OfThisProcess::new(Mutex::new(Some(Arc::new((database, connection))))))
    }

    fn handles(&self) -> PyResult<Handles> {
        let handles = self.0.get()?.lock().clone();
        handles.ok_or_else(|| exception("InterfaceError", "the connection is closed"))
    }
}

#[pymethods]
impl Session {
    #[new]
    fn open(
        py: Python<'_>,
        path: Option<PathBuf>,
        read_only: bool,
        memory_limit: Option<&str>,
        threads: Option<NonZeroUsize>,
    ) -> PyResult<Self> {
        let bytes = memory_limit.map(tpcdi_shell::memory_limit).transpose();
        let bytes =
            bytes.map_err(|problem| exception("ProgrammingError", format!("memory_limit: {problem}")))?;
        let options =
            bytes.into_iter().fold(OpenOptions::new().read_only(read_only), OpenOptions::memory_limit);
        let options = threads.into_iter().fold(options, OpenOptions::threads);
        let opened = py.detach(|| path.map_or_else(|| options.open_temporary(), |path| options.open(path)));
        opened.map(Self::with).map_err(from_engine)
    }

    fn another(&self) -> PyResult<Self> {
        Ok(Self::with(self.handles()?.0.clone()))
    }

    fn query(
        &self,
        py: Python<'_>,
        sql: &str,
        values: &Bound<'_, PyAny>,
        keeps_rows: bool,
    ) -> PyResult<Rows> {
        let (handles, params) = (self.handles()?, params(values)?);
        detached(py, move || {
            Rows::start(handles.1.query_with(sql, &params).map_err(from_engine)?, keeps_rows)
        })
    }

    fn register(&self, py: Python<'_>, name: &str, stream: &Bound<'_, PyCapsule>) -> PyResult<u64> {
        let handles = self.handles()?;
        let pointer = stream.pointer_checked(Some(STREAM))?.cast().as_ptr();
        // SAFETY: a capsule of that name holds an `ArrowArrayStream`. This moves it out, and leaves one that is released.
        #[allow(unsafe_code)]
        let reader = unsafe { ArrowArrayStreamReader::from_raw(pointer) };
        let reader = reader
            .map_err(|cause| exception("DataError", format!("cannot read the columns of {name}: {cause}")))?;
        detached(py, move || handles.1.register(name, reader).map_err(from_engine))
    }

    fn check_is_open(&self) -> PyResult<()> {
        self.handles().map(drop)
    }

    fn in_transaction(&self, py: Python<'_>) -> PyResult<bool> {
        let handles = self.handles()?;
        Ok(py.detach(move || handles.1.in_transaction()))
    }

    fn interrupt(&self) -> PyResult<()> {
        self.handles().map(|handles| handles.1.interrupt())
    }

    /// With `stops_calls` it waits for those of other threads to fail, since they keep a temporary database on disk.
    fn close(&self, py: Python<'_>, stops_calls: bool) {
        let Some(handles) = self.0.if_own().and_then(|handles| handles.lock().take()) else { return };
        py.detach(move || {
            let start = Instant::now();
            while stops_calls && start.elapsed() < PATIENCE {
                handles.1.interrupt();
                if Arc::strong_count(&handles) == 1 {
                    break;
                }
                thread::sleep(Duration::from_millis(5));
            }
        });
    }
}
