//! A decoder such as the Parquet crate panics on some damaged files, where it should give an error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Whatever `decode` has used must not be used after an error.
pub(crate) fn without_panic<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let was_decoding = IS_DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    match outcome {
        Ok(outcome) => outcome.map_err(|cause| cause.to_string()),
        Err(_) => Err("its content is not as the Parquet format lays down".into()),
    }
}

/// Keeps the process's panic hook from printing the Parquet crate's panics on damaged files, which a statement reports as
/// errors. Any other panic is printed as before.
pub fn silence_decoder_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_DECODING.get() {
            print(panic);
        }
    }));
}
