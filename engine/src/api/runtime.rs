//! The threads that plan and run statements, and how callers wait for them.

use std::future::Future;
use std::sync::Arc;

use tokio::runtime::Builder;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::common::{Error, ErrorKind, Result, interrupted};

/// DataFusion plans by recursion, and a `UNION` of 130 queries overflows the usual 2 MiB.
/// Only the pages that are touched take up memory.
const STACK_BYTES: usize = 256 * 1024 * 1024;

#[derive(Debug)]
pub(super) struct Runtime {
    handle: tokio::runtime::Handle,
    owned: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    pub fn new(threads: usize) -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(threads).thread_stack_size(STACK_BYTES).thread_name("tpcdi-engine");
        let runtime = builder
            .build()
            .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start threads: {cause}")))?;
        Ok(Self { handle: runtime.handle().clone(), owned: Some(runtime) })
    }

    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.handle.spawn(work)
    }
}

impl Drop for Runtime {
    /// A plain drop would panic if the caller is itself async.
    fn drop(&mut self) {
        self.owned.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

/// Unlike Tokio's own blocking calls, this works on any thread, even one of another runtime.
pub(super) fn wait<T>(future: impl Future<Output = T>) -> T {
    pollster::block_on(tokio::task::unconstrained(future))
}

#[derive(Debug, Clone, Default)]
pub(super) struct Interrupter(Arc<watch::Sender<()>>);

impl Interrupter {
    pub fn interrupt(&self) {
        self.0.send_replace(());
    }

    /// Notices interrupts from now on.
    pub fn watch(&self) -> InterruptWatch {
        InterruptWatch(self.0.subscribe())
    }
}

#[derive(Debug, Clone)]
pub(super) struct InterruptWatch(watch::Receiver<()>);

impl InterruptWatch {
    pub async fn guard<T>(mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            Ok(()) = self.0.changed() => Err(interrupted()),
            outcome = work => outcome,
        }
    }
}
