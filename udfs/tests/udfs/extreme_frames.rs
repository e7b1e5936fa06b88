//! The window form against a version that tests every pair of rows for membership of the frame.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Db, cell, for_all, integers, line, row_numbers, small};

#[derive(Clone, Copy, Debug)]
struct Row {
    partition: Option<i64>,
    key: Option<i64>,
    y: Option<i64>,
}

/// Bounds are distances after the current row; `None` is unbounded.
#[derive(Clone, Copy, Debug)]
struct Window {
    units: &'static str,
    start: Option<i64>,
    end: Option<i64>,
    descending: bool,
    nulls_first: bool,
}

/// Sort keys that are as far apart as `k` is, and how an offset between them is written.
const KEYS: [(&str, &str); 8] = [
    ("k", "#"),
    ("arrow_cast(k, 'UInt8')", "#"),
    ("CAST(k - 5 AS DECIMAL(8, 2))", "#"),
    ("CAST(k AS DOUBLE)", "#"),
    ("CAST(CAST(k - 5 AS INT) AS DATE)", "INTERVAL '# days'"),
    ("make_date(1969, CAST(k + 1 AS INT), 28)", "INTERVAL '# months'"),
    ("arrow_cast((k - 5) * 3600000, 'Timestamp(ms)')", "INTERVAL '# hours'"),
    ("arrow_cast(k * 3600, 'Timestamp(s, \"+02:00\")')", "INTERVAL '# hours'"),
];

impl Window {
    fn sql(&self, (key, offset): (&str, &str)) -> String {
        let offset = if self.units == "RANGE" { offset } else { "#" };
        let bound = |distance: Option<i64>, side| match distance {
            None => format!("UNBOUNDED {side}"),
            Some(0) => "CURRENT ROW".to_owned(),
            Some(n) => {
                format!(
                    "{} {}",
                    offset.replace('#', &n.abs().to_string()),
                    if n < 0 { "PRECEDING" } else { "FOLLOWING" }
                )
            }
        };
        format!(
            "PARTITION BY p ORDER BY {key} {} NULLS {} {} {} BETWEEN {} AND {}",
            if self.descending { "DESC" } else { "ASC" },
            if self.nulls_first { "FIRST" } else { "LAST" },
            if self.units == "ROWS" { ", i" } else { "" },
            self.units,
            bound(self.start, "PRECEDING"),
            bound(self.end, "FOLLOWING"),
        )
    }

    /// Where a row sorts. NULLs are further from the other keys than any offset reaches.
    fn place(&self, row: &Row) -> i64 {
        let null = if self.nulls_first { -1000 } else { 1000 };
        row.key.map_or(null, |key| if self.descending { -key } else { key })
    }

    /// The rows in the frame of `current`, in window order.
    fn frame(&self, rows: &[Row], current: usize) -> Vec<Row> {
        let mut sorted: Vec<_> =
            (0..rows.len()).filter(|&i| rows[i].partition == rows[current].partition).collect();
        sorted.sort_by_key(|&i| self.place(&rows[i]));
        let places: BTreeSet<_> = sorted.iter().map(|&i| self.place(&rows[i])).collect();
        let position = |i: usize| match self.units {
            "ROWS" => sorted.iter().position(|&other| other == i).unwrap() as i64,
            "GROUPS" => places.range(..self.place(&rows[i])).count() as i64,
            _ => self.place(&rows[i]),
        };
        // No offset moves a RANGE bound away from the NULLs.
        let reach = i64::from(self.units != "RANGE" || rows[current].key.is_some());
        let distances = self.start.map_or(i64::MIN, |n| n * reach)..=self.end.map_or(i64::MAX, |n| n * reach);
        let in_frame = |&&i: &&usize| distances.contains(&(position(i) - position(current)));
        sorted.iter().filter(in_frame).map(|&i| rows[i]).collect()
    }
}

fn windows(units: &'static str) -> impl Strategy<Value = Window> {
    let bound = || proptest::option::weighted(0.8, -4..5_i64);
    (bound(), bound(), any::<[bool; 2]>()).prop_map(move |(start, end, [descending, nulls_first])| {
        let (start, end) =
            if start.zip(end).is_some_and(|(start, end)| start > end) { (end, start) } else { (start, end) };
        Window { units, start, end, descending, nulls_first }
    })
}

fn agrees_with_a_naive_version(units: &'static str, cases: u32) {
    let rows =
        vec((small(2), small(12), small(4)).prop_map(|(partition, key, y)| Row { partition, key, y }), 0..40);
    let db = Db::new();
    for_all(cases, (rows, windows(units), select(&KEYS)), |(rows, window, key)| {
        let column = |field: fn(&Row) -> Option<i64>| integers(rows.iter().map(field));
        db.load(
            "t",
            vec![
                ("i", row_numbers(rows.len())),
                ("p", column(|r| r.partition)),
                ("k", column(|r| r.key)),
                ("y", column(|r| r.y)),
            ],
        );

        // Peers come in any order, so a winner is known by its key and its `y`.
        let expected = (0..rows.len()).map(|current| {
            let frame = window.frame(&rows, current);
            let candidates = || frame.iter().filter(|row| row.y.is_some());
            let winners =
                [candidates().min_by_key(|row| Reverse(row.y)), candidates().min_by_key(|row| row.y)];
            line(
                winners.map(|winner| cell(winner.map(|row| format!("[{}, {}]", cell(row.key), cell(row.y))))),
            )
        });
        let sql = format!(
            "SELECT max_by(list(k, y), y) OVER w, min_by(list(k, y), CAST(y AS VARCHAR)) OVER w
             FROM t WINDOW w AS ({}) ORDER BY i",
            window.sql(key)
        );
        assert_eq!(db.rows(&sql), expected.collect::<Vec<_>>(), "{sql}");
    });
}

#[test]
fn rows_frames() {
    agrees_with_a_naive_version("ROWS", 30);
}

#[test]
fn groups_frames() {
    agrees_with_a_naive_version("GROUPS", 30);
}

#[test]
fn range_frames() {
    agrees_with_a_naive_version("RANGE", 120);
}
