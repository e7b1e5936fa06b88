//! The differences between two databases, table by table.
//!
//! One session sees one database, so both sides of a table go to Parquet files, which a third compares.

mod result;
mod rows;
mod warehouse;

use std::collections::BTreeMap;

use tpcdi_engine::{Connection, Database, Params, TemporaryFolder, Transaction};

use crate::error::{Error, Result};
use crate::text_rows::{TextRow, TextTable, text_rows};
pub use result::TableDiff;

/// Compares one version of each of two databases.
pub struct Diff {
    sides: [Side; 2],
    scratch: Connection,
    folder: TemporaryFolder,
    /// Both were loaded by the benchmark. Surrogate keys are then compared by the versions that they stand for, and the
    /// times of a run not at all.
    pub of_warehouses: bool,
}

struct Side {
    snapshot: Transaction,
    /// Each name and whether it is a view's, by the name in lower case.
    tables: BTreeMap<String, (String, bool)>,
}

const ORDINALS: [&str; 2] = ["first", "second"];

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Side {
    fn open(database: &Database) -> Result<Self> {
        let snapshot = database.connect().transaction()?;
        let listed = text_rows(snapshot.query("SHOW TABLES")?)?.into_iter();
        let entry = |row: TextRow| {
            let name = row.get("name")?.clone();
            Some((name.to_lowercase(), (name, row.get("kind")? != "table")))
        };
        Ok(Self { tables: listed.filter_map(entry).collect(), snapshot })
    }

    /// Each column's name and type.
    fn columns(&self, table: &str) -> Result<Vec<(String, String)>> {
        let described = TextTable::read(self.snapshot.query(&format!("DESCRIBE {}", quoted(table)))?)?;
        Ok(described.rows.into_iter().filter_map(|row| row[0].clone().zip(row[1].clone())).collect())
    }
}

impl Diff {
    /// `scratch` does the work, and should be a temporary one.
    pub fn new([first, second]: [&Database; 2], scratch: &Database) -> Result<Self> {
        let sides = [Side::open(first)?, Side::open(second)?];
        let folder = TemporaryFolder::new("tpcdi-diff-").map_err(Error::unreadable(&std::env::temp_dir()))?;
        let of_warehouses = sides.iter().all(|side| warehouse::is_one(|name| side.tables.contains_key(name)));
        Ok(Self { sides, scratch: scratch.connect(), folder, of_warehouses })
    }

    /// The tables and views of either side, but for those in which a run keeps its own records.
    pub fn tables(&self) -> Vec<String> {
        let all: BTreeMap<_, _> = self.sides.iter().rev().flat_map(|side| &side.tables).collect();
        let wanted = all.into_iter().filter(|(key, _)| !(self.of_warehouses && warehouse::is_record(key)));
        wanted.map(|(_, (name, _))| name.clone()).collect()
    }

    /// Rows are compared in the columns that both sides have, in any order of either.
    pub fn table(&self, name: &str) -> Result<TableDiff> {
        let only =
            |difference: String| Ok(TableDiff { definitions: vec![difference], ..TableDiff::default() });
        let key = name.to_lowercase();
        let keys = [&key, key.strip_prefix("main.").unwrap_or(&key)];
        let is_view = |side: &Side| keys.iter().find_map(|&key| Some(side.tables.get(key)?.1));
        match self.sides.each_ref().map(is_view) {
            [None, None] => Err(Error::Setup(format!("neither database has a table {name}"))),
            [first, second] if first.is_none() || second.is_none() => {
                only(format!("it is only in the {}", ORDINALS[usize::from(first.is_none())]))
            }
            [Some(false), Some(false)] => self.compare_rows(name),
            _ => {
                let sql = format!("SHOW CREATE TABLE {}", quoted(name));
                let [first, second] =
                    self.sides.each_ref().map(|side| TextTable::read(side.snapshot.query(&sql)?));
                if first? == second? {
                    Ok(TableDiff::default())
                } else {
                    only("it is defined differently".into())
                }
            }
        }
    }

    fn compare_rows(&self, table: &str) -> Result<TableDiff> {
        let columns = [self.sides[0].columns(table)?, self.sides[1].columns(table)?];
        let mut definitions = Vec::new();
        let mut shared = Vec::new();
        for (side, (name, kind)) in (0..2).flat_map(|side| columns[side].iter().map(move |it| (side, it))) {
            match columns[1 - side].iter().find(|(other, _)| other.to_lowercase() == name.to_lowercase()) {
                None => definitions.push(format!("column {name} is only in the {}", ORDINALS[side])),
                Some((_, other)) if side == 0 => {
                    definitions
                        .extend((kind != other).then(|| format!("column {name} is {kind} and then {other}")));
                    shared.push((name.clone(), !are_comparable(kind, other)));
                }
                Some(_) => {}
            }
        }
        shared.retain(|(column, _)| !(self.of_warehouses && warehouse::is_clock(column)));
        if shared.is_empty() {
            return Ok(TableDiff { definitions, ..TableDiff::default() });
        }
        let names = shared.iter().map(|it| it.0.clone()).collect::<Vec<_>>();
        let mut values = Vec::new();
        let mut from = String::new();
        for (position, (name, as_text)) in shared.iter().enumerate() {
            let own = format!("t.{}", quoted(name));
            let value = match warehouse::version_of(name).filter(|_| self.of_warehouses) {
                Some((version, join)) => {
                    from += &join;
                    version
                }
                None if *as_text => format!("CAST({own} AS VARCHAR)"),
                None => own,
            };
            values.push(format!("{value} AS c{position}"));
        }
        let filter = if self.of_warehouses { warehouse::rows_of(table) } else { "" };
        let copy = format!(
            "COPY (SELECT {} FROM {} AS t{from} {filter}) TO $path",
            values.join(", "),
            quoted(table)
        );
        let mut rows = [0, 0];
        for ((side, ordinal), rows) in self.sides.iter().zip(ORDINALS).zip(&mut rows) {
            let path = self.folder.path().join(format!("{ordinal}.parquet"));
            let params = Params::new().with("path", path.to_string_lossy().into_owned());
            *rows = side.snapshot.execute_with(&copy, &params)?;
            let view = format!("CREATE OR REPLACE TEMPORARY VIEW {ordinal}_rows AS FROM read_parquet($path)");
            self.scratch.execute_with(&view, &params)?;
        }
        Ok(TableDiff { definitions, rows, ..rows::compare(&self.scratch, &names)? })
    }
}

/// Other values of two types are compared as text.
fn are_comparable(first: &str, second: &str) -> bool {
    let is_exact = |kind: &str| {
        kind.ends_with("INT")
            || kind.ends_with("INTEGER")
            || kind.starts_with("DECIMAL") && kind.ends_with(')')
    };
    first == second || is_exact(first) && is_exact(second)
}
