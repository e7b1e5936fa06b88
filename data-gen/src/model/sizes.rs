//! How much of everything a scale has.
//!
//! The formulas are those observed in official data from scale 3 up. Each `max` or `min` is a limit that
//! keeps the audit passing where a formula breaks down; none binds at scale 3, 5 or 10.

use super::action_kind::Kind;
use super::words::TAX_RATES;
use crate::Scale;
use crate::calendar::{Batch, Day, HISTORY_END, Quarter, TRADING_DAYS, TRADING_START};

pub(crate) const FIRST_QUARTER: Quarter = Day::new(1967, 1, 1).quarter();
pub(crate) const LAST_QUARTER: Quarter = HISTORY_END.quarter();

pub(crate) struct Sizes {
    pub employees: u32,
    /// NEW actions before the first round.
    pub opening_customers: u32,
    /// Rounds of customer actions in the history. Each update batch is one more.
    pub customer_rounds: u32,
    /// The actions of one round.
    pub round: [(Kind, u32); 6],
    new_customers: u32,
    /// How often the history has two actions for one customer on one day.
    pub same_day_pairs: u32,
    pub companies: FilingCounts,
    pub securities: FilingCounts,
    pub trades_per_day: u32,
    /// Rounds of watches in the history. Each update batch is one more.
    pub watch_rounds: u32,
    pub watches_per_round: u32,
    /// The securities listed before the first watch.
    pub watchable_securities: u32,
    /// Prospects numbered before the first batch drops any.
    pub prospects: u32,
    /// Prospects that each batch drops, and that each update adds.
    pub prospect_turnover: u32,
    pub prospect_changes: u32,
}

/// Records of one type in FINWIRE.
pub(crate) struct FilingCounts {
    /// New keys in the type's first quarter.
    pub opening: u32,
    /// In every later quarter: one update, one inactivation, and otherwise new keys.
    pub per_quarter: u32,
}

impl Sizes {
    pub fn new(scale: Scale) -> Self {
        let thousandths = u64::from(scale.thousandths());
        let floor = |n: u64, per: u64| (n * thousandths / (per * 1000)) as u32;
        let ceil = |n: u64, per: u64| (n * thousandths).div_ceil(per * 1000) as u32;

        // Every round has every kind of action, and gains more customers than it loses.
        let new_customers = ceil(7, 2).max(2);
        let round = [
            (Kind::New, new_customers),
            (Kind::AddAccount, ceil(7, 1).saturating_sub(new_customers).max(1)),
            (Kind::UpdateAccount, floor(2, 1).max(1)),
            (Kind::CloseAccount, floor(1, 1).max(1)),
            (Kind::UpdateCustomer, floor(1, 1).max(1)),
            (Kind::Deactivate, floor(1, 2).max(1)),
        ];
        let round_size = ceil(23, 2).max(round.iter().map(|(_, count)| count).sum());
        let customer_rounds = floor(4997, 1) / round_size;
        let opening_customers = (floor(5000, 1) - customer_rounds * round_size)
            // The first round needs customers to act on, and the audit one customer for each tax rate.
            .max(ceil(5, 1).max(8))
            .max(TAX_RATES.saturating_sub(customer_rounds * new_customers));
        let customers = opening_customers + customer_rounds * new_customers;

        // With three records a quarter, a new key makes up for each inactivation.
        let quarters = LAST_QUARTER.0 - FIRST_QUARTER.0;
        let filings = |records: u32, later_quarters: u32, least_opening: u32| {
            let per_quarter = (records / quarters).max(3);
            let opening = records.saturating_sub(later_quarters * per_quarter).max(least_opening);
            FilingCounts { opening, per_quarter }
        };
        let securities = filings(floor(800, 1), quarters - 1, 50);
        let listing_quarters = TRADING_START.quarter().0 - FIRST_QUARTER.0 - 2;
        let watchable_securities = securities.opening + listing_quarters * (securities.per_quarter - 2);

        // A customer watches a security once ever, so at most half of the pairs are used: in the history,
        // and of those that each update's new customers bring.
        let watch_rounds = (customer_rounds + 1).max(429);
        let half_the_pairs = |customers: u32| u64::from(customers) * u64::from(watchable_securities) / 2;
        let watches_per_round = u64::from(ceil(300_000, watch_rounds.into()))
            .min(half_the_pairs(customers) / u64::from(watch_rounds))
            .min(half_the_pairs(new_customers)) as u32;

        Self {
            employees: floor(5000, 1),
            opening_customers,
            customer_rounds,
            round,
            new_customers,
            same_day_pairs: floor(3, 1).max(7).min(customer_rounds / 2),
            companies: filings(floor(500, 1), quarters, 10),
            securities,
            // Ten trades hold every life cycle, as a buy and as a sell.
            trades_per_day: ceil(130_000, TRADING_DAYS.into()).max(10),
            watch_rounds,
            watches_per_round,
            watchable_securities,
            prospects: floor(5000, 1).max(2 * customers),
            prospect_turnover: ceil(6, 1).max(2),
            prospect_changes: ceil(8, 1).max(2),
        }
    }

    pub fn round_size(&self) -> u32 {
        self.round.iter().map(|(_, count)| count).sum()
    }

    /// The customers made by the end of `batch`.
    pub fn customers_in(&self, batch: Batch) -> u32 {
        self.opening_customers + (self.customer_rounds + batch.0 - 1) * self.new_customers
    }

    /// The customer actions taken by the end of `batch`.
    pub fn actions_in(&self, batch: Batch) -> u32 {
        self.opening_customers + (self.customer_rounds + batch.0 - 1) * self.round_size()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn official_scales_have_the_official_sizes() {
        for (scale, official) in [
            ("3", [14_572, 4_728, 86, 7, 189, 11, 214, 429, 2_098, 14_982]),
            ("5", [24_570, 7_800, 76, 12, 181, 19, 356, 431, 3_481, 24_970]),
            ("10", [50_000, 15_280, 152, 24, 161, 39, 712, 435, 6_897, 49_940]),
        ] {
            let sizes = Sizes::new(scale.parse().unwrap());
            let ours = [
                sizes.actions_in(Batch::HISTORY),
                sizes.customers_in(Batch::HISTORY),
                sizes.companies.opening,
                sizes.companies.per_quarter,
                sizes.securities.opening,
                sizes.securities.per_quarter,
                sizes.trades_per_day,
                sizes.watch_rounds,
                sizes.watches_per_round,
                sizes.prospects - sizes.prospect_turnover,
            ];
            assert_eq!(ours, official, "scale {scale}");
        }
    }

    #[test]
    fn every_scale_leaves_the_planners_room() {
        for thousandths in (50..5_000).chain((5_000..=1_000_000).step_by(199)).chain([1_000_000]) {
            let scale = format!("{}.{:03}", thousandths / 1000, thousandths % 1000);
            let sizes = Sizes::new(scale.parse().unwrap());
            let count = |kind| sizes.round.iter().find(|(other, _)| *other == kind).unwrap().1;
            let in_a_day = sizes.actions_in(Batch::HISTORY).div_ceil(3654) + 2;
            let removed = count(Kind::CloseAccount).max(count(Kind::Deactivate));
            assert!(sizes.opening_customers > in_a_day + removed, "scale {scale}");
            assert!(count(Kind::New) > removed, "scale {scale}");
            assert!(sizes.customers_in(Batch::HISTORY) >= TAX_RATES, "scale {scale}");
            assert!((7..=sizes.customer_rounds / 2).contains(&sizes.same_day_pairs), "scale {scale}");
            assert!(sizes.watches_per_round >= 5, "scale {scale} has no cancellations");
        }
    }
}
