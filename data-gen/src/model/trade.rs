//! A trade as a function of its ID.
//!
//! Every day deals the same set of roles to its trades, in a new order. A role fixes the type of order and
//! the days until it is decided and settled; times, accounts and amounts are drawn for each trade. This has
//! two uses. Each update batch gets the same number of each event, however small the set. And a sell finds
//! its buy with no record of open positions: it is the trade that had the role before its own, a fixed
//! number of days earlier, so no buy is sold twice.

use super::World;
use crate::calendar::{Day, HISTORY_END, Moment, SECONDS_PER_DAY, TRADING_START, Timeline};
use crate::random::{Permutation, Stream};

/// A limit order is decided within this many days.
const PENDING_DAYS: u32 = 90;
const SETTLEMENT_DAYS: u32 = 5;
/// Nothing happens to a trade later than this after the day of its creation.
pub(crate) const LIFETIME_DAYS: u32 = PENDING_DAYS + SETTLEMENT_DAYS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Pending,
    Submitted,
    Canceled,
    Completed,
}

pub(crate) struct Trade {
    pub id: u64,
    pub is_limit: bool,
    pub is_sell: bool,
    events: [Option<(Status, Moment)>; 3],
    /// When the cash moves, if the trade completes.
    pub settled: Option<Moment>,
    /// The day and role of the trade that opened the position: its own, unless it sells one.
    opener: (Day, u32),
}

/// What a buy and its sell share.
pub(crate) struct Position {
    pub opened_by: u64,
    pub account: u32,
    pub security: u32,
    pub quantity: u64,
}

/// Prices are in cents.
pub(crate) struct Terms {
    pub is_cash: bool,
    pub bid: u64,
    pub broker: u32,
    pub price: u64,
    pub fee: u64,
    pub commission: u64,
    pub tax: u64,
}

struct Role {
    /// For a limit order, the days until it is submitted or canceled.
    pending_days: Option<u32>,
    is_canceled: bool,
    /// Whether the role before this one is a buy that this one sells.
    closes_position: bool,
}

impl Role {
    /// Market orders (40%) come first, then limit orders that complete, then canceled ones (6%).
    fn new(role: u32, roles: u32) -> Self {
        let market = (roles + 2) / 5 * 2;
        let canceled = ((roles * 6 + 50) / 100).max(1);
        let completed = roles - canceled;
        let pending_days = if role < market {
            None
        } else if role < completed {
            // Rises with the role, so a sell never waits less than its buy.
            Some((role - market) * PENDING_DAYS / (completed - market))
        } else {
            Some((2 * (role - completed) + 1) * PENDING_DAYS / (2 * canceled))
        };
        Self {
            pending_days,
            is_canceled: role >= completed,
            closes_position: role < completed && role % 2 == 1,
        }
    }
}

/// The ID of the first trade created on `day`.
pub(crate) fn first_id(world: &World, day: Day) -> u64 {
    u64::from(day.since(TRADING_START)) * u64::from(world.sizes.trades_per_day)
}

/// Which of a day's trades has which role.
struct Deal {
    order: Permutation,
    shift: u32,
    trades: u32,
}

impl Deal {
    fn new(world: &World, day: Day) -> Self {
        let trades = world.sizes.trades_per_day;
        let order = world.seed.permutation(Stream::RoleOrder, day.0, trades);
        // A batch ends with role 0, a market order. Placed in the last second, it completes in the next batch.
        let shift = if day >= HISTORY_END { order.index_of(0) + 1 } else { 0 };
        Self { order, shift, trades }
    }

    fn role(&self, slot: u32) -> u32 {
        self.order.get((slot + self.shift) % self.trades)
    }

    fn slot(&self, role: u32) -> u32 {
        (self.order.index_of(role) + self.trades - self.shift) % self.trades
    }
}

impl Trade {
    pub fn new(world: &World, id: u64) -> Self {
        let per_day = u64::from(world.sizes.trades_per_day);
        let day = TRADING_START.plus((id / per_day) as u32);
        let slot = id % per_day;
        let number = Deal::new(world, day).role(slot as u32);
        let role = Role::new(number, world.sizes.trades_per_day);
        let rng = &mut world.seed.rng(Stream::TradeLife, id);

        let created = if day >= HISTORY_END && slot == per_day - 1 {
            day.last_second()
        } else {
            Timeline::new(day, day, per_day).moment(slot, rng.bits())
        };
        let decided = role.pending_days.map_or(created, |days| {
            rng.moment(day.plus(days).first_second().max(created.plus(1)), day.plus(days).last_second())
        });
        let completed = (!role.is_canceled).then(|| decided.plus(rng.int(1..=300)));
        let settled = completed.map(|completed| {
            // The first and the last day each get half a share, as they would from an even delay.
            let day = completed.day().plus((number % (2 * SETTLEMENT_DAYS)).div_ceil(2));
            let latest = completed.plus(u64::from(SETTLEMENT_DAYS) * SECONDS_PER_DAY);
            rng.moment(day.first_second().max(completed), day.last_second().min(latest))
        });

        // In the first weeks there is nothing to sell yet, and the trade buys instead.
        let buy = role
            .closes_position
            .then(|| (day.minus(holding_days(number)), number - 1))
            .filter(|&(day, _)| day >= TRADING_START);
        Self {
            id,
            is_limit: role.pending_days.is_some(),
            is_sell: if role.is_canceled { rng.percent(50) } else { buy.is_some() },
            events: [
                role.pending_days.map(|_| (Status::Pending, created)),
                Some((if role.is_canceled { Status::Canceled } else { Status::Submitted }, decided)),
                completed.map(|completed| (Status::Completed, completed)),
            ],
            settled,
            opener: buy.unwrap_or((day, number)),
        }
    }

    /// The trade's whole life, in order.
    pub fn events(&self) -> impl Iterator<Item = (Status, Moment)> {
        self.events.iter().flatten().copied()
    }

    /// The account may be closed and its owner inactive, as in official data.
    pub fn position(&self, world: &World) -> Position {
        let (day, role) = self.opener;
        let opened_by = first_id(world, day) + u64::from(Deal::new(world, day).slot(role));
        let rng = &mut world.seed.rng(Stream::Position, opened_by);
        Position {
            opened_by,
            account: rng.below(world.ids_in_use(day)),
            security: *rng.pick(world.filings.market(day)),
            quantity: rng.int(10..=10_000),
        }
    }

    pub fn terms(&self, world: &World, quantity: u64) -> Terms {
        let rng = &mut world.seed.rng(Stream::TradeTerms, self.id);
        let bid = rng.int(100..=1000);
        let price = rng.int((bid * 95).div_ceil(100)..=bid * 105 / 100);
        let value = price * quantity;
        // Small sets have more than their share of absurd charges, or they would have none.
        let absurd_one_in = (world.sizes.trades_per_day * 100).min(10_000);
        let [fee, commission] = [(); 2].map(|()| match rng.below(absurd_one_in) {
            0 => rng.int(value + 1..=value * 10),
            _ => rng.int(value / 10_000..=value / 200),
        });
        let tax = rng.int(value / 20..=value * 2 / 5);
        Terms {
            is_cash: rng.percent(20),
            bid,
            broker: *rng.pick(&world.brokers),
            price,
            fee,
            commission,
            tax,
        }
    }
}

/// Days from a buy's creation to its sell's: mostly few, and at least two, so the buy completes first even
/// if it does so just after midnight.
fn holding_days(role: u32) -> u32 {
    // Steps of 40 visit 0 to 100 evenly, also in the few roles of a small set.
    let percent = role / 2 * 40 % 101;
    2 + 70 * percent.pow(3) / 100_u32.pow(3)
}
