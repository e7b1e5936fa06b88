//! Ten million rows as Arrow, from Rust and from Python. Each side has the database open and has read it before.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use tpcdi_engine::Database;

use crate::medians::{is_asked_for, median, timed};

const ROWS: usize = 10_000_000;
const RUNS: usize = 9;
const QUERIES: [&str; 2] = ["FROM sale", "SELECT id, amount * 2 AS doubled, upper(city) AS city FROM sale"];

pub fn run() {
    let probe =
        || Command::new("python3").args(["-Ic", "import pyarrow, tpcdi"]).stderr(Stdio::null()).status();
    if !is_asked_for("fetch") {
        return;
    } else if !probe().is_ok_and(|status| status.success()) {
        return println!("To time fetching, install tpcdi/python and pyarrow for python3.");
    }
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    let create = format!(
        "CREATE TABLE sale AS SELECT id, DATE '2020-01-01' + CAST(id % 1500 AS INT) AS day, 'City ' || id % 1000 AS city,
            CAST(id * 31 % 999983 * 0.01 AS DECIMAL(10,2)) AS amount FROM range({ROWS}) AS r (id)"
    );
    connection.execute(&create).unwrap();
    let mut python = Command::new("python3")
        .args(["-Ic", include_str!("../fetch_session.py")])
        .arg(folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(python.stdout.take().unwrap()).lines();
    println!("| Query | Rust, s | Python, s | Ratio |");
    for sql in QUERIES {
        let in_rust = || connection.query(sql).unwrap().collect::<Result<Vec<_>, _>>().unwrap();
        let mut pair = |_| {
            let (rows, ours) = timed(|| in_rust().iter().map(|batch| batch.num_rows()).sum::<usize>());
            let (answer, theirs) = timed(|| {
                writeln!(python.stdin.as_mut().unwrap(), "{sql}").unwrap();
                answers.next().unwrap().unwrap()
            });
            assert_eq!((rows, answer), (ROWS, ROWS.to_string()));
            (ours, theirs)
        };
        // The first two fill the cache of columns.
        let (rust, python): (Vec<_>, Vec<_>) =
            (0..RUNS + 2).map(&mut pair).collect::<Vec<_>>().into_iter().skip(2).unzip();
        let [rust, python] = [rust, python].map(median);
        println!("| `{sql}` | {rust:.3} | {python:.3} | {:.2} |", python / rust);
    }
    python.wait().unwrap();
}
