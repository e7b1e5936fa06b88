//! Keeps a history of customers from Arrow batches, and reads it back: `cargo run --release --example daily_load`.

use std::error::Error;
use std::sync::Arc;

use tpcdi_engine::arrow::array::{ArrayRef, AsArray, Int32Array, RecordBatch, StringArray};
use tpcdi_engine::{Connection, Database, ErrorKind, Params};

fn main() -> Result<(), Box<dyn Error>> {
    let connection = Database::temporary()?.connect();
    load(&connection, "2024-03-04", &[(1, "Oslo"), (2, "Turku")])?;
    load(&connection, "2024-03-06", &[(1, "Bergen"), (2, "Turku")])?;

    let sql = "SELECT city FROM customer WHERE id = $id ORDER BY valid_from";
    let mut cities = Vec::new();
    for batch in connection.query_with(sql, &Params::new().with("id", 1))? {
        cities.extend(batch?.column(0).as_string_view().iter().flatten().map(String::from));
    }
    println!("Customer 1 has lived in {}", cities.join(" and "));
    assert_eq!(cities, ["Oslo", "Bergen"]);

    // A snapshot that gives one customer two cities is refused, and changes nothing.
    let refusal =
        load(&connection, "2024-03-07", &[(1, "Rome"), (1, "Bern")]).err().ok_or("it was loaded")?;
    println!("{refusal}");
    assert_eq!(refusal.downcast_ref().map(tpcdi_engine::Error::kind), Some(ErrorKind::Data));
    Ok(())
}

/// Takes all customers as they were on one day. If a step fails, dropping the transaction rolls it back.
fn load(connection: &Connection, day: &str, customers: &[(i32, &str)]) -> Result<(), Box<dyn Error>> {
    let ids: ArrayRef = Arc::new(Int32Array::from_iter_values(customers.iter().map(|(id, _)| *id)));
    let cities: ArrayRef = Arc::new(StringArray::from_iter_values(customers.iter().map(|(_, city)| city)));

    let transaction = connection.transaction()?;
    transaction.execute("CREATE OR REPLACE TEMPORARY TABLE incoming (id INT, city VARCHAR)")?;
    transaction.append("incoming", [RecordBatch::try_from_iter([("id", ids), ("city", cities)])?])?;
    transaction.execute_with(
        "APPLY SNAPSHOT INTO customer FROM incoming KEYS (id) AS OF CAST($day AS DATE)",
        &Params::new().with("day", day),
    )?;
    Ok(transaction.commit()?)
}
