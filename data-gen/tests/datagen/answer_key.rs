//! Recounts every key file from the source file beside it.

use std::collections::HashSet;

use crate::set::{Row, Set, match_key, number, prospect_key, samples};

const HEADER: &str = "DataSet, BatchID ,Date , Attribute , Value, DValue";

/// Key rows as data set, attribute and value.
type Key = Vec<(&'static str, &'static str, i64)>;

fn assert_key(set: &Set, batch: usize, stem: &str, key: Key) {
    let rows = key
        .iter()
        .map(|(data_set, attribute, value)| format!("{data_set},{batch},,{attribute},{value},\r\n"));
    let expected = format!("{HEADER}\r\n{}", rows.collect::<String>());
    assert_eq!(set.text(batch, &format!("{stem}_audit.csv")), expected, "batch {batch}");
}

fn key<const N: usize>(data_set: &'static str, values: [(&'static str, i64); N]) -> Key {
    values.map(|(attribute, value)| (data_set, attribute, value)).into()
}

fn count<T>(items: &[T], test: impl Fn(&T) -> bool) -> i64 {
    items.iter().filter(|item| test(item)).count() as i64
}

fn account_key([added, closed, updated]: [i64; 3]) -> Key {
    key(
        "DimAccount",
        [("CA_ADDACCT", added), ("CA_CLOSEACCT", closed), ("CA_UPDACCT", updated), ("CA_ID_HIST", -1)],
    )
}

/// `records` holds the birth date and tier of each whole customer record.
fn customer_key(today: &str, [new, updated, inactive]: [i64; 3], records: &[(&str, &str)]) -> Key {
    let century_ago = format!("{}{}", number(&today[..4]) - 100, &today[4..]);
    key(
        "DimCustomer",
        [
            ("C_NEW", new),
            ("C_UPDCUST", updated),
            ("C_ID_HIST", 0),
            ("C_INACT", inactive),
            ("C_DOB_TO", count(records, |&(birth, _)| birth < century_ago.as_str())),
            ("C_DOB_TY", count(records, |&(birth, _)| birth > today)),
            ("C_TIER_INV", count(records, |(_, tier)| !["1", "2", "3"].contains(tier))),
        ],
    )
}

#[test]
fn files_of_the_history_only() {
    for set in samples() {
        for stem in ["Date", "Time", "Industry", "StatusType", "TaxRate", "TradeType"] {
            assert_key(set, 1, stem, Key::new());
        }
        let brokers = count(&set.rows(1, "HR.csv"), |row| row[5] == "314");
        assert_key(set, 1, "HR", key("DimBroker", [("HR_BROKERS", brokers)]));

        for (name, text) in set.finwire() {
            let records = |kind| text.lines().filter(|line| &line[15..18] == kind).count() as i64;
            let keys = [
                key("DimSecurity", [("FW_SEC", records("SEC")), ("FW_SEC_DUP", -1)]),
                key("DimCompany", [("FW_CMP", records("CMP")), ("FW_CMP_DUP", -1)]),
                key("Financial", [("FW_FIN", records("FIN")), ("FW_FIN_DUP", -1)]),
            ];
            assert_key(set, 1, name, keys.concat());
        }

        let trades = set.rows(1, "Trade.txt");
        let history = set.rows(1, "TradeHistory.txt");
        let of_type = |kind| count(&history, |row| trades[number(row[0]) as usize][3] == kind);
        let values = [
            ("TH_Records", history.len() as i64),
            ("TH_TLBTrades", of_type("TLB")),
            ("TH_TLSTrades", of_type("TLS")),
            ("TH_TMBTrades", of_type("TMB")),
            ("TH_TMSTrades", of_type("TMS")),
            ("TH_CanceledLTrades", count(&history, |row| row[2] == "CNCL")),
        ];
        assert_key(set, 1, "TradeHistory", key("DimTradeHistory", values));
    }
}

#[test]
fn customers_and_accounts() {
    for set in samples() {
        let actions = set.actions();
        let of_kind = |kind| count(&actions, |action| action.kind() == kind);
        let records: Vec<_> = actions
            .iter()
            .filter_map(|a| Some((a.field("C_DOB")?, a.field("C_TIER").unwrap_or(""))))
            .collect();
        let customers = customer_key(set.date(1), ["NEW", "UPDCUST", "INACT"].map(of_kind), &records);
        assert!(
            customers.iter().all(|&(_, name, n)| n > 0 || name == "C_ID_HIST"),
            "too clean: {customers:?}"
        );
        let accounts = account_key(["ADDACCT", "CLOSEACCT", "UPDACCT"].map(of_kind));
        assert_key(set, 1, "CustomerMgmt", [accounts, customers].concat());

        for batch in set.batches().skip(1) {
            let rows = set.raw_rows(batch, "Account.txt");
            let changes =
                [("I", "ACTV"), ("U", "INAC"), ("U", "ACTV")].map(|c| count(&rows, |r| (r[0], r[7]) == c));
            assert!(!changes.contains(&0), "batch {batch} lacks a kind of account change");
            assert_key(set, batch, "Account", account_key(changes));

            let rows = set.raw_rows(batch, "Customer.txt");
            let changes =
                [("I", "ACTV"), ("U", "ACTV"), ("U", "INAC")].map(|c| count(&rows, |r| (r[0], r[4]) == c));
            assert!(!changes.contains(&0), "batch {batch} lacks a kind of customer change");
            let records: Vec<_> = rows.iter().map(|row| (row[10], row[9])).collect();
            assert_key(set, batch, "Customer", customer_key(set.date(batch), changes, &records));
        }
    }
}

#[test]
fn files_of_every_batch() {
    for (set, batch) in samples().flat_map(|set| set.batches().map(move |batch| (set, batch))) {
        let lines = |name| set.text(batch, name).lines().count() as i64;
        assert_key(
            set,
            batch,
            "DailyMarket",
            key("FactMarketHistory", [("DM_RECORDS", lines("DailyMarket.txt"))]),
        );
        assert_key(
            set,
            batch,
            "HoldingHistory",
            key("FactHoldings", [("HH_RECORDS", lines("HoldingHistory.txt"))]),
        );
        let cash = lines("CashTransaction.txt");
        let values = [
            ("CT_Records", cash),
            ("CT_Trades", cash),
            ("CT_AccountsCreations", 0),
            ("CT_UpdatedAccounts", 0),
        ];
        assert_key(set, batch, "CashTransaction", key("DimTradeHistory", values));
        let placed = set.text(batch, "WatchHistory.txt").matches("|ACTV\r").count() as i64;
        let values = [("WH_ACTIVE", placed), ("WH_RECORDS", lines("WatchHistory.txt"))];
        assert_key(set, batch, "WatchHistory", key("FactWatches", values));

        let trades = set.rows(batch, "Trade.txt");
        let exceeds = |row: &Row<'_>, charge: usize| {
            row[2] == "CMPT" && number(row[charge]) > number(row[10]) * number(row[6])
        };
        let values = [
            ("T_Records", trades.len() as i64),
            (
                "T_NEW",
                set.text(batch, "Trade.txt").lines().filter(|line| !line.starts_with("U|")).count() as i64,
            ),
            ("T_CanceledTrades", count(&trades, |row| row[2] == "CNCL")),
            ("T_InvalidCommision", count(&trades, |row| exceeds(row, 12))),
            ("T_InvalidCharge", count(&trades, |row| exceeds(row, 11))),
        ];
        assert!(batch > 1 || values.iter().all(|&(_, n)| n > 0), "too clean: {values:?}");
        assert_key(set, batch, "Trade", key("DimTrade", values));

        let first = if batch == 1 { "1950-01-01" } else { set.date(batch) };
        let last = set.date(batch);
        let expected =
            format!("{HEADER}\r\nBatch,{batch},{first},FirstDay,,\r\nBatch,{batch},{last},LastDay,,\r\n");
        assert_eq!(set.files[&format!("Batch{batch}_audit.csv")], expected);
    }
}

#[test]
fn prospects() {
    for set in samples() {
        let fields = ["C_F_NAME", "C_L_NAME", "C_ADLINE1", "C_ADLINE2", "C_ZIPCODE"];
        let created = set.actions().into_iter().filter(|action| action.kind() == "NEW");
        let mut customers: HashSet<_> =
            created.map(|new| match_key(fields.map(|f| new.field(f).unwrap()))).collect();
        let mut listed = HashSet::new();
        for batch in set.batches() {
            if batch > 1 {
                let inserted = set.raw_rows(batch, "Customer.txt").into_iter().filter(|row| row[0] == "I");
                customers.extend(inserted.map(|row| match_key([row[6], row[5], row[11], row[12], row[13]])));
            }
            let rows = set.rows(batch, "Prospect.csv");
            let values = [
                ("P_C_MATCHING", count(&rows, |row| customers.contains(&prospect_key(row)))),
                ("P_RECORDS", rows.len() as i64),
                ("P_NEW", count(&rows, |row| !listed.contains(row[0]))),
            ];
            assert_key(set, batch, "Prospect", key("Prospect", values));
            listed = rows.iter().map(|row| row[0]).collect();
        }
    }
}
