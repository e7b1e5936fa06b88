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
    report_engine_panics_once();
    cli::main()
}

/// The engine turns a panic on its threads into an error, as when a damaged file trips the Parquet crate.
fn report_engine_panics_once() {
    let (print, wants_trace) = (std::panic::take_hook(), std::env::var_os("RUST_BACKTRACE").is_some());
    std::panic::set_hook(Box::new(move |panic| {
        if wants_trace || std::thread::current().name() != Some("tpcdi-engine") {
            print(panic);
        }
    }));
}

/// By default freed pages go back to the kernel, which must zero them for the next statement.
/// `docs/performance.md` gives the gain.
#[allow(unsafe_code)]
fn keep_freed_memory_longer() {
    // SAFETY: setting an option is unsound only while other threads allocate, and none has started yet.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, PURGE_DELAY_MILLISECONDS) }
}
