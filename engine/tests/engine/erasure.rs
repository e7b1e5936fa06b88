//! After `ERASE`, no file in the database's folder holds the values, in any encoding.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use tpcdi_engine::{Connection, Database};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_history_keeps_nothing_of_the_key,
        a_plain_table_keeps_nothing_of_what_the_rows_once_were,
        the_pieces_of_a_damaged_line_go_too,
        an_earlier_value_or_a_dropped_copy_is_pointed_out,
        materialized_views_keep_nothing_either,
        it_takes_effect_with_the_commit,
        a_reader_of_the_old_version_is_told_why_it_fails
    ]
}

/// Every value of the person has one of these in it.
const SECRETS: [&str; 2] = ["secret", "987654321"];

/// Those with a secret in their bytes or, for Parquet, in any cell of any row, deleted or not.
fn files_with_secrets(database: &Path) -> Vec<PathBuf> {
    let reader = Database::temporary().unwrap().connect();
    let has_secret = |path: &PathBuf| {
        let mut text = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        if path.extension().is_some_and(|it| it == "parquet") {
            text += &rows(&reader, &format!("FROM read_parquet('{}')", path.display())).concat();
        }
        SECRETS.iter().any(|secret| text.contains(secret))
    };
    let all = glob::glob(&format!("{}/**/*", database.display())).unwrap().map(Result::unwrap);
    all.filter(|path| path.is_file()).filter(has_secret).collect()
}

fn erase(connection: &Connection, database: &Path, sql: &str) -> Vec<String> {
    assert!(!files_with_secrets(database).is_empty());
    let notices = connection.query(sql).unwrap().notices().to_vec();
    assert_eq!(files_with_secrets(database), [] as [PathBuf; 0]);
    let report = Database::check(database).unwrap();
    assert!(report.problems.is_empty() && report.unused_files == 0, "{report:?}");
    notices
}

fn a_history_keeps_nothing_of_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("db");
    let connection = Database::open(&database).unwrap().connect();
    let others: String = (1..40_000).map(|id| format!("north,{id},Name {id},{}\n", id % 50)).collect();
    let days = [
        "secret shop,987654321,Ada secret,30\n",
        // Rejected: for a value, for its key, and for a field too few. The last row is another's.
        "secret shop,987654321,Ada secret,old\nnorth,98765432l,Ada secret,30\nnorth,50001,Bo,unknown\n",
        "secret shop,987654321,Ada secret-Lund,31\n987654321,secret\n",
        "",
    ];
    for (day, lines) in days.iter().enumerate() {
        let path = folder.path().join(format!("{day}.csv"));
        fs::write(&path, format!("shop,id,name,age\n{others}{lines}")).unwrap();
        let apply = format!(
            "APPLY SNAPSHOT INTO t FROM '{}' KEYS (id) AS OF {day} SCOPE (shop) TRACK HISTORY ON name REJECTS INTO bad",
            path.display()
        );
        let create = "CREATE TABLE IF NOT EXISTS t (shop VARCHAR, id BIGINT, name VARCHAR, age INT, sk BIGINT, valid_from INT, valid_to INT, is_current BOOLEAN)";
        connection.execute(&format!("{create}; {apply}")).unwrap();
    }
    connection.execute("CREATE TABLE other AS SELECT 1 AS id; INSERT INTO other VALUES (2); ALTER TABLE t RENAME TO people").unwrap();
    // What a killed load leaves behind.
    fs::copy(&files_with_secrets(&database)[0], database.join(format!("data/{:016x}{:016x}.parquet", 8, 1)))
        .unwrap();

    let notices = erase(&connection, &database, "ERASE FROM people WHERE name = 'Ada secret-Lund'");
    assert!(notices.concat().contains("such as other"), "{notices:?}");
    assert_eq!(rows(&connection, "SELECT count(*), count(DISTINCT id) FROM people"), ["39999 39999"]);
    assert_eq!(rows(&connection, "SELECT raw FROM bad"), ["north,50001,Bo,unknown"]);
    assert_eq!(rows(&connection, "FROM other VERSION AS OF 6"), ["1"]);
    for sql in ["FROM t VERSION AS OF 3", "RESTORE TABLE people TO VERSION AS OF 3"] {
        assert!(connection.execute(sql).unwrap_err().to_string().contains("ERASE has given up"), "{sql}");
    }
    // The record of the others still works.
    assert_eq!(rows(&connection, "WITHDRAW FROM people AS OF 0"), ["0 39999 0 0 0 0"]);
}

fn a_plain_table_keeps_nothing_of_what_the_rows_once_were() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    let script = "CREATE TABLE t AS SELECT 7 AS id, 'secret 1' AS name;
        CREATE OR REPLACE TABLE t AS SELECT value AS id, if(value = 7, 'secret 2', 'x') AS name, if(value = 7, 987654321, 0) AS pin FROM range(50);
        INSERT INTO t VALUES (70, 'secret 3', 0), (71, 'y', 0);
        UPDATE t SET name = 'anonymous' WHERE id = 7;
        DELETE FROM t WHERE id = 70;
        ALTER TABLE t DROP COLUMN pin";
    connection.execute(script).unwrap();
    erase(&connection, folder.path(), "ERASE FROM t WHERE id IN (7, 70)");
    assert_eq!(rows(&connection, "SELECT count(*), sum(id) FROM t"), ["50 1289"]);
}

fn it_takes_effect_with_the_commit() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    connection.execute("CREATE TABLE a AS FROM (VALUES (1, 'secret'), (2, 'x')) AS v (id, name); CREATE TABLE b AS FROM a").unwrap();
    connection.execute("BEGIN; ERASE FROM a WHERE id = 1; ROLLBACK").unwrap();
    assert_eq!(rows(&connection, "SELECT count(*) FROM a VERSION AS OF 1"), ["2"]);
    let script = "BEGIN; INSERT INTO a VALUES (1, 'secret too'); ERASE FROM a WHERE id = 1; ERASE FROM b WHERE id = 1; COMMIT";
    erase(&connection, folder.path(), script);
    assert_eq!(rows(&connection, "FROM a UNION ALL FROM b"), ["2 x", "2 x"]);
}

fn a_reader_of_the_old_version_is_told_why_it_fails() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let (writer, reader) = (database.connect(), database.connect());
    writer.execute("CREATE TABLE t AS FROM (VALUES (1, 'secret'), (2, 'x')) AS v (id, name); CREATE TABLE u AS SELECT 5").unwrap();
    reader.execute("BEGIN").unwrap();
    erase(&writer, folder.path(), "ERASE FROM t WHERE id = 1");
    assert!(
        reader
            .execute("FROM t")
            .unwrap_err()
            .to_string()
            .contains("ERASE has given up this version of table t")
    );
    assert_eq!(rows(&reader, "FROM u"), ["5"]);
}

fn the_pieces_of_a_damaged_line_go_too() {
    for damaged in
        ["ada@secret.org,Ada secret", "ada@secret.org;Ada secret;4", "Ada secret,ADA@secret.org,4,x"]
    {
        let folder = tempfile::tempdir().unwrap();
        let database = folder.path().join("db");
        let connection = Database::open(&database).unwrap().connect();
        for (day, line) in ["ada@secret.org,Ada secret,4", damaged].into_iter().enumerate() {
            let path = folder.path().join(format!("{day}.csv"));
            fs::write(&path, format!("email,name,age\nbo@x.org,Bo,1\n{line}\ncy@x.org,Cy,2\n")).unwrap();
            let source =
                format!("read_csv('{}', columns => 'email TEXT, name TEXT, age INT')", path.display());
            connection
                .execute(&format!(
                    "APPLY SNAPSHOT INTO t FROM {source} KEYS (email) AS OF {day} REJECTS INTO bad"
                ))
                .unwrap();
        }
        erase(&connection, &database, "ERASE FROM t WHERE email = 'ada@secret.org'");
        assert_eq!(rows(&connection, "SELECT name FROM t ORDER BY name"), ["Bo", "Cy"]);
    }
}

fn an_earlier_value_or_a_dropped_copy_is_pointed_out() {
    let connection = Database::temporary().unwrap().connect();
    let setup =
        "APPLY CHANGES INTO t FROM (VALUES (1, 'a', 1), (2, 'old', 1), (2, 'new', 2)) AS v (id, mail, at)
        KEYS (id) IGNORE NULL UPDATES SEQUENCE BY at STORED AS SCD TYPE 1;
        CREATE TABLE stage AS FROM t; DROP TABLE stage";
    connection.execute(setup).unwrap();
    let refusal = connection.execute("ERASE FROM t WHERE mail = 'old'").unwrap_err().to_string();
    assert!(refusal.contains("with id = 2 matches, but earlier values"), "{refusal}");
    let notices = connection.query("ERASE FROM t WHERE id = 3").unwrap().notices().concat();
    assert!(
        notices.contains("no row of t matches") && notices.contains("(stage) go with VACUUM"),
        "{notices}"
    );
}

fn materialized_views_keep_nothing_either() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    let setup = "CREATE TABLE t AS FROM (VALUES (987654321, 'Ada secret', 'x'), (2, 'Bo', 'x')) AS v (id, name, team);
        CREATE MATERIALIZED VIEW keyed AS SELECT surrogate_key_int64() AS sk, count(*) AS n FROM t GROUP BY name;
        CREATE MATERIALIZED VIEW teams AS SELECT team, string_agg(name, ',') AS names FROM t GROUP BY team;
        CREATE MATERIALIZED VIEW above AS SELECT upper(team) AS team, names FROM teams;
        CREATE MATERIALIZED VIEW dropped AS FROM above; DROP MATERIALIZED VIEW dropped;
        CREATE MATERIALIZED VIEW replaced AS SELECT surrogate_key_int64() OVER (PARTITION BY name) AS sk FROM t;
        CREATE OR REPLACE MATERIALIZED VIEW replaced AS SELECT surrogate_key_int64() OVER (PARTITION BY 'Cy') AS sk;
        UPDATE t SET name = 'Ada secret-Lund' WHERE id > 2; REFRESH MATERIALIZED VIEWS;
        CREATE MATERIALIZED VIEW past AS FROM t VERSION AS OF 1";
    connection.execute(setup).unwrap();
    let erasure = "ERASE FROM t WHERE id = 987654321";
    let refusal = connection.execute(erasure).unwrap_err().to_string();
    assert!(refusal.contains("materialized view past: it reads earlier versions"), "{refusal}");
    assert_eq!(rows(&connection, "DROP MATERIALIZED VIEW past; SELECT count(*) FROM t"), ["2"]);

    erase(&connection, folder.path(), erasure);
    assert_eq!(rows(&connection, "FROM keyed, above"), ["1 1 X Bo"]);
    let refreshed = rows(&connection, "INSERT INTO t VALUES (3, 'Cy', 'y'); REFRESH MATERIALIZED VIEW keyed");
    assert_eq!(refreshed, ["keyed incremental 1 0"]);
}
