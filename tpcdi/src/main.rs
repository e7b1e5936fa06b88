//! The `tpcdi` command.

#[global_allocator]
static ALLOCATOR: tpcdi::cli::Allocator = tpcdi::cli::Allocator;

fn main() -> std::process::ExitCode {
    tpcdi::cli::main(std::env::args_os().collect()).into()
}
