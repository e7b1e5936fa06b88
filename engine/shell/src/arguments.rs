//! The arguments of dot commands.

use std::path::PathBuf;

use anyhow::bail;

/// Splits at white space outside quotes. A backslash keeps the punctuation or space after it, as in
/// the paths that Tab completes. A semicolon at the end is a habit from SQL, and is dropped.
pub fn split(text: &str) -> anyhow::Result<Vec<String>> {
    let mut arguments = Vec::new();
    let mut current: Option<String> = None;
    let mut quote = None;
    let mut characters = text.trim_end().trim_end_matches(';').chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            _ if quote == Some(character) => quote = None,
            '\'' | '"' if quote.is_none() && current.is_none() => {
                quote = Some(character);
                current = Some(String::new());
            }
            '\\' if cfg!(unix) && quote != Some('\'') => {
                let kept = characters.next_if(|next| !next.is_alphanumeric());
                current.get_or_insert_default().push(kept.unwrap_or(character));
            }
            _ if quote.is_none() && character.is_whitespace() => arguments.extend(current.take()),
            _ => current.get_or_insert_default().push(character),
        }
    }
    if let Some(quote) = quote {
        bail!("the quote {quote} is not closed");
    }
    arguments.extend(current);
    Ok(arguments)
}

/// Reads a leading `~/` as the home folder.
pub fn path(argument: &str) -> PathBuf {
    let in_home = argument.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| argument.into())
}

/// Words to add to an error: the name that `typed` was most likely meant to be, if one is near.
pub fn suggestion<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let distance = |name: &str| {
        if typed.len() > 2 && name.starts_with(&typed) { 1 } else { strsim::osa_distance(&typed, name) }
    };
    let nearest = names.min_by_key(|name| (distance(name), name.len()));
    let near = nearest.filter(|name| distance(name) <= typed.len().div_ceil(3));
    near.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}
