//! `tpcdi._native`: the engine's sessions and results, for the Python code in `../tpcdi`, which gives them their public form.

mod batches;
mod durations;
mod errors;
mod objects;
mod params;
mod process;
mod rows;
mod session;
mod signals;

#[global_allocator]
static ALLOCATOR: tpcdi::cli::Allocator = tpcdi::cli::Allocator;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::rows::Rows;
    #[pymodule_export]
    use super::session::Session;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        tpcdi_engine::silence_decoder_panics();
        Ok(())
    }

    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| tpcdi::cli::main(words))
    }
}
