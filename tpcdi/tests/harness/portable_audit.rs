//! An audit script that leans on correlated subqueries passes a good warehouse, and finds the damage in a bad one.

use libtest_mimic::Trial;
use tpcdi_engine::{Connection, Database};

use crate::generated::{copy_of, shared};
use crate::{rows, trials};

const SCRIPT: &str = include_str!("portable_audit.sql");

pub fn trials() -> Vec<Trial> {
    trials![a_good_warehouse_passes, damage_fails_its_own_checks]
}

/// The test and batch of each row that is not OK.
fn failures(connection: &Connection) -> Vec<String> {
    let results = rows(connection, SCRIPT);
    // Checks of the whole, checks of each batch, validation reports, and two checks of each table.
    assert_eq!(results.len(), 12 + 12 * 3 + 4 + 18 * 3 + 18);
    let failed = results.iter().filter(|row| !row.contains(" | OK | "));
    failed.map(|row| row.split(" | Mismatch").next().unwrap().to_owned()).collect()
}

fn a_good_warehouse_passes() {
    assert_eq!(failures(&Database::open(&shared().warehouse).unwrap().connect()), [""; 0]);
}

fn damage_fails_its_own_checks() {
    let copy = copy_of(&shared().warehouse);
    let connection = Database::open(copy.path()).unwrap().connect();
    for damage in [
        "UPDATE Audit SET Value = Value + 1 WHERE Attribute = 'T_NEW' AND BatchID = 2",
        "UPDATE DImessages SET MessageData = '0'
         WHERE MessageType = 'Validation' AND MessageSource = 'TaxRate' AND BatchID = 2",
        "UPDATE FactWatches SET BatchID = 3 WHERE SK_DateID_DatePlaced = (SELECT min(SK_DateID_DatePlaced) FROM FactWatches)",
        "UPDATE DimCompany SET EffectiveDate = '2100-01-01'
         WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM FactMarketHistory)",
        "INSERT INTO DImessages VALUES ('2999-01-01', 3, 'DimDate', 'Row count', 'Visibility_2', '1')",
    ] {
        connection.execute(damage).unwrap();
    }
    let expected = [
        "Batch row count: TaxRate | 2",
        "Data visibility row counts: DimDate | NULL",
        "DimTrade row count | 2",
        "DimTrade row count | 3",
        "FactMarketHistory SK_CompanyID | NULL",
        "FactWatches date check | 3",
    ];
    assert_eq!(failures(&connection), expected);
}
