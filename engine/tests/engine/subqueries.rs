//! Random correlated queries give the answers of row-by-row evaluation.

mod generator;

use libtest_mimic::Trial;
use proptest::prelude::{Strategy, any};
use tpcdi_engine::{Connection, Database};

use self::generator::{Generator, Row, show};
use crate::{cells, check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        flat_subqueries_match_row_by_row_evaluation,
        nested_subqueries_match_row_by_row_evaluation,
        a_second_row_fails_exactly_when_an_outer_row_meets_it,
        equalities_read_the_outer_table_once,
        plans_grow_linearly_with_the_subqueries,
    ]
}

/// `None` expects the error of a second row.
fn check(connection: &Connection, generator: &Generator, sql: &str, expected: Option<Vec<Row>>) {
    let context = format!("{sql}\ntables: {:?}", generator.tables);
    match (connection.query(sql).and_then(cells), expected) {
        (Ok(mut actual), Some(expected)) => {
            let mut expected: Vec<Vec<_>> =
                expected.into_iter().map(|row| row.into_iter().map(show).collect()).collect();
            expected.sort();
            actual.sort();
            assert_eq!(actual, expected, "{context}");
        }
        (Err(error), None) if error.to_string().contains("more than one row") => {}
        (actual, expected) => panic!("{actual:?} instead of {expected:?}\n{context}"),
    }
}

fn outer_scope() -> [String; 2] {
    ["o.x".into(), "o.y".into()]
}

fn check_depth(depth: usize, cases: u32) {
    let connection = Database::temporary().unwrap().connect();
    check_property(cases, any::<u64>().no_shrink(), |seed| {
        let mut generator = Generator::new(seed, &connection);
        let (value_sql, value) = generator.value(&outer_scope(), depth);
        let (test_sql, test) = generator.condition(&outer_scope(), depth);
        let outer = generator.tables[1].iter();
        let selected = outer.clone().map(|row| vec![row[0], row[1], value(row), test(row)]).collect();
        let sql = format!("SELECT o.x, o.y, {value_sql} AS v, CAST({test_sql} AS BIGINT) AS t FROM t1 o");
        check(&connection, &generator, &sql, Some(selected));
        let passing = outer.filter(|row| test(row) == Some(1)).cloned().collect();
        check(&connection, &generator, &format!("SELECT * FROM t1 o WHERE {test_sql}"), Some(passing));
    });
}

fn flat_subqueries_match_row_by_row_evaluation() {
    check_depth(1, 100);
}

fn nested_subqueries_match_row_by_row_evaluation() {
    check_depth(2, 20);
}

fn a_second_row_fails_exactly_when_an_outer_row_meets_it() {
    let connection = Database::temporary().unwrap().connect();
    check_property(40, any::<u64>().no_shrink(), |seed| {
        let mut generator = Generator::new(seed, &connection);
        let (sql, rows) = generator.query(&outer_scope(), 0);
        let sql =
            format!("SELECT CASE WHEN o.y > 0 THEN (SELECT x FROM ({sql}) q WHERE q.y <= o.y) END FROM t1 o");
        let value = |row: &Row| {
            let mut found = rows(row);
            found.retain(|found| row[1] > Some(0) && found[1].is_some() && found[1] <= row[1]);
            (found.len() < 2).then(|| vec![found.first().and_then(|found| found[0])])
        };
        check(&connection, &generator, &sql, generator.tables[1].iter().map(value).collect());
    });
}

/// How many operators of the physical plan are scans, and how many join without a key.
fn scans_and_products(sql: &str) -> (usize, usize) {
    let connection = Database::temporary().unwrap().connect();
    connection.execute("CREATE TABLE t AS SELECT * FROM (VALUES (1, 2), (3, NULL)) v (x, y)").unwrap();
    let plan = rows(&connection, &format!("EXPLAIN {sql}")).pop().unwrap();
    let count = |operator| plan.matches(operator).count();
    (count("DataSourceExec"), count("CrossJoinExec") + count("NestedLoopJoinExec"))
}

fn equalities_read_the_outer_table_once() {
    for (sql, tables) in [
        ("SELECT (SELECT y FROM t WHERE x = o.x - 1) FROM t o", 2),
        ("SELECT (SELECT count(*) FROM (SELECT DISTINCT y FROM t WHERE x = o.x) d) FROM t o", 2),
        ("SELECT (SELECT y FROM t WHERE x = o.x ORDER BY y LIMIT 1) FROM t o", 2),
        (
            "SELECT (SELECT count(*) FROM t i WHERE x = o.x AND y > (SELECT max(y) FROM t WHERE x = o.x)) FROM t o",
            3,
        ),
        ("SELECT 1 FROM t o WHERE NOT EXISTS (SELECT * FROM t WHERE x = o.x AND y < o.y)", 2),
        ("SELECT 1 FROM t a, t b WHERE a.x = (SELECT y FROM t WHERE x = b.x)", 3),
        ("SELECT 1 FROM t a JOIN t b ON a.x = b.x AND b.y BETWEEN (SELECT y FROM t WHERE x = a.y) AND 9", 3),
    ] {
        assert_eq!(scans_and_products(sql), (tables, 0), "{sql}");
    }
}

fn plans_grow_linearly_with_the_subqueries() {
    let list: Vec<_> =
        (0..8).map(|n| format!("(SELECT sum(y) FROM t WHERE x < o.x + {n}) AS s{n}")).collect();
    assert_eq!(scans_and_products(&format!("SELECT {} FROM t o", list.join(", "))).0, 1 + 8 * 2);
}
