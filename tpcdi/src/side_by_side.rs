//! Two pieces of work at once.

use std::panic::resume_unwind;
use std::thread;

use crate::error::Result;

/// If both fail, the error is the first one's.
pub(crate) fn side_by_side<A, B: Send>(
    first: impl FnOnce() -> Result<A>,
    second: impl FnOnce() -> Result<B> + Send,
) -> Result<(A, B)> {
    thread::scope(|scope| {
        let running = scope.spawn(second);
        let (first, second) = (first(), running.join().unwrap_or_else(|panic| resume_unwind(panic)));
        Ok((first?, second?))
    })
}
