//! The `tpcdi` command.

/// Queries allocate and free many large buffers on several threads, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tpcdi::cli::main(std::env::args_os().collect()).into()
}
