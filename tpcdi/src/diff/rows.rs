//! Compares the views `first_rows` and `second_rows`, whose columns are called `c0`, `c1` and so on.

use tpcdi_engine::Connection;

use super::result::TableDiff;
use crate::error::Result;
use crate::text_rows::TextTable;

const SAMPLE_ROWS: usize = 3;
const MAX_KEY_COLUMNS: usize = 3;

/// What `pattern` becomes for each column, in which `#` stands for its name.
fn each(columns: impl IntoIterator<Item = usize>, pattern: &str, separator: &str) -> String {
    let parts: Vec<_> = columns.into_iter().map(|at| pattern.replace('#', &format!("c{at}"))).collect();
    parts.join(separator)
}

fn list(columns: impl IntoIterator<Item = usize>) -> String {
    each(columns, "#", ", ")
}

struct Comparison<'a> {
    connection: &'a Connection,
    names: &'a [String],
}

pub(super) fn compare(connection: &Connection, names: &[String]) -> Result<TableDiff> {
    let comparison = Comparison { connection, names };
    let all = list(0..names.len());
    // How many times more the first side has each row than the second.
    connection.execute(&format!(
        "CREATE OR REPLACE TABLE uneven AS
         SELECT {all}, sum(side) AS surplus
         FROM (SELECT *, 1 AS side FROM first_rows UNION ALL SELECT *, -1 FROM second_rows)
         GROUP BY {all} HAVING sum(side) <> 0"
    ))?;
    if comparison.counts("SELECT count(*) FROM uneven")? == [0] {
        return Ok(TableDiff::default());
    }
    match comparison.find_key()? {
        Some(key) => comparison.by_key(key),
        None => comparison.without_key(),
    }
}

impl Comparison<'_> {
    /// The cells of a query of one row.
    fn counts(&self, sql: &str) -> Result<Vec<u64>> {
        let cells = TextTable::read(self.connection.query(sql)?)?.rows.concat();
        Ok(cells.into_iter().map(|cell| cell.and_then(|it| it.parse().ok()).unwrap_or(0)).collect())
    }

    fn sample(&self, columns: &[usize], rest: &str) -> Result<TextTable> {
        let rows =
            TextTable::read(self.connection.query(&format!("SELECT {} {rest}", list(columns.to_vec())))?)?
                .rows;
        Ok(TextTable { columns: columns.iter().map(|&at| self.names[at].clone()).collect(), rows })
    }

    /// The fewest first columns that tell all rows apart.
    fn find_key(&self) -> Result<Option<usize>> {
        for width in 1..self.names.len().min(MAX_KEY_COLUMNS + 1) {
            let repeats = |rows| {
                format!(
                    "(SELECT count(*) FROM (SELECT 1 FROM {rows} GROUP BY {} HAVING count(*) > 1))",
                    list(0..width)
                )
            };
            if self.counts(&format!("SELECT {} + {}", repeats("first_rows"), repeats("second_rows")))? == [0]
            {
                return Ok(Some(width));
            }
        }
        Ok(None)
    }

    fn by_key(&self, width: usize) -> Result<TableDiff> {
        let key = list(0..width);
        let others = width..self.names.len();
        let same_key = each(0..width, "a.# IS NOT DISTINCT FROM b.#", " AND ");
        let counts = self.counts(&format!(
            "SELECT count(*), {} FROM uneven AS a JOIN uneven AS b ON {same_key} WHERE a.surplus > 0 AND b.surplus < 0",
            each(others.clone(), "count(*) FILTER (WHERE a.# IS DISTINCT FROM b.#)", ", ")
        ))?;
        let differing: Vec<_> = others.zip(&counts[1..]).filter(|(_, rows)| **rows > 0).collect();
        let shown: Vec<_> = (0..width).chain(differing.iter().map(|(at, _)| *at)).collect();
        let with_partners =
            |count| format!("(FROM uneven QUALIFY count(*) OVER (PARTITION BY {key}) = {count})");
        let pairs =
            format!("FROM {} ORDER BY {key}, surplus DESC LIMIT {}", with_partners(2), 2 * SAMPLE_ROWS);
        Ok(TableDiff {
            key: self.names[..width].to_vec(),
            changed: counts[0],
            changed_sample: self.sample(&shown, &pairs)?,
            columns: differing.into_iter().map(|(at, rows)| (self.names[at].clone(), *rows)).collect(),
            ..self.unpaired(&with_partners(1))?
        })
    }

    /// A column differs in as many rows as it has values that the other side's lacks.
    fn without_key(&self) -> Result<TableDiff> {
        let mut columns = Vec::new();
        let diff = self.unpaired("uneven")?;
        for (at, name) in self.names.iter().enumerate() {
            let balances = format!("SELECT sum(surplus) AS surplus FROM uneven GROUP BY c{at}");
            let rows = self.surpluses(&format!("({balances})"))?.into_iter().min().unwrap_or(0);
            columns.extend((rows > 0).then(|| (name.clone(), rows)));
        }
        Ok(TableDiff { columns, ..diff })
    }

    fn surpluses(&self, rows: &str) -> Result<[u64; 2]> {
        let counts = self
            .counts(&format!("SELECT sum(greatest(surplus, 0)), sum(greatest(-surplus, 0)) FROM {rows}"))?;
        Ok([counts[0], counts[1]])
    }

    fn unpaired(&self, rows: &str) -> Result<TableDiff> {
        let all: Vec<_> = (0..self.names.len()).collect();
        let sample = |sign| {
            self.sample(
                &all,
                &format!(
                    "FROM {rows} WHERE surplus {sign} 0 ORDER BY {} LIMIT {SAMPLE_ROWS}",
                    list(all.clone())
                ),
            )
        };
        Ok(TableDiff {
            unpaired: self.surpluses(rows)?,
            unpaired_samples: [sample(">")?, sample("<")?],
            ..TableDiff::default()
        })
    }
}
