//! A forked child has a copy of each handle, and none of the threads behind it.

use std::{mem, process};

use pyo3::PyResult;

use crate::errors::exception;

/// A child cannot use the value, which would hang. Nor does it drop it, which would remove the parent's temporary files.
pub struct OfThisProcess<T> {
    value: Option<T>,
    process: u32,
}

impl<T> OfThisProcess<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), process: process::id() }
    }

    pub fn get(&self) -> PyResult<&T> {
        self.if_own().ok_or_else(|| {
            exception("InterfaceError", "this belongs to the parent process; connect again after a fork")
        })
    }

    pub fn if_own(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.process == process::id())
    }
}

impl<T> Drop for OfThisProcess<T> {
    fn drop(&mut self) {
        if self.if_own().is_none() {
            mem::forget(self.value.take());
        }
    }
}
