//! Columns that Parquet stores as integers, in its `DELTA_BINARY_PACKED` form.
//!
//! Most cells are such, and the Parquet crate's encoder and decoder make several passes over each, or take them singly.

mod decode;
mod encode;

pub(super) use decode::IntegerPages;
pub(super) use encode::{IntegerChunk, pack_run};

/// Values whose differences share one least difference.
const BLOCK: usize = 256;
/// Values whose differences share one width.
const MINIBLOCK: usize = 64;
/// Marks a file whose integer pages are all in the layout that this module writes.
pub(super) const CREATED_BY: &str = "tpcdi version 1.0.0";

/// Calls a function with the width as a constant, so that the compiler unrolls it into plain shifts.
macro_rules! by_width {
    ($function:ident($input:expr, $width:expr, $output:expr)) => {
        by_width!($function, $input, $width, $output, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
    };
    ($function:ident, $input:expr, $width:expr, $output:expr, $($constant:literal)*) => {
        match $width {
            $($constant => $function($input, $constant, $output),)*
            other => $function($input, other, $output),
        }
    };
}
use by_width;

/// Written out in eights, since the compiler would not unroll so long a loop.
macro_rules! for_each_in_miniblock {
    ($position:ident => $body:expr) => {
        for_each_in_miniblock!($position, $body, 0 8 16 24 32 40 48 56)
    };
    ($position:ident, $body:expr, $($first:literal)*) => {
        $(for $position in $first..$first + 8 {
            $body
        })*
    };
}
use for_each_in_miniblock;
