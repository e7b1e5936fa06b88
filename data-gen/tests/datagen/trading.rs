//! The rules for trades, holdings, cash and watches.

use std::collections::{HashMap, HashSet};

use crate::customers::{brokers, changes};
use crate::market::lives;
use crate::set::{Row, Set, number, quarter, samples};

struct Trade<'a> {
    /// Its latest row of `Trade.txt`.
    row: Row<'a>,
    /// Each status with its time and batch.
    events: Vec<(&'a str, &'a str, usize)>,
}

impl Trade<'_> {
    fn created(&self) -> &str {
        self.events[0].1
    }

    fn completed_in(&self, batch: usize) -> bool {
        self.events.last().is_some_and(|&(status, _, of)| (status, of) == ("CMPT", batch))
    }
}

/// By ID.
fn trades(set: &Set) -> Vec<Trade<'_>> {
    let mut trades: Vec<_> =
        set.rows(1, "Trade.txt").into_iter().map(|row| Trade { row, events: vec![] }).collect();
    for row in set.rows(1, "TradeHistory.txt") {
        trades[number(row[0]) as usize].events.push((row[2], row[1], 1));
    }
    for batch in set.batches().skip(1) {
        for row in set.rows(batch, "Trade.txt") {
            let id = number(row[0]) as usize;
            if id == trades.len() {
                trades.push(Trade { row: row.clone(), events: vec![] });
            }
            assert_eq!(trades[id].row[3..10], row[3..10]);
            trades[id].events.push((row[2], row[1], batch));
            trades[id].row = row;
        }
    }
    trades
}

fn is_within(set: &Set, batch: usize, time: &str) -> bool {
    if batch == 1 { &time[..10] <= set.date(1) } else { &time[..10] == set.date(batch) }
}

#[test]
fn trades_follow_their_life_cycles() {
    for set in samples() {
        let trades = trades(set);
        assert!(trades.is_sorted_by_key(Trade::created));
        for Trade { row, events } in &trades {
            let statuses = events.iter().map(|event| event.0).collect::<Vec<_>>().join(" ");
            let cycles =
                if row[3].starts_with("TL") { ["PNDG SBMT CMPT", "PNDG CNCL"] } else { ["SBMT CMPT"; 2] };
            assert!(cycles.iter().any(|cycle| cycle.starts_with(&statuses)), "{row:?}: {statuses}");
            assert!(events.is_sorted_by(|a, b| a.1 < b.1), "{events:?}");
            assert!(events.iter().all(|&(_, time, batch)| is_within(set, batch, time)), "{events:?}");
            assert_eq!(events.last().map(|event| (event.0, event.1)), Some((row[2], row[1])));
            assert!(row[10..].iter().all(|amount| amount.is_empty() != (row[2] == "CMPT")), "{row:?}");
        }
        for batch in set.batches().skip(1) {
            let spans_batches =
                |trade: &Trade<'_>| trade.row[3].starts_with("TM") && trade.events[0].2 < batch;
            assert!(
                trades.iter().any(|trade| trade.completed_in(batch) && spans_batches(trade)),
                "batch {batch}"
            );
        }
        // Nothing stays open for ever: a limit order is decided within 90 days.
        let cutoff =
            set.batches().last().unwrap().checked_sub(91).map_or("2017-04-07", |batch| set.date(batch));
        let mut old = trades.iter().take_while(|trade| trade.created() < cutoff);
        assert!(old.all(|trade| ["CMPT", "CNCL"].contains(&trade.row[2])));
    }
}

#[test]
fn trades_name_what_exists_even_if_it_is_closed() {
    for set in samples() {
        let brokers = brokers(set);
        let securities = lives(set, "SEC");
        let mut opened = HashMap::new();
        let mut closed = HashMap::new();
        for change in changes(set) {
            let Some(account) = change.account else { continue };
            opened.entry(account).or_insert(change.day);
            closed.extend((change.kind == "CLOSEACCT").then_some((account, change.day)));
        }
        let trades = trades(set);
        for trade @ Trade { row, .. } in &trades {
            assert!(opened[row[8]] < &trade.created()[..10], "{row:?}");
            assert!(securities[row[5]].first < &*quarter(trade.created()), "{row:?}");
            assert!(brokers.contains(row[9]), "{row:?}");
        }
        assert!(
            trades.iter().any(|trade| closed.get(trade.row[8]).is_some_and(|&day| day < trade.created()))
        );
    }
}

#[test]
fn each_completed_trade_opens_a_holding_or_sells_an_earlier_one() {
    for set in samples() {
        let trades = trades(set);
        let mut sold = HashSet::new();
        let mut sold_early = 0;
        let mut rows = 0;
        for batch in set.batches() {
            let holdings = set.rows(batch, "HoldingHistory.txt");
            assert!(holdings.is_sorted_by(|a, b| number(a[1]) < number(b[1])) && !holdings.is_empty());
            rows += holdings.len();
            for row in holdings {
                let [buy, trade] = [0, 1].map(|at| &trades[number(row[at]) as usize]);
                assert!(
                    trade.completed_in(batch) && buy.row[2] == "CMPT" && buy.row[3].ends_with('B'),
                    "{row:?}"
                );
                if trade.row[3].ends_with('B') {
                    assert_eq!(row, [row[1], row[1], "0", trade.row[6]]);
                    continue;
                }
                assert_eq!(row[2..], [trade.row[6], "0"]);
                assert_eq!([5, 6, 8].map(|at| buy.row[at]), [5, 6, 8].map(|at| trade.row[at]));
                assert!(buy.row[1] < trade.row[1] && sold.insert(row[0]), "{row:?}");
                sold_early += usize::from(trade.created() < buy.row[1]);
            }
        }
        assert_eq!(rows, trades.iter().filter(|trade| trade.row[2] == "CMPT").count());
        assert!(sold_early > 0);
    }
}

#[test]
fn cash_follows_completed_trades() {
    for set in samples() {
        let trades = trades(set);
        let settles = |row: &[&str], trade: &Trade<'_>| {
            (trade.row[2], trade.row[8], trade.row[3].ends_with('B'))
                == ("CMPT", row[0], row[2].starts_with('-'))
                && trade.row[1] <= row[1]
        };
        // The history's rows have no trade ID, but come in the order of their trades.
        let mut rest = trades.iter();
        for row in set.rows(1, "CashTransaction.txt") {
            assert!(rest.any(|trade| settles(&row, trade)) && is_within(set, 1, row[1]), "{row:?}");
        }
        let mut settled = HashSet::new();
        for batch in set.batches().skip(1) {
            let rows = set.raw_rows(batch, "CashTransaction.txt");
            assert!(!rows.is_empty(), "batch {batch}");
            for row in rows {
                let id = number(row[1]) / 4;
                let step = number(row[1]) % 4;
                assert!(step == 3 && settled.insert(id) && is_within(set, batch, row[3]), "{row:?}");
                assert!(settles(&row[2..], &trades[id as usize]), "{row:?}");
            }
        }
    }
}

#[test]
fn a_watch_is_placed_once_and_canceled_at_most_once() {
    for set in samples() {
        let securities = lives(set, "SEC");
        let joined: HashMap<_, _> =
            changes(set).iter().filter(|c| c.kind == "NEW").map(|c| (c.customer, c.day)).collect();
        let mut placed = HashMap::new();
        let mut canceled = HashSet::new();
        for batch in set.batches() {
            let rows = set.rows(batch, "WatchHistory.txt");
            assert!(rows.is_sorted_by_key(|row| row[2]));
            assert_eq!(rows.iter().map(|row| row[3]).collect::<HashSet<_>>(), ["ACTV", "CNCL"].into());
            for row in rows {
                let pair = (row[0], row[1]);
                assert!(is_within(set, batch, row[2]) && joined[row[0]] < row[2], "{row:?}");
                assert!(securities[row[1]].first < &*quarter(row[2]), "{row:?}");
                if row[3] == "ACTV" {
                    assert_eq!(placed.insert(pair, batch), None, "{row:?}");
                } else {
                    assert!(placed[&pair] < batch.max(2) && canceled.insert(pair), "{row:?}");
                }
            }
        }
        assert!(
            placed.keys().any(|(_, symbol)| securities[symbol].ended.is_some_and(|ended| ended < "2012Q3"))
        );
    }
}
