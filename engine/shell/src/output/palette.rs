//! Colour.

use std::borrow::Cow;
use std::env;

#[derive(Clone, Copy)]
pub enum Ink {
    Strong,
    Faint,
    Error,
    Keyword,
    Text,
    Number,
}

/// Colours text, or by default leaves it alone.
#[derive(Clone, Copy, Default)]
pub struct Palette {
    enabled: bool,
}

impl Palette {
    pub fn for_stream(is_terminal: bool) -> Self {
        let refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self { enabled: is_terminal && !refused }
    }

    pub fn is_enabled(self) -> bool {
        self.enabled
    }

    pub fn paint(self, ink: Ink, text: &str) -> Cow<'_, str> {
        if !self.enabled {
            return text.into();
        }
        let code = match ink {
            Ink::Strong => "1",
            Ink::Faint => "2",
            Ink::Error => "1;31",
            Ink::Keyword => "32",
            Ink::Text => "33",
            Ink::Number => "36",
        };
        format!("\x1b[{code}m{text}\x1b[0m").into()
    }
}
