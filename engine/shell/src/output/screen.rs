//! What is known of the terminal.

use super::palette::Palette;

/// The terminal that a result is fitted to.
#[derive(Clone, Copy)]
pub struct Screen {
    pub max_width: usize,
    pub max_rows: Option<usize>,
    pub palette: Palette,
}
