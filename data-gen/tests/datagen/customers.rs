//! The rules for customers, accounts and prospects.

use std::collections::{HashMap, HashSet};

use crate::set::{Set, number, prospect_key, samples};

/// One action of the XML, or one row of an update as the action that it stands for.
pub struct Change<'a> {
    batch: usize,
    pub kind: &'a str,
    pub day: &'a str,
    pub customer: &'a str,
    pub account: Option<&'a str>,
    broker: Option<&'a str>,
}

/// In an update, a new customer is a NEW without an account, and then an ADDACCT.
pub fn changes(set: &Set) -> Vec<Change<'_>> {
    let mut changes = Vec::new();
    for action in set.actions() {
        let [customer, account, broker] = ["C_ID", "CA_ID", "CA_B_ID"].map(|name| action.field(name));
        let kind = action.kind();
        let day = action.day();
        let customer = customer.unwrap();
        changes.push(Change { batch: 1, kind, day, customer, account, broker });
    }
    let kind = |flag, status, [inserted, updated, ended]: [&'static str; 3]| match (flag, status) {
        ("I", "ACTV") => inserted,
        ("U", "ACTV") => updated,
        ("U", "INAC") => ended,
        other => panic!("unexpected change {other:?}"),
    };
    for batch in set.batches().skip(1) {
        let day = set.date(batch);
        for row in set.raw_rows(batch, "Customer.txt") {
            let kind = kind(row[0], row[4], ["NEW", "UPDCUST", "INACT"]);
            changes.push(Change { batch, kind, day, customer: row[2], account: None, broker: None });
        }
        for row in set.raw_rows(batch, "Account.txt") {
            let kind = kind(row[0], row[7], ["ADDACCT", "UPDACCT", "CLOSEACCT"]);
            changes.push(Change {
                batch,
                kind,
                day,
                customer: row[4],
                account: Some(row[2]),
                broker: Some(row[3]),
            });
        }
    }
    changes
}

pub fn brokers(set: &Set) -> HashSet<&str> {
    set.rows(1, "HR.csv").iter().filter(|row| row[5] == "314").map(|row| row[0]).collect()
}

#[test]
fn changes_follow_the_life_cycles() {
    for set in samples() {
        let brokers = brokers(set);
        let changes = changes(set);
        assert!(changes.is_sorted_by_key(|change| change.day));
        let mut is_active = Vec::new();
        let mut accounts = Vec::<(usize, &str)>::new();
        let mut customer_days = HashSet::new();
        let mut changes_of_inactive_owners = 0;
        for Change { kind, day, customer, account, broker, .. } in changes {
            let id = number(customer) as usize;
            assert!(broker.is_none_or(|broker| brokers.contains(broker)));
            if kind == "NEW" {
                assert_eq!(id, is_active.len());
                is_active.push(true);
            }
            if ["NEW", "UPDCUST", "INACT"].contains(&kind) {
                assert!(customer_days.insert((id, day)), "customer {id} changes twice on {day}");
            }
            let account = account.map(|account| number(account) as usize);
            if let ("UPDACCT" | "CLOSEACCT", Some(account)) = (kind, account) {
                assert_eq!(accounts[account], (id, "open"));
                accounts[account].1 = if kind == "CLOSEACCT" { "closed" } else { "open" };
                changes_of_inactive_owners += usize::from(!is_active[id]);
                continue;
            }
            assert!(is_active[id], "{kind} of inactive customer {id}");
            is_active[id] = kind != "INACT";
            if let Some(account) = account {
                assert_eq!(account, accounts.len());
                accounts.push((id, "open"));
            }
        }
        assert!(changes_of_inactive_owners > 0);
    }
}

/// The audit's lower bounds on DimAccount, which same-day changes work against.
#[test]
fn every_batch_makes_more_account_versions_than_its_key_counts() {
    for set in samples() {
        let mut held = HashMap::<_, HashSet<_>>::new();
        for batch in changes(set).chunk_by(|a, b| a.batch == b.batch) {
            let mut versions = HashSet::new();
            let mut merged = 0;
            for change in batch {
                let accounts = held.entry(change.customer).or_default();
                accounts.extend(change.account);
                for &account in accounts.iter().filter(|&&a| change.account.is_none_or(|named| named == a)) {
                    merged += usize::from(!versions.insert((account, change.day)));
                }
            }
            if batch[0].batch == 1 {
                assert!(versions.len() > batch.len() + 1);
                assert!(merged >= 5, "only {merged} same-day changes");
            } else {
                assert!(versions.len() > batch.iter().filter(|change| change.account.is_some()).count());
                assert_eq!(merged, 0);
            }
        }
    }
}

#[test]
fn a_last_row_repeats_what_the_earlier_changes_left() {
    #[rustfmt::skip]
    let customer_columns = [
        ("C_TAX_ID", 1), ("C_L_NAME", 3), ("C_F_NAME", 4), ("C_M_NAME", 5), ("C_GNDR", 6), ("C_TIER", 7),
        ("C_DOB", 8), ("C_ADLINE1", 9), ("C_ADLINE2", 10), ("C_ZIPCODE", 11), ("C_CITY", 12),
        ("C_STATE_PROV", 13), ("C_CTRY", 14), ("C_CTRY_CODE", 15), ("C_AREA_CODE", 16), ("C_LOCAL", 17),
        ("C_EXT", 18), ("C_PRIM_EMAIL", 27), ("C_ALT_EMAIL", 28), ("C_LCL_TX_ID", 29), ("C_NAT_TX_ID", 30),
    ];
    let account_columns = [("CA_B_ID", 1), ("C_ID", 2), ("CA_NAME", 3), ("CA_TAX_ST", 4)];
    let tables =
        [("Customer.txt", "C_ID", 2, &customer_columns[..]), ("Account.txt", "CA_ID", 5, &account_columns)];
    for (set, (file, id, status, columns)) in samples().flat_map(|set| tables.map(|table| (set, table))) {
        let mut state = HashMap::new();
        for action in set.actions() {
            let Some(id) = action.field(id) else { continue };
            state.extend(columns.iter().filter_map(|&(name, _)| Some(((id, name), action.field(name)?))));
        }
        for row in set.batches().skip(1).flat_map(|batch| set.rows(batch, file)) {
            for &(name, at) in columns {
                let before = state.insert((row[0], name), row[at]).unwrap_or("");
                assert!(row[status] == "ACTV" || before == row[at], "{name} of {row:?} was {before}");
            }
        }
    }
}

#[test]
fn customers_are_distinct_and_use_every_tax_rate() {
    for set in samples() {
        let created: Vec<_> = set.actions().into_iter().filter(|action| action.kind() == "NEW").collect();
        let distinct = |name| created.iter().map(|new| new.field(name).unwrap()).collect::<HashSet<_>>();
        let rates: HashSet<_> = set.rows(1, "TaxRate.txt").iter().map(|row| row[0]).collect();
        assert_eq!(distinct("C_LCL_TX_ID"), rates);
        assert_eq!(distinct("C_NAT_TX_ID"), rates);
        assert_eq!(distinct("C_TAX_ID").len(), created.len());
        for email in distinct("C_PRIM_EMAIL") {
            assert!(
                email.split_once('@').is_some_and(|(name, host)| name.contains('.') && host.contains('.'))
            );
        }
    }
}

#[test]
fn prospects_keep_their_identity_and_every_batch_leaves_a_mark() {
    for set in samples() {
        // By agency ID: the row, the last batch that lists it, and the batch that last changed it.
        let mut known = HashMap::new();
        let mut keys = HashSet::new();
        for batch in set.batches() {
            let mut changed = 0;
            for row in set.rows(batch, "Prospect.csv") {
                let Some((old, listed, revised)) = known.get_mut(row[0]) else {
                    assert!(keys.insert(prospect_key(&row)), "{row:?} repeats a match key");
                    assert!(row[0].starts_with(&row[1][..row[1].len().min(3)]), "{row:?}");
                    known.insert(row[0], (row, batch, batch));
                    continue;
                };
                assert_eq!(*listed, batch - 1, "{row:?} is listed twice, or returns");
                *listed = batch;
                if *old != row {
                    assert_eq!(prospect_key(old), prospect_key(&row));
                    (*old, *revised, changed) = (row, batch, changed + 1);
                }
            }
            let vanished = known.values().filter(|(_, listed, _)| *listed == batch - 1).count();
            assert!(batch == 1 || (changed > 0 && vanished > 0), "batch {batch}");
        }
        assert_eq!(
            known.values().map(|&(_, _, revised)| revised).collect::<HashSet<_>>(),
            set.batches().collect()
        );
    }
}
