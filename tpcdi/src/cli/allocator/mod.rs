//! The global allocator of the command, the Python module and the benchmarks.
//!
//! Queries allocate and free many large buffers on several threads, which the system's allocator does slowly. Jemalloc fits
//! them into less memory than mimalloc, but is tied to one page size and does not build everywhere.

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod jemalloc;

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
pub use jemalloc::{Allocator, give_back, keep_within};
#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
pub use mimalloc::MiMalloc as Allocator;

/// Mimalloc returns free memory by itself, in the course of the next work.
#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
pub fn give_back() {}

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
pub fn keep_within(_limit: usize) {}
