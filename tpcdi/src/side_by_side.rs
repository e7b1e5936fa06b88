//! Two pieces of work at once, where a core would be idle.

use std::panic::resume_unwind;
use std::thread;

pub(crate) fn side_by_side<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| resume_unwind(panic)), other)
    })
}
