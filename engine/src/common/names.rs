//! The names of tables, views and macros.
//!
//! One that is in a schema has the schema's name and a dot before its own, as one text. So whatever takes a name, from SQL,
//! from Rust or in a rule, takes `staging.orders` too.

/// The schema of all that is stored and names no other.
pub(crate) const MAIN: &str = "main";
/// The schema of all that is temporary.
pub(crate) const TEMP: &str = "temp";
pub(crate) const INFORMATION_SCHEMA: &str = "information_schema";
/// What the database is called in a name of three parts.
pub(crate) const DATABASE: &str = "tpcdi";

/// The form in which names are compared, and in which DataFusion sees them.
pub(crate) fn fold_case(name: &str) -> String {
    name.to_lowercase()
}

/// For SQL that a message suggests.
pub(crate) fn as_sql(name: &str) -> String {
    let is_word =
        name.starts_with(char::is_alphabetic) && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    if is_word { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Whether `qualifier`, before a column's name, means the item of `FROM` that is written as `table`. Both are case-folded.
pub(crate) fn qualifies(qualifier: &str, table: &str) -> bool {
    let qualifier = match qualifier.split_once('.') {
        Some((DATABASE, rest)) if rest.contains('.') => rest,
        _ => qualifier,
    };
    qualifier == table
        || table.split_once('.').is_some_and(|(_, own)| own == qualifier)
        || qualifier.split_once('.') == Some((MAIN, table))
}
