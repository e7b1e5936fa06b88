//! The global allocator of the command, the Python module and the benchmarks.
//!
//! Queries allocate and free many large buffers on several threads, which the system's allocator does slowly. Jemalloc fits
//! them into less memory than mimalloc, but is tied to one page size and does not build everywhere.

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
pub use mimalloc::MiMalloc as Allocator;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
pub use tikv_jemallocator::Jemalloc as Allocator;

/// Huge pages spare most page faults. Threads share an arena for every four cores, so that one reuses what another has
/// freed, and keep a batch's buffers at hand. A thread of jemalloc's gives free pages back within ten seconds.
// SAFETY: jemalloc reads a pointer to a C string under this name, and nothing else has the name.
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[allow(unsafe_code)]
#[unsafe(export_name = "_rjem_malloc_conf")]
static SETTINGS: &u8 =
    &b"thp:always,metadata_thp:auto,narenas_ratio:0.25,oversize_threshold:0,tcache_max:262144,background_thread:true\0"[0];
