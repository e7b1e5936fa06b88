//! The threads that plan and run statements, and how callers wait for them.

use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{self, SendError};
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use std::time::Duration;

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

    /// What `start` spawns runs on these threads.
    pub fn within<T>(&self, start: impl FnOnce() -> T) -> T {
        let _entered = self.handle.enter();
        start()
    }

    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.handle.spawn(work)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.owned.take().into_iter().for_each(shut_down);
    }
}

/// Ends the runtime's threads without waiting for them. Unlike a plain drop, this works on an async thread too.
///
/// Tokio's `shutdown_background` detaches threads while they end, and then glibc's `pthread_detach` can read a stack
/// that is already unmapped. So another thread joins them, and it cannot end before it is itself detached.
pub fn shut_down(runtime: tokio::runtime::Runtime) {
    let (sender, receiver) = mpsc::channel();
    drop(thread::Builder::new().name("tpcdi-shutdown".into()).spawn(move || drop(receiver.recv())));
    // Only if that thread could not start.
    if let Err(SendError(runtime)) = sender.send(runtime) {
        runtime.shutdown_background();
    }
}

/// Unlike Tokio's own blocking calls, this works on any thread, even one of another runtime.
pub(super) fn wait<T>(future: impl Future<Output = T>) -> T {
    pollster::block_on(tokio::task::unconstrained(future))
}

/// How often a caller that waits is asked whether to give up.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Default)]
pub(super) struct Interrupter {
    signal: Arc<watch::Sender<()>>,
    pub should_stop: Option<fn() -> bool>,
}

impl Interrupter {
    pub fn interrupt(&self) {
        self.signal.send_replace(());
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.should_stop.is_some_and(|should_stop| should_stop())
    }

    /// Notices interrupts from now on.
    pub fn watch(&self) -> InterruptWatch {
        InterruptWatch { signal: self.signal.subscribe(), should_stop: self.should_stop }
    }
}

#[derive(Debug, Clone)]
pub(super) struct InterruptWatch {
    signal: watch::Receiver<()>,
    should_stop: Option<fn() -> bool>,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl InterruptWatch {
    pub async fn guard<T>(mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            Ok(()) = self.signal.changed() => Err(interrupted()),
            outcome = work => outcome,
        }
    }

    /// Blocks until the work is done, or is to be given up.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let work = self.clone().guard(work);
        let Some(should_stop) = self.should_stop else { return wait(work) };
        let mut work = pin!(tokio::task::unconstrained(work));
        let waker = Arc::new(Unpark(thread::current())).into();
        while !should_stop() {
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => thread::park_timeout(PATIENCE),
            }
        }
        Err(interrupted())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_that_is_dropped_on_its_own_thread_ends_its_tasks() {
        let runtime = Runtime::new(2).unwrap();
        let endless = runtime.spawn(std::future::pending::<()>());
        runtime.handle.clone().spawn(async move { drop(runtime) });
        assert!(wait(endless).unwrap_err().is_cancelled());
    }
}
