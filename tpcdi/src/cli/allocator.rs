//! When mimalloc gives freed memory back to the system.
#![allow(unsafe_code)]

use std::ffi::c_long;
use std::thread;
use std::time::Duration;

/// `mi_option_purge_delay`, for which its bindings have no name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
const KEPT_FOR: Duration = Duration::from_secs(10);

/// By default freed pages soon go back to the kernel, which must zero them for the next statement. Yet none does while
/// the program is idle, as a shell is. `docs/benchmark/performance.md` gives the gain.
pub fn keep_freed_memory_briefly() {
    // SAFETY: setting an option is unsound only while other threads allocate, and none has started yet.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, KEPT_FOR.as_millis() as c_long) }
    thread::spawn(|| {
        loop {
            thread::sleep(KEPT_FOR);
            // SAFETY: any thread may call it at any time. It touches only memory that is free.
            unsafe { libmimalloc_sys::mi_collect(true) }
        }
    });
}
