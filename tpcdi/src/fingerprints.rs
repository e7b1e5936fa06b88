//! Holds a table against what the source files say it should be, without storing a second copy.
//!
//! For each column there is a sum over the rows of a hash of their key and value, which tells the columns that are
//! wrong. A short hash of each whole row tells the rows.

use tpcdi_engine::{Connection, Params};

use crate::error::{Error, Result};
use crate::text_rows::{TextTable, text_rows};

/// The columns that tie a value to its row. Rows may share them.
const KEYS: [(&str, &str); 19] = [
    ("DimAccount", "AccountID, EffectiveDate"),
    ("DimBroker", "BrokerID"),
    ("DimCompany", "CompanyID, EffectiveDate"),
    ("DimCustomer", "CustomerID, EffectiveDate"),
    ("DimDate", "SK_DateID"),
    ("DimSecurity", "Symbol, EffectiveDate"),
    ("DimTime", "SK_TimeID"),
    ("DimTrade", "TradeID"),
    ("FactCashBalances", "AccountID, SK_DateID"),
    ("FactHoldings", "CurrentTradeID"),
    ("FactMarketHistory", "Symbol, SK_DateID"),
    ("FactWatches", "CustomerID, Symbol"),
    ("Financial", "CompanyID, FI_YEAR, FI_QTR"),
    ("Industry", "IN_ID"),
    ("Prospect", "AgencyID"),
    ("StatusType", "ST_ID"),
    ("TaxRate", "TX_ID"),
    ("TradeType", "TT_ID"),
    ("DImessages", "BatchID, MessageText"),
];

pub(crate) struct Comparison {
    pub expected: String,
    pub actual: String,
    /// Gives the rows that should not be there.
    pub offenders: String,
}

/// The number of rows, and a sum for each column.
fn totals(connection: &Connection, rows: &str, key: &str, columns: &[String]) -> Result<(i64, Vec<i64>)> {
    let sums: String =
        columns.iter().map(|column| format!(", sum(fingerprint(KeyPrint, {column}) >> 32)")).collect();
    let sql = format!("SELECT count(*){sums} FROM (SELECT *, fingerprint({key}) AS KeyPrint FROM ({rows}))");
    let cells = TextTable::read(connection.query(&sql)?)?.rows.concat();
    let mut figures = cells.into_iter().map(|cell| cell.and_then(|it| it.parse().ok()).unwrap_or(0));
    Ok((figures.next().unwrap_or(0), figures.collect()))
}

fn row_print(columns: &[String]) -> String {
    format!("CAST(fingerprint({}) >> 32 AS INT)", columns.join(", "))
}

/// Stores the fingerprints of each view `Due<Table>`, and tells of each as it starts.
pub(crate) fn store(connection: &Connection, starting: impl Fn(usize, usize, &str)) -> Result<()> {
    for (done, (table, key)) in KEYS.into_iter().enumerate() {
        starting(done, KEYS.len(), table);
        let due = format!("FROM Due{table}");
        let columns = TextTable::read(connection.query(&format!("{due} LIMIT 0"))?)?.columns;
        let (rows, sums) = totals(connection, &due, key, &columns)?;
        let row = |(at, (column, sum))| format!("(1, '{table}', {at}, '{column}', {rows}, {sum})");
        let values: Vec<_> = columns.iter().zip(sums).enumerate().map(row).collect();
        connection.execute(&format!("INSERT INTO SourceTotals VALUES {}", values.join(", ")))?;
        // Sorted, they take a third of the space.
        let print = row_print(&columns);
        connection.execute(&format!("INSERT INTO SourceRows SELECT '{table}', {print} {due} ORDER BY 2"))?;
    }
    Ok(())
}

/// `found` is a query with at least the columns of the table's view.
pub(crate) fn compare(connection: &Connection, table: &str, found: &str) -> Result<Comparison> {
    let sql = "SELECT Content, Records, CAST(Amount AS BIGINT) AS Amount
        FROM SourceTotals WHERE Measure = $table ORDER BY Item";
    let due = text_rows(connection.query_with(sql, &Params::new().with("table", table))?)?;
    let stored =
        |name: &str| due.iter().map(|row| row.get(name).cloned().unwrap_or_default()).collect::<Vec<_>>();
    let columns = stored("content");
    let key = KEYS.iter().find(|(name, _)| *name == table);
    let (Some((_, key)), Some(due_rows)) = (key, stored("records").pop()) else {
        return Err(Error::Setup(format!("SourceTotals has no figures for {table}")));
    };
    let (rows, sums) = totals(connection, found, key, &columns)?;
    let pairs = columns.iter().zip(sums.into_iter().zip(stored("amount")));
    let wrong: Vec<_> =
        pairs.filter(|(_, (sum, due))| sum.to_string() != *due).map(|(column, _)| &**column).collect();
    // A row too many or too few, or under a wrong key, changes the sum of every column.
    let (verdict, shown) = match wrong.len() {
        0 => (String::new(), columns.join(", ")),
        _ if due_rows.parse().is_ok_and(|due: i64| due > rows) => (
            "; `tpcdi diff` against a right warehouse shows those that are missing".into(),
            columns.join(", "),
        ),
        count if count == columns.len() => (format!(", which differ in {key}"), columns.join(", ")),
        _ => (format!(", wrong in {}", wrong.join(", ")), format!("{key}, {}", wrong.join(", "))),
    };
    let print = row_print(&columns);
    let found = found.replace('\n', "\n    ");
    Ok(Comparison {
        expected: format!("{due_rows} rows"),
        actual: format!("{rows} rows{verdict}"),
        offenders: format!(
            "SELECT {shown}\nFROM (\n    {found}\n)\nLEFT JOIN (\n    \
             SELECT Fingerprint, count(*) AS Due FROM SourceRows WHERE TableName = '{table}' GROUP BY 1\n\
             ) ON Fingerprint = {print}\nQUALIFY Due IS NULL OR count(*) OVER (PARTITION BY Fingerprint) > Due"
        ),
    })
}
