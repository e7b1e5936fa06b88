//! The manual of every function that a session has.

use std::collections::BTreeMap;

use datafusion::execution::SessionState;
use datafusion::logical_expr::Documentation;

use crate::bind::{AGGREGATE_SHORTHANDS, SCALAR_SHORTHANDS, name_in};
use crate::formats::READERS;
use crate::resolve::{RECORDS, TABLE_CHANGES, VALIDATORS};

/// What a function's manual says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionInfo {
    /// The name to call it by.
    pub name: String,
    /// Its other names.
    pub aliases: Vec<String>,
    /// `scalar`, `aggregate`, `window` or `table`.
    pub kind: &'static str,
    /// The form of a call.
    pub syntax: String,
    /// What it does. Empty if it has no manual.
    pub description: String,
    /// Each argument's name and meaning.
    pub arguments: Vec<(String, String)>,
    /// An example, as Markdown.
    pub example: Option<String>,
}

/// Sorted by name.
pub(crate) fn list_functions(session: &SessionState) -> Vec<FunctionInfo> {
    let mut all = BTreeMap::new();
    let mut add = |kind, name: &str, aliases: &[String], manual: Option<&Documentation>| {
        let info = FunctionInfo {
            name: name.into(),
            aliases: aliases.to_vec(),
            kind,
            syntax: manual.map_or_else(|| format!("{name}(...)"), |manual| manual.syntax_example.clone()),
            description: manual.map(|manual| manual.description.clone()).unwrap_or_default(),
            arguments: manual.and_then(|manual| manual.arguments.clone()).unwrap_or_default(),
            example: manual.and_then(|manual| manual.sql_example.clone()),
        };
        all.insert((name.to_owned(), kind), info);
    };
    let manual = |syntax: &str, description: &str| {
        Documentation::builder(Default::default(), description, syntax).build()
    };
    for (syntax, meaning) in SCALAR_SHORTHANDS {
        add("scalar", name_in(syntax), &[], Some(&manual(syntax, &format!("The same as `{meaning}`."))));
    }
    for (syntax, _, description) in AGGREGATE_SHORTHANDS {
        add("aggregate", name_in(syntax), &[], Some(&manual(syntax, description)));
    }
    // A function is registered under each alias too, where another may since have taken its own name.
    for (_, function) in session.scalar_functions().iter().filter(|(name, function)| *name == function.name())
    {
        add("scalar", function.name(), function.aliases(), function.documentation());
    }
    for (_, function) in
        session.higher_order_functions().iter().filter(|(name, function)| *name == function.name())
    {
        add("scalar", function.name(), function.aliases(), function.documentation());
    }
    for (_, function) in
        session.aggregate_functions().iter().filter(|(name, function)| *name == function.name())
    {
        add("aggregate", function.name(), function.aliases(), function.documentation());
    }
    for (_, function) in session.window_functions().iter().filter(|(name, function)| *name == function.name())
    {
        add("window", function.name(), function.aliases(), function.documentation());
    }
    let readers = READERS.iter().map(|reader| (reader.name, reader.syntax, reader.description));
    let series = [
        (
            "generate_series",
            "generate_series(start, stop [, step])",
            "The values from `start` up to and including `stop`.",
        ),
        (
            "range",
            "range([start,] stop [, step])",
            "The values from `start`, or 0, up to but not including `stop`.",
        ),
    ];
    let records = RECORDS.iter().map(|record| (record.name, record.syntax, record.description));
    for (name, syntax, description) in
        readers.chain(VALIDATORS).chain(records).chain([TABLE_CHANGES]).chain(series)
    {
        add("table", name, &[], Some(&manual(syntax, description)));
    }
    all.into_values().collect()
}
