//! Progress on a terminal. Elsewhere nothing is drawn.

use std::time::Duration;

use crate::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// Shows one bar for whichever stage `work` is in, and clears it afterwards.
pub fn with_bar<T>(work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T) -> T {
    let style = ProgressStyle::with_template("{prefix:<10} {bar:30} {pos}/{len} {elapsed} {wide_msg}");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    let outcome = work(&|progress| {
        bar.set_prefix(progress.stage.to_owned());
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(progress.latest.to_owned());
    });
    bar.finish_and_clear();
    outcome
}
