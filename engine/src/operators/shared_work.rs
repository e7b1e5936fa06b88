//! Work whose result all partitions of an operator need.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::{fmt, mem};

use datafusion::error::{DataFusionError, Result};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryFutureExt};
use parking_lot::Mutex;

type Work<T> = Shared<BoxFuture<'static, Result<Arc<T>, Arc<DataFusionError>>>>;

/// Whichever partition asks first starts it. The result is freed once each has asked, and is done with it.
pub(crate) struct SharedWork<T> {
    partitions: usize,
    /// With the number of partitions that have yet to ask.
    started: Mutex<Option<(Work<T>, usize)>>,
}

impl<T: Send + Sync + 'static> SharedWork<T> {
    pub fn new(partitions: usize) -> Self {
        Self { partitions, started: Mutex::new(None) }
    }

    /// `work` must not refer to the operator, which keeps it.
    pub fn get<F>(&self, work: F) -> BoxFuture<'static, Result<Arc<T>>>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let mut started = self.started.lock();
        let start = || (work.map_ok(Arc::new).map_err(Arc::new).boxed().shared(), self.partitions);
        let (work, awaited) = started.take().unwrap_or_else(start);
        *started = (awaited > 1).then(|| (work.clone(), awaited - 1));
        let may_wake_others = self.partitions > 1;
        async move {
            let was_done = work.peek().is_some();
            let outcome = work.await.map_err(DataFusionError::Shared);
            if may_wake_others && !was_done {
                make_way().await;
            }
            outcome
        }
        .boxed()
    }
}

/// Tokio keeps the task that was woken last for the waker's thread, where an idle one cannot take it. So this task goes into
/// the queue, where it can be taken. `yield_now` would put it aside instead.
async fn make_way() {
    let mut has_left = false;
    poll_fn(|context| {
        if mem::replace(&mut has_left, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

impl<T> fmt::Debug for SharedWork<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SharedWork").finish_non_exhaustive()
    }
}
