//! Wide rows go in short batches, and only they do.

use std::fs::File;
use std::io;

use flate2::Compression;
use flate2::write::GzEncoder;
use libtest_mimic::Trial;
use tpcdi_engine::Database;

use crate::memory::limited;
use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        wide_rows_spill_too,
        computed_and_imported_rows_count_as_wide,
        narrow_rows_beside_them_have_full_batches
    ]
}

/// A full batch of them would be larger than the limit.
fn wide_rows_spill_too() {
    let folder = tempfile::tempdir().unwrap();
    let create = "CREATE TABLE w AS SELECT value AS id, repeat(lpad((value * 7919 % 10000)::VARCHAR, 5, '0'), 4000) AS s FROM range(10000)";
    Database::open(folder.path()).unwrap().connect().execute(create).unwrap();
    let tight = limited(100_000_000).open(folder.path()).unwrap().connect();
    for (sql, expected) in [
        (
            "SELECT count(*) FROM (SELECT s, lag(s) OVER (ORDER BY s) AS before FROM w) WHERE s > before",
            "9999",
        ),
        ("SELECT count(*) FROM w AS a JOIN w AS b USING (id) WHERE a.s >= b.s", "10000"),
        ("SELECT count(*), left(min(s), 5) FROM (FROM w ORDER BY s DESC LIMIT 9000)", "9000 01000"),
        ("CREATE TABLE sorted AS FROM w ORDER BY s DESC; SELECT left(s, 5) FROM sorted LIMIT 1", "09999"),
    ] {
        assert_eq!(rows(&tight, sql), [expected], "{sql}");
    }
}

/// A batch of 8,192 of them would be larger than the limit.
fn computed_and_imported_rows_count_as_wide() {
    let folder = tempfile::tempdir().unwrap();
    let tight = limited(100_000_000).open_temporary().unwrap().connect();
    let computed = "(SELECT value AS id, repeat(md5(value::VARCHAR), 500) AS s FROM range(10000))";
    let mut sources = vec![computed.to_owned()];
    for name in ["wide.csv", "wide.jsonl"] {
        let file = format!("'{}'", folder.path().join(name).display());
        tight.execute(&format!("COPY {computed} TO {file}")).unwrap();
        sources.push(file);
    }
    let packed = folder.path().join("wide.csv.gz");
    let mut writer = GzEncoder::new(File::create(&packed).unwrap(), Compression::fast());
    io::copy(&mut File::open(folder.path().join("wide.csv")).unwrap(), &mut writer).unwrap();
    writer.finish().unwrap();
    sources.push(format!("'{}'", packed.display()));
    for source in sources {
        let odd = format!("SELECT s FROM {source} EXCEPT SELECT s FROM {source} WHERE id % 2 = 0");
        assert_eq!(
            rows(&tight, &format!("SELECT count(*), min(length(s)) FROM ({odd})")),
            ["5000 16000"],
            "{source}"
        );
    }
}

fn narrow_rows_beside_them_have_full_batches() {
    let connection = Database::temporary().unwrap().connect();
    connection.execute("CREATE TABLE one AS SELECT range(500000) AS items").unwrap();
    for sql in [
        "SELECT n FROM (SELECT unnest(items) AS n FROM one) WHERE n % 5 = 0",
        "SELECT value FROM range(100000) WHERE value < (SELECT len(items) FROM one)",
    ] {
        let result = connection.query(sql).unwrap();
        let lengths: Vec<_> = result.map(|batch| batch.unwrap().num_rows()).collect();
        assert_eq!(lengths.iter().sum::<usize>(), 100_000, "{sql}");
        assert!(lengths.len() < 100, "{sql}");
    }
}
