//! Twenty rules over ten million rows, against one query that only evaluates their conditions.

use criterion::{Criterion, Throughput};
use tpcdi_engine::{Database, Params};

use crate::{group, time_queries};

const ROWS: u64 = 10_000_000;

/// Each condition, and the same for the row with that id.
type Rule = (String, Box<dyn Fn(u64) -> bool>);

fn rules() -> Vec<Rule> {
    let of_each_kind = |n: u64| -> [Rule; 5] {
        [
            (format!("qty = {n}"), Box::new(move |id| id % 1009 == n)),
            (
                format!("price > 99{n} AND qty < 500"),
                Box::new(move |id| id % 99_991 > 99_000 + 100 * n && id % 1009 < 500),
            ),
            (
                format!("name LIKE '%{n}07'"),
                Box::new(move |id| (id % 9973).to_string().ends_with(&format!("{n}07"))),
            ),
            (format!("day = DATE '2020-01-0{}'", n + 1), Box::new(move |id| id % 1461 == n)),
            (format!("id % 100{n}3 = 0"), Box::new(move |id| id.is_multiple_of(10_003 + 10 * n))),
        ]
    };
    (0..4).flat_map(of_each_kind).collect()
}

pub fn run(criterion: &mut Criterion) {
    let connection = Database::temporary().unwrap().connect();
    let rules = rules();
    let create = format!(
        "CREATE TABLE t AS SELECT value AS id, value % 1009 AS qty, CAST(value % 99991 * 0.01 AS DECIMAL(8,2)) AS price,
            'Rider ' || (value % 9973) AS name, DATE '2020-01-01' + CAST(value % 1461 AS INT) AS day FROM range({ROWS});
         CREATE TABLE rules (name VARCHAR, condition VARCHAR)"
    );
    connection.execute(&create).unwrap();
    for (number, (condition, _)) in rules.iter().enumerate() {
        let params =
            Params::new().with("name", format!("rule {number}")).with("condition", condition.as_str());
        connection.execute_with("INSERT INTO rules VALUES ($name, $condition)", &params).unwrap();
    }
    let mut broken_rows = 0;
    let mut breaches = 0;
    for id in 0..ROWS {
        let broken = rules.iter().filter(|(_, breaks)| breaks(id)).count();
        (broken_rows, breaches) = (broken_rows + usize::from(broken > 0), breaches + broken);
    }
    let any = rules.iter().map(|(condition, _)| format!("({condition})")).collect::<Vec<_>>().join(" OR ");
    let mut validation = group(criterion, "validation");
    validation.throughput(Throughput::Elements(ROWS));
    let queries = [
        ("one query", &*format!("SELECT count(*) FROM t WHERE {any}"), broken_rows.to_string()),
        ("validate", "SELECT count(errors) FROM validate('t', 'rules')", broken_rows.to_string()),
        ("summary", "SELECT sum(broken_rows) FROM validation_summary('t', 'rules')", breaches.to_string()),
    ];
    time_queries(&mut validation, &&connection, &queries);
}
