//! Keeps a password or a signature that stands in a URL out of messages.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// A password may hold a slash, and a question mark alone is part of a pattern.
static SECRETS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)(://)[^/\s:]*:\S*(@)|(://[^\s?]*\?)\S*(?:sig|signature|token|credential)=\S*").ok()
});

/// The text with `***` for each password and signature in its URLs.
pub fn without_secrets(text: &str) -> Cow<'_, str> {
    match text.contains("://").then(|| SECRETS.as_ref()).flatten() {
        Some(secrets) => secrets.replace_all(text, "${1}${3}***${2}"),
        None => text.into(),
    }
}
