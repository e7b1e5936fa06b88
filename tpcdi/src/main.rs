//! The `tpcdi` command.

/// Queries allocate and free many large buffers on several threads, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: tpcdi::cli::Allocator = tpcdi::cli::Allocator;

fn main() -> std::process::ExitCode {
    tpcdi::cli::main(std::env::args_os().collect()).into()
}
