//! Runs the target that `FUZZ_TARGET` names under libFuzzer. See `fuzz/run`.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|input: &[u8]| tpcdi_fuzz::run(&TARGET, input));
