//! Measuring text, and making it safe for a terminal.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const ELLIPSIS: &str = "…";

/// Whether a terminal would act on a character: by moving the cursor, or by reordering the line.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with control characters spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, is_control)
}

/// Like [`printable`], but it keeps line ends and tabs.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    spell_out(text, |character| is_control(character) && !matches!(character, '\n' | '\t'))
}

fn spell_out(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_unsafe) {
        return text.into();
    }
    let mut spelled = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            spelled.extend(character.escape_default());
        } else {
            spelled.push(character);
        }
    }
    spelled.into()
}

/// The terminal columns that printable text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// Cuts printable text that is wider than `limit`, and marks the cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if width(text) <= limit {
        return text.into();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < limit
    };
    let mut kept: String = text.chars().take_while(fits).collect();
    // A sequence, such as an emoji with a selector, can be wider than its characters.
    while width(&kept) >= limit && kept.pop().is_some() {}
    (kept + ELLIPSIS).into()
}
