//! Plans keep the steps that make them fast. A lost one changes no answer, so no other test would notice.

use std::num::NonZeroUsize;

use libtest_mimic::Trial;
use tpcdi_engine::{Connection, OpenOptions};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        filters_and_columns_reach_the_scans,
        limits_and_subqueries_get_their_operators,
        scans_skip_row_groups
    ]
}

fn sales() -> Connection {
    let connection =
        OpenOptions::new().threads(NonZeroUsize::new(2).unwrap()).open_temporary().unwrap().connect();
    let tables =
        "CREATE TABLE sale AS SELECT value AS id, value % 100 AS shop, value % 7 AS qty FROM range(400000);
        CREATE TABLE shop AS SELECT value AS id, 's' || value AS name FROM range(100)";
    connection.execute(tables).unwrap();
    connection
}

/// The operators from the top down. A scan has its columns.
fn outline(connection: &Connection, query: &str) -> String {
    let plan = rows(connection, &format!("EXPLAIN {query}")).pop().unwrap();
    let operator = |line: &str| match line.split_once("columns=") {
        Some((_, columns)) => columns.to_owned(),
        None => line.trim().split([' ', ':']).next().unwrap().trim_end_matches("Exec").to_owned(),
    };
    plan.trim_start_matches("physical_plan").trim().lines().map(operator).collect::<Vec<_>>().join(" ")
}

fn filters_and_columns_reach_the_scans() {
    let query = "SELECT name, sum(qty) FROM sale JOIN shop ON sale.shop = shop.id WHERE sale.id < 10 AND name <> 's1' GROUP BY name";
    let found = outline(&sales(), query);
    assert!(found.ends_with("LookupJoin KeyRanges Filter [id, name] Filter [id, shop, qty]"), "{found}");
}

fn limits_and_subqueries_get_their_operators() {
    let connection = sales();
    let top = rows(&connection, "EXPLAIN SELECT id FROM sale ORDER BY qty, id LIMIT 3").concat();
    assert!(top.contains("TopK(fetch=3)") && top.contains("columns=[id, qty]"), "{top}");
    let exists = "SELECT id FROM shop WHERE EXISTS (FROM sale WHERE sale.shop = shop.id)";
    assert_eq!(outline(&connection, exists), "HashJoin KeyRanges [id] Projection [shop]");
}

fn scans_skip_row_groups() {
    let connection = sales();
    let folder = tempfile::tempdir().unwrap();
    let file = format!("'{}/sale.parquet'", folder.path().display());
    connection.execute(&format!("COPY sale TO {file}")).unwrap();
    for source in ["sale", &file] {
        let plan =
            rows(&connection, &format!("EXPLAIN ANALYZE SELECT qty FROM {source} WHERE id = 5")).concat();
        assert!(plan.contains("(1/131.1 K)"), "{plan}");
        let edges = format!(
            "SELECT id FROM {source} WHERE id BETWEEN 131071 AND 131072 OR id = 399999 OR id IS NULL"
        );
        assert_eq!(rows(&connection, &edges), ["131071", "131072", "399999"]);
    }
}
