//! Runs the target that `FUZZ_TARGET` names under libFuzzer. See `engine/fuzz/run`.

#![no_main]

use std::panic;
use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());

/// libFuzzer stops at any panic. One in another crate counts only if the engine lets it through as an internal error.
fn stop_at_own_panics() {
    let stop = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|at| !at.file().contains("/registry/src/")) {
            stop(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: stop_at_own_panics(), |input: &[u8]| tpcdi_fuzz::run(&TARGET, input));
