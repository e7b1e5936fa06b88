//! Each reader, on the same rows in its format.

use std::fs;

use criterion::{Criterion, Throughput};
use tpcdi_engine::Database;

use crate::{ROWS, answer, group};

struct Row {
    id: u64,
    day: String,
    name: String,
    price: String,
}

fn row(id: u64) -> Row {
    Row {
        id,
        day: format!("2024-{:02}-{:02}", 1 + id % 12, 1 + id % 28),
        name: format!("Customer number {}", id % 9973),
        price: format!("{}.{:02}", id % 1000, id % 100),
    }
}

pub fn run(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::temporary().unwrap().connect();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let literal = |name: &str| format!("'{}'", path(name).replace('\'', "''"));
    let write = |name, start: &str, line: fn(Row) -> String, end: &str| {
        let lines: String = (0..ROWS).map(row).map(line).collect();
        fs::write(path(name), [start, &lines, end].concat()).unwrap();
    };
    write("csv", "", |r| format!("{},{},{},{}\n", r.id, r.day, r.name, r.price), "");
    write("quoted csv", "", |r| format!("{},{},\"{}\",{}\n", r.id, r.day, r.name, r.price), "");
    write("fixed width", "", |r| format!("{:8}{}{:30}{:>8}\n", r.id, r.day, r.name, r.price), "");
    let element =
        |r: Row| format!("<r id='{}' day='{}'><n>{}</n><p>{}</p></r>\n", r.id, r.day, r.name, r.price);
    write("xml", "<rows>", element, "</rows>");
    let object = |r: Row| {
        format!(r#"{{"id": {}, "day": "{}", "name": "{}", "price": {}}} "#, r.id, r.day, r.name, r.price)
    };
    write("json", "", object, "");

    let columns = "columns => 'id BIGINT, day DATE, name VARCHAR, price DECIMAL(8,2)'";
    let positions =
        "columns => 'id BIGINT POSITION(1:8), day DATE POSITION(9:18), name VARCHAR POSITION(19:48),
        price DECIMAL(8,2) POSITION(49:56)'";
    let paths = "record => 'r', columns => 'id BIGINT PATH @id, day DATE PATH @day, name VARCHAR PATH n,
        price DECIMAL(8,2) PATH p'";
    let csv = literal("csv");
    let parquet = literal("parquet");
    connection
        .execute(&format!("COPY (FROM read_csv({csv}, {columns})) TO {parquet} (FORMAT parquet)"))
        .unwrap();
    let cents: u64 = (0..ROWS).map(|id| id % 1000 * 100 + id % 100).sum();
    let name_bytes: usize = (0..ROWS).map(|id| row(id).name.len()).sum();
    let expected = format!(
        "{} 2024-12-28 Customer number 999 {name_bytes} {}.{:02}",
        (0..ROWS).sum::<u64>(),
        cents / 100,
        cents % 100
    );

    let mut readers = group(criterion, "reader");
    for (name, reader, options) in [
        ("csv", "read_csv", Some(columns)),
        ("quoted csv", "read_csv", Some(columns)),
        ("fixed width", "read_fixed_width", Some(positions)),
        ("xml", "read_xml", Some(paths)),
        ("json", "read_json", None),
        ("parquet", "read_parquet", None),
    ] {
        let file = literal(name);
        let options = options.map_or(String::new(), |options| format!(", {options}"));
        let sql = format!(
            "SELECT sum(id), max(day), max(name), sum(octet_length(name)), sum(price) FROM {reader}({file}{options})"
        );
        readers.throughput(Throughput::Bytes(fs::metadata(path(name)).unwrap().len()));
        readers
            .bench_function(name, |bencher| bencher.iter(|| assert_eq!(answer(&connection, &sql), expected)));
    }
}
