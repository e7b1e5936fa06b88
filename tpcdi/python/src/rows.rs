//! A statement's result, as tuples or as an Arrow stream. Its lock is only ever taken without the GIL.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use tpcdi_engine::arrow::array::{RecordBatch, RecordBatchReader};
use tpcdi_engine::arrow::datatypes::{FieldRef, SchemaRef};
use tpcdi_engine::arrow::error::ArrowError;
use tpcdi_engine::arrow::ffi::FFI_ArrowSchema;
use tpcdi_engine::arrow::ffi_stream::FFI_ArrowArrayStream;
use tpcdi_engine::arrow::util::display::ArrayFormatter;
use tpcdi_engine::{shown_as, type_name};

use crate::batches::{Batches, Place};
use crate::durations::{has_intervals, with_durations};
use crate::errors::{exception, from_engine};
use crate::objects::tuples;
use crate::process::OfThisProcess;
use crate::signals::{detached, take_exception};

pub const STREAM: &CStr = c"arrow_array_stream";
const SCHEMA: &CStr = c"arrow_schema";

/// How long the interpreter's end waits for the calls of other threads.
pub const PATIENCE: Duration = Duration::from_secs(1);
/// Taking the GIL back can take 5 ms, so a stream gathers batches for this long.
const GATHERING: Duration = Duration::from_millis(10);
const MOST_GATHERED: usize = 64;

type Shared = Arc<OfThisProcess<Mutex<Option<Batches>>>>;

#[pyclass(frozen, weakref, module = "tpcdi._native")]
pub struct Rows {
    batches: Shared,
    schema: SchemaRef,
    #[pyo3(get)]
    changed: Option<u64>,
    #[pyo3(get)]
    notices: Vec<String>,
}

fn with<T>(batches: &Shared, work: impl FnOnce(&mut Batches) -> tpcdi_engine::Result<T>) -> PyResult<T> {
    let outcome = batches.get()?.lock().as_mut().map(work);
    outcome.ok_or_else(|| exception("InterfaceError", "the result is closed"))?.map_err(from_engine)
}

impl Rows {
    /// Waits for the first rows, so that most errors are raised where the statement is run.
    pub fn start(rows: tpcdi_engine::Rows, keeps_rows: bool) -> PyResult<Self> {
        let (schema, changed, notices) = (rows.schema(), rows.changed(), rows.notices().to_vec());
        let mut batches = Batches::new(rows, keeps_rows);
        batches.compute(1).map_err(from_engine)?;
        Ok(Self {
            batches: Arc::new(OfThisProcess::new(Mutex::new(Some(batches)))),
            schema,
            changed,
            notices,
        })
    }

    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Batches) -> tpcdi_engine::Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || with(&self.batches, work))
    }
}

#[pymethods]
impl Rows {
    /// The name and type of each.
    #[getter]
    fn columns(&self) -> Vec<(String, String)> {
        let describe = |field: &FieldRef| (field.name().clone(), type_name(field.data_type()));
        self.schema.fields().iter().map(describe).collect()
    }

    /// The name of the first column that has intervals at any depth.
    #[getter]
    fn with_intervals(&self) -> Option<&String> {
        self.schema.fields().iter().find(|field| has_intervals(field.data_type())).map(|field| field.name())
    }

    fn fetch<'py>(&self, py: Python<'py>, most: Option<usize>) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let (mut rows, mut taken, most) = (Vec::new(), Vec::new(), most.unwrap_or(usize::MAX));
        let mut gather = || {
            while let wanted @ 1.. = most - rows.len()
                && let Some(batch) = self.with(py, |batches| batches.fetch(wanted))?
            {
                taken.push(batch.clone());
                rows.extend(tuples(py, &batch)?);
                py.check_signals()?;
            }
            Ok(())
        };
        gather().map(|()| rows).inspect_err(|_| {
            // Or the next fetch would give the rest as if it were all.
            _ = self.with(py, |batches| {
                batches.put_back(taken);
                Ok(())
            });
        })
    }

    /// The rows that a reader of all would get, which stay here too, in the types that pandas and Polars know.
    fn for_frames(&self, py: Python<'_>) -> PyResult<Self> {
        let batches = self.with(py, |batches| batches.peek(usize::MAX))?;
        let (schema, batches) =
            with_durations(&self.schema, batches).map_err(|cause| exception("DataError", cause))?;
        let batches = Arc::new(OfThisProcess::new(Mutex::new(Some(Batches::ready(batches)))));
        Ok(Self { batches, schema, changed: None, notices: Vec::new() })
    }

    /// Does what a reader of all would, which uses up the rows of a cursor.
    fn pass_over(&self, py: Python<'_>) -> PyResult<()> {
        let mut place = Place::default();
        self.with(py, |batches| {
            std::iter::from_fn(|| batches.read(&mut place).transpose()).try_for_each(|it| it.map(drop))
        })
    }

    fn rewind(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |batches| {
            batches.rewind();
            Ok(())
        })
    }

    fn compute_all(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |batches| batches.compute(usize::MAX).map(drop))
    }

    /// The first rows, as the shell shows them.
    fn preview(&self, py: Python<'_>, most: usize) -> PyResult<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        for batch in self.with(py, |batches| batches.peek(most))? {
            let options = shown_as().with_null("NULL");
            let columns = batch.columns().iter().map(|values| ArrayFormatter::try_new(values, &options));
            let columns =
                columns.collect::<Result<Vec<_>, _>>().map_err(|cause| exception("DataError", cause))?;
            let texts = |row| {
                columns
                    .iter()
                    .map(|it| it.value(row).try_to_string().unwrap_or_else(|cause| cause.to_string()))
                    .collect()
            };
            rows.extend((0..batch.num_rows()).map(texts));
        }
        Ok(rows)
    }

    fn arrow_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema =
            FFI_ArrowSchema::try_from(&*self.schema).map_err(|cause| exception("DataError", cause))?;
        PyCapsule::new_with_value(py, schema, SCHEMA)
    }

    /// It takes no row until it is read, since some libraries ask for one only to see the columns.
    fn arrow_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        self.with(py, |_| Ok(()))?;
        let (place, gathered) = Default::default();
        let stream = Stream { batches: self.batches.clone(), schema: self.schema.clone(), place, gathered };
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(stream)), STREAM)
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(self.batches.if_own().and_then(|batches| batches.try_lock_for(PATIENCE)?.take())));
    }
}

struct Stream {
    batches: Shared,
    schema: SchemaRef,
    place: Place,
    gathered: VecDeque<RecordBatch>,
}

impl Stream {
    fn gather(&mut self) -> PyResult<()> {
        let start = Instant::now();
        while self.gathered.is_empty() || self.gathered.len() < MOST_GATHERED && start.elapsed() < GATHERING {
            let read = self.batches.get()?.lock().as_mut().map(|batches| batches.read(&mut self.place));
            match read.ok_or_else(|| exception("InterfaceError", "the result is closed"))? {
                Ok(Some(batch)) => self.gathered.push_back(batch),
                Ok(None) => break,
                Err(error) => return Err(exception("Error", error)),
            }
        }
        Ok(())
    }
}

impl Iterator for Stream {
    type Item = Result<RecordBatch, ArrowError>;

    /// The reader may hold the GIL, and an engine thread needs that to free a frame's memory.
    fn next(&mut self) -> Option<Self::Item> {
        let is_dry = self.gathered.is_empty();
        let gather = |py: Python<'_>| {
            let gathered = py.detach(|| self.gather());
            // A stream can only give text, so Ctrl-C is raised anew once the reader is back in Python.
            let problem = gathered.err().map(|error| error.value(py).to_string().replace('\0', r"\0"));
            if take_exception().is_some() {
                _ = py.import("_thread").and_then(|threads| threads.call_method0("interrupt_main"));
            }
            problem
        };
        let problem = match is_dry {
            true => Python::try_attach(gather).unwrap_or_else(|| Some("Python is ending".into())),
            false => None,
        };
        problem
            .map(|problem| Err(ArrowError::ExternalError(problem.into())))
            .or_else(|| self.gathered.pop_front().map(Ok))
    }
}

impl RecordBatchReader for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
