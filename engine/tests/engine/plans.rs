//! Plans keep the steps that make them fast. A lost one changes no answer, so no other test would notice.

use std::num::NonZeroUsize;

use libtest_mimic::Trial;
use tpcdi_engine::{Connection, OpenOptions};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        filters_and_columns_reach_the_scans,
        limits_and_subqueries_get_their_operators,
        scans_skip_row_groups,
        only_a_count_of_all_rows_needs_no_scan,
        a_small_grouping_is_one_operator_and_a_join_gives_only_what_is_needed,
        the_strictest_join_comes_first,
        keys_reach_a_scan_below_a_grouping,
        conditions_with_nulls_have_keys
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
    assert_eq!(outline(&connection, exists), "LookupJoin KeyRanges [id] Projection [shop]");
}

fn scans_skip_row_groups() {
    let connection = sales();
    let folder = tempfile::tempdir().unwrap();
    let file = format!("'{}/sale.parquet'", folder.path().display());
    connection.execute(&format!("COPY sale TO {file}")).unwrap();
    for source in ["sale", &file] {
        let plan =
            rows(&connection, &format!("EXPLAIN ANALYZE SELECT qty FROM {source} WHERE id = 5")).concat();
        // A stored table rules out rows too.
        assert!(plan.contains(if source == "sale" { "(1/1)" } else { "(1/131.1 K)" }), "{plan}");
        let edges = format!(
            "SELECT id FROM {source} WHERE id BETWEEN 131071 AND 131072 OR id = 399999 OR id IS NULL"
        );
        assert_eq!(rows(&connection, &edges), ["131071", "131072", "399999"]);
    }
}

fn only_a_count_of_all_rows_needs_no_scan() {
    let connection = sales();
    connection.execute("DELETE FROM sale WHERE qty = 0; UPDATE sale SET shop = NULL WHERE id = 1").unwrap();
    for (query, count, scans) in [
        ("SELECT count(*) FROM sale", "342857", false),
        ("SELECT count(1), count(*) + 1 FROM (SELECT id + 1 FROM sale) AS s", "342857 342858", false),
        ("SELECT (SELECT count(*) FROM sale WHERE 1 = 1)", "342857", false),
        ("SELECT CASE WHEN count(*) < 9 THEN CAST(count(*) AS TINYINT) END FROM sale", "NULL", false),
        ("SELECT count(*), count(shop) FROM sale", "342857 342856", true),
        ("SELECT count(NULL) FROM sale", "0", true),
        ("SELECT count(DISTINCT 1) FROM sale", "1", true),
        ("SELECT count(*) FILTER (WHERE id < 3) FROM sale", "2", true),
        ("SELECT count(*) FROM (FROM sale LIMIT 5)", "5", true),
        ("SELECT count(*) FROM (SELECT unnest([id, qty]) FROM sale)", "685714", true),
    ] {
        assert_eq!(rows(&connection, query), [count], "{query}");
        let plan = rows(&connection, &format!("EXPLAIN {query}")).concat();
        assert_eq!(plan.contains("table sale"), scans, "{plan}");
    }
}

fn a_small_grouping_is_one_operator_and_a_join_gives_only_what_is_needed() {
    let query = "SELECT qty FROM sale JOIN (SELECT id FROM shop GROUP BY id) AS known ON known.id = shop";
    assert_eq!(outline(&sales(), query), "LookupJoin KeyRanges Aggregate [id] [shop, qty]");
}

fn the_strictest_join_comes_first() {
    let query = "SELECT count(*) FROM sale AS a JOIN sale AS b ON a.qty = b.qty JOIN shop ON shop.id = a.id WHERE name = 's1'";
    let found = outline(&sales(), query);
    assert!(found.ends_with("Filter [id, name] [id, qty] [qty]"), "{found}");
}

fn keys_reach_a_scan_below_a_grouping() {
    let query = "SELECT total FROM (SELECT shop, sum(qty) AS total FROM sale GROUP BY shop) JOIN shop ON id = shop WHERE name = 's1'";
    let plan = rows(&sales(), &format!("EXPLAIN ANALYZE {query}")).concat();
    let grouping = plan.lines().find(|line| line.contains("FirstGrouping")).unwrap();
    assert!(grouping.contains("output_rows=2,"), "{plan}");
}

/// Without them, each would try the square of the rows.
fn conditions_with_nulls_have_keys() {
    let connection = sales();
    for rest in [
        "JOIN sale AS b ON a.qty = b.qty AND a.id IS NOT DISTINCT FROM b.id",
        "JOIN sale AS b ON a.id = b.id OR (b.id IS NULL AND a.id IS NULL)",
        "WHERE (id, qty) NOT IN (SELECT id + 1, qty FROM sale)",
    ] {
        assert_eq!(rows(&connection, &format!("SELECT count(*) FROM sale AS a {rest}")), ["400000"]);
    }
}
