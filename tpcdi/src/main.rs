//! The `tpcdi` command.

mod cli;

/// Queries allocate and free many large buffers on several threads, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc's `mi_option_purge_delay`, for which its bindings have no name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 10_000;

fn main() -> std::process::ExitCode {
    keep_freed_memory_longer();
    tpcdi_engine::silence_decoder_panics();
    cli::main()
}

/// By default freed pages go back to the kernel, which must zero them for the next statement.
/// `docs/benchmark/performance.md` gives the gain.
#[allow(unsafe_code)]
fn keep_freed_memory_longer() {
    // SAFETY: setting an option is unsound only while other threads allocate, and none has started yet.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, PURGE_DELAY_MILLISECONDS) }
}
