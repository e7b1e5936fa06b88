//! What is no difference between two warehouses of the benchmark.

/// Each dimension with a surrogate key, and its business key.
const DIMENSIONS: [(&str, &str); 5] = [
    ("Account", "AccountID"),
    ("Broker", "BrokerID"),
    ("Company", "CompanyID"),
    ("Customer", "CustomerID"),
    ("Security", "Symbol"),
];

/// `has_table` takes a name in lower case.
pub(super) fn is_one(has_table: impl Fn(&str) -> bool) -> bool {
    has_table("loadedbatches")
        && DIMENSIONS.iter().all(|(name, _)| has_table(&format!("dim{name}").to_lowercase()))
}

/// A table about the run, and not of its result.
pub(super) fn is_record(table: &str) -> bool {
    ["loadedbatches", "sourcetotals", "sourcerows"].contains(&table)
}

pub(super) fn is_clock(column: &str) -> bool {
    column.eq_ignore_ascii_case("MessageDateAndTime")
}

/// What the visibility queries see, and how often they run, depends on timing.
pub(super) fn rows_of(table: &str) -> &'static str {
    if table.eq_ignore_ascii_case("DImessages") { "WHERE MessageType NOT LIKE 'Visibility%'" } else { "" }
}

/// For a surrogate key of the table `t`, an expression that names its version, and the join that this needs.
/// One new version would otherwise change every later key.
pub(super) fn version_of(column: &str) -> Option<(String, String)> {
    let (name, key) =
        DIMENSIONS.iter().find(|(name, _)| column.eq_ignore_ascii_case(&format!("SK_{name}ID")))?;
    Some((
        format!("coalesce({name}.version, 'no version ' || t.{column})"),
        format!(
            " LEFT JOIN (SELECT {column}, min({key} || ' from ' || EffectiveDate) AS version FROM Dim{name} GROUP BY 1)
              AS {name} ON {name}.{column} = t.{column}"
        ),
    ))
}
