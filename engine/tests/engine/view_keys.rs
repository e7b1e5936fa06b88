//! Surrogate keys in a view stay with their partitions, and a view stays one possible result where ties allow several.

use std::collections::{BTreeMap, BTreeSet};

use libtest_mimic::Trial;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use proptest::prop_oneof;
use tpcdi_engine::Database;

use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![a_partition_keeps_its_key, a_tie_is_settled_once]
}

/// Each gives a key, the two columns of its partition, and further values.
const DIMENSIONS: [&str; 5] = [
    "SELECT version, shop, day, lead(day) OVER (PARTITION BY shop ORDER BY day) AS until, state[1] AS name, state[2] AS staff
    FROM (
        SELECT surrogate_key_int64() AS version, shop, day, max_by(list(name, staff), received) AS state
        FROM change GROUP BY shop, day
    )",
    "SELECT surrogate_key_int64() OVER (PARTITION BY shop, day) AS version, shop, day,
        lead(day) OVER (PARTITION BY shop ORDER BY day) AS until, name
    FROM change WHERE row_number() OVER (PARTITION BY shop, day ORDER BY received DESC) = 1",
    "SELECT surrogate_key_int64() OVER (PARTITION BY shop, since) AS version, shop, since,
        lead(since) OVER (PARTITION BY shop ORDER BY since) AS until
    FROM (
        SELECT *, list_first_difference(starts, lag(starts) OVER (PARTITION BY shop ORDER BY starts)) AS since
        FROM (
            SELECT c.shop, list_sort_asc_null_last(list(c.day, greatest(c.day, o.day))) AS starts
            FROM change AS c JOIN change AS o ON o.shop = c.staff AND o.day >= c.day - 1
        )
    )",
    "SELECT k.*, c.name FROM (SELECT surrogate_key_int64() AS version, staff, day FROM change GROUP BY ALL) AS k
    LEFT JOIN change AS c ON c.shop = k.staff",
    "SELECT surrogate_key_int64() OVER (PARTITION BY [shop, day], name) AS version, [shop, day] AS pair, name FROM change",
];

fn write() -> impl Strategy<Value = String> {
    prop_oneof![
        4 => (0..4_u8, 0..5_u8, 0..4_u8).prop_map(|(shop, day, staff)| {
            format!("INSERT INTO change SELECT {shop}, {day}, coalesce(max(received), 0) + 1, 'n{staff}', {staff} FROM change")
        }),
        1 => (0..4_u8, 0..5_u8).prop_map(|(shop, day)| format!("DELETE FROM change WHERE shop = {shop} AND day >= {day}")),
        1 => (0..4_u8).prop_map(|staff| format!("UPDATE change SET day = day - 1 WHERE staff = {staff}")),
    ]
}

fn a_partition_keeps_its_key() {
    let rounds = vec((vec(write(), 1..5), proptest::bool::weighted(0.2)), 4..8);
    check_property(40, (0..DIMENSIONS.len(), vec(write(), 0..10), rounds), |(dimension, first, rounds)| {
        let query = DIMENSIONS[dimension];
        let connection = Database::temporary().unwrap().connect();
        let table = "CREATE TABLE change (shop INT, day INT, received INT, name TEXT, staff INT)";
        connection
            .execute(&format!("{table}; {}; CREATE MATERIALIZED VIEW v AS {query}", first.join(";")))
            .unwrap();
        let sorted = |columns: &str, source: &str| {
            rows(&connection, &format!("SELECT {columns} FROM ({source}) ORDER BY ALL"))
        };
        assert_eq!(sorted("*", "FROM v"), sorted("*", query));
        let keys = || {
            let pairs = rows(&connection, "SELECT DISTINCT key, one, other FROM v AS v (key, one, other)");
            let keys: BTreeMap<_, _> = pairs
                .iter()
                .map(|row| row.split_once(' ').unwrap())
                .map(|(key, rest)| (rest.to_owned(), key.to_owned()))
                .collect();
            assert!(
                keys.len() == pairs.len() && keys.values().collect::<BTreeSet<_>>().len() == pairs.len(),
                "{pairs:?}"
            );
            keys
        };
        let mut before = keys();
        let mut used: BTreeSet<_> = before.values().cloned().collect();
        for (writes, is_full) in rounds {
            let refresh = format!(
                "{}; REFRESH MATERIALIZED VIEW v {}",
                writes.join(";"),
                if is_full { "FULL" } else { "" }
            );
            assert_eq!(rows(&connection, &refresh)[0].starts_with("v full"), is_full);
            assert_eq!(sorted("* EXCLUDE (version)", "FROM v"), sorted("* EXCLUDE (version)", query));
            let after = keys();
            for (partition, key) in &after {
                assert!(
                    before.get(partition).map_or_else(|| used.insert(key.clone()), |old| old == key),
                    "{partition}"
                );
            }
            before = after;
        }
    });
}

/// Each person has several rows of one time, and must be counted in exactly one of their cities.
fn a_tie_is_settled_once() {
    check_property(15, vec((0..6_u8, 0..4_u8, any::<bool>()), 10..30), |steps| {
        let connection = Database::temporary().unwrap().connect();
        let setup = "CREATE TABLE stay (person INT, city INT, at INT);
            CREATE MATERIALIZED VIEW v AS SELECT city, array_agg(person) AS people
            FROM (FROM stay QUALIFY row_number() OVER (PARTITION BY person ORDER BY at) = 1) GROUP BY city";
        connection.execute(setup).unwrap();
        for (person, city, leaves) in steps {
            let write = match leaves {
                true => format!("DELETE FROM stay WHERE person = {person} AND city <= {city}"),
                false => {
                    format!("INSERT INTO stay VALUES ({person}, {city}, 0), ({person}, {}, 0)", 3 - city)
                }
            };
            assert!(!rows(&connection, &format!("{write}; REFRESH MATERIALIZED VIEW v"))[0].contains("full"));
            let counted = "SELECT person FROM (SELECT city, unnest(people) AS person FROM v) SEMI JOIN stay USING (person, city) ORDER BY 1";
            assert_eq!(
                rows(&connection, counted),
                rows(&connection, "SELECT DISTINCT person FROM stay ORDER BY 1")
            );
            assert_eq!(
                rows(&connection, "SELECT count(*) FROM (SELECT unnest(people) FROM v)"),
                rows(&connection, "SELECT count(DISTINCT person) FROM stay")
            );
        }
    });
}
