//! Turns jobs that make rows into files: in parallel, in order, and in bounded memory.

mod files;
mod pipeline;
mod staging;

pub(crate) use files::Source;
pub(crate) use pipeline::{Output, run};
pub(crate) use staging::Staging;

use crate::answer_key::Tally;
use crate::text::Text;

/// Consecutive rows of one file, and what they add to its answer key.
#[derive(Default)]
pub(crate) struct Part {
    pub text: Text,
    pub tally: Tally,
}

/// What one job makes: a part for each open file. Trades fill four files at once.
pub(crate) type Parts = [Part; 4];
