//! `Trade.txt`, `HoldingHistory.txt`, `CashTransaction.txt` and, in the history, `TradeHistory.txt`.
//!
//! All four are in the order of trade IDs, not of time, and one pass over the trades fills them.

use crate::Error;
use crate::answer_key::Attribute::*;
use crate::answer_key::Key;
use crate::calendar::{Batch, Moment, TRADING_DAYS};
use crate::model::World;
use crate::model::trade::{self, LIFETIME_DAYS, Position, Status, Trade};
use crate::output::{Output, Part, Parts, Source};
use crate::random::Stream;
use crate::text::{LETTERS_AND_SPACE, Text};

const TRADE_KEY: Key =
    &[("DimTrade", &[T_Records, T_NEW, T_CanceledTrades, T_InvalidCommision, T_InvalidCharge])];
const HOLDING_KEY: Key = &[("FactHoldings", &[HH_RECORDS])];
const CASH_KEY: Key =
    &[("DimTradeHistory", &[CT_Records, CT_Trades, CT_AccountsCreations, CT_UpdatedAccounts])];
const HISTORY_KEY: Key = &[(
    "DimTradeHistory",
    &[TH_Records, TH_TLBTrades, TH_TLSTrades, TH_TMBTrades, TH_TMSTrades, TH_CanceledLTrades],
)];

/// The rows in all these files, from the measured rows per hundred trades.
pub(super) fn expected_rows(world: &World, batch: Batch) -> u64 {
    let per_hundred = if batch.is_update() { 442 } else { 536 * u64::from(TRADING_DAYS) };
    u64::from(world.sizes.trades_per_day) * per_hundred / 100
}

pub(super) fn write<'w>(world: &'w World, batch: Batch, out: &mut Output<'w, '_>) -> Result<(), Error> {
    let mut sources = vec![
        Source::new("Trade.txt", TRADE_KEY),
        Source::new("HoldingHistory.txt", HOLDING_KEY),
        Source::new("CashTransaction.txt", CASH_KEY),
    ];
    let first = if batch.is_update() {
        trade::first_id(world, batch.day().minus(LIFETIME_DAYS))
    } else {
        sources.push(Source::new("TradeHistory.txt", HISTORY_KEY));
        0
    };
    out.open(batch, sources);
    let end = trade::first_id(world, batch.day().plus(1));
    out.numbered(first..end, move |parts, id| rows_of(world, batch, parts, &Trade::new(world, id)))
}

/// Writes what happens to `trade` within `batch`.
fn rows_of(world: &World, batch: Batch, [trades, holdings, cash, history]: &mut Parts, trade: &Trade) {
    let events = || trade.events().enumerate().filter(|&(_, (_, time))| batch.covers(time));
    let last = events().last().map(|(_, event)| event);
    let settled = trade.settled.filter(|&time| batch.covers(time));
    if last.is_none() && settled.is_none() {
        return;
    }
    let position = trade.position(world);
    // The sequence number orders the changes of one trade only.
    let start_row = |text: &mut Text, is_insert, step| {
        if batch.is_update() {
            text.change(is_insert, 4 * trade.id + step);
        }
    };

    if batch.is_update() {
        for (index, event) in events() {
            start_row(&mut trades.text, index == 0, step(event.0));
            trades.tally.count_if(T_NEW, index == 0);
            trade_row(world, trades, trade, &position, event);
        }
    } else if let Some(event) = last {
        trades.tally.count(T_NEW);
        trade_row(world, trades, trade, &position, event);
        events().for_each(|(_, event)| history_row(history, trade, event));
    }
    if let Some((Status::Completed, _)) = last {
        let text = &mut holdings.text;
        let (before, after) = if trade.is_sell { (position.quantity, 0) } else { (0, position.quantity) };
        start_row(text, true, step(Status::Completed));
        text.int(position.opened_by).bar().int(trade.id).bar().int(before).bar().int(after).end_row();
    }
    if let Some(time) = settled {
        start_row(&mut cash.text, true, step(Status::Completed) + 1);
        cash_row(world, &mut cash.text, trade, position.account, time);
    }
}

fn trade_row(
    world: &World,
    Part { text, tally }: &mut Part,
    trade: &Trade,
    position: &Position,
    (status, time): (Status, Moment),
) {
    let terms = trade.terms(world, position.quantity);
    let kind =
        [["|TMB|", "|TMS|"], ["|TLB|", "|TLS|"]][usize::from(trade.is_limit)][usize::from(trade.is_sell)];
    text.int(trade.id)
        .bar()
        .timestamp(time)
        .bar()
        .str(code(status))
        .str(kind)
        .int(u8::from(terms.is_cash))
        .bar();
    text.symbol(position.security).bar().int(position.quantity).bar().cents(terms.bid).bar();
    text.int(position.account).bar().int(terms.broker).bar();
    if status == Status::Completed {
        text.cents(terms.price).bar().cents(terms.fee).bar().cents(terms.commission).bar().cents(terms.tax);
        tally.count_if(T_InvalidCharge, terms.fee > terms.price * position.quantity);
        tally.count_if(T_InvalidCommision, terms.commission > terms.price * position.quantity);
    } else {
        text.str("|||");
        tally.count_if(T_CanceledTrades, status == Status::Canceled);
    }
    text.end_row();
}

fn history_row(Part { text, tally }: &mut Part, trade: &Trade, (status, time): (Status, Moment)) {
    tally.count(match (trade.is_limit, trade.is_sell) {
        (false, false) => TH_TMBTrades,
        (false, true) => TH_TMSTrades,
        (true, false) => TH_TLBTrades,
        (true, true) => TH_TLSTrades,
    });
    tally.count_if(TH_CanceledLTrades, status == Status::Canceled);
    text.int(trade.id).bar().timestamp(time).bar().str(code(status)).end_row();
}

/// The amount has nothing to do with the trade's value, as in official data.
fn cash_row(world: &World, text: &mut Text, trade: &Trade, account: u32, time: Moment) {
    let rng = &mut world.seed.rng(Stream::Cash, trade.id);
    let least = 100 * rng.weighted([(1_000, 55), (10_000, 30), (100_000, 15)]);
    text.int(account).bar().timestamp(time).str(if trade.is_sell { "|" } else { "|-" });
    text.cents(rng.int(least..=least * 10 - 1)).bar().random(rng, LETTERS_AND_SPACE, 10..=100).end_row();
}

fn code(status: Status) -> &'static str {
    match status {
        Status::Pending => "PNDG",
        Status::Submitted => "SBMT",
        Status::Canceled => "CNCL",
        Status::Completed => "CMPT",
    }
}

fn step(status: Status) -> u64 {
    match status {
        Status::Pending => 0,
        Status::Submitted | Status::Canceled => 1,
        Status::Completed => 2,
    }
}
