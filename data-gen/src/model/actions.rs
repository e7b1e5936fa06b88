//! Who opens, changes and closes what, and when.
//!
//! An action picks a customer that nothing has touched that day. The exceptions are planted, so that every
//! set has same-day changes and their number is known. That makes the audit's bounds on the number of
//! customer and account versions hold for every seed.

use std::iter;
use std::ops::Range;

use super::action_kind::Kind;
use super::sizes::Sizes;
use crate::calendar::{Batch, CUSTOMERS_START, Day, HISTORY_END, Moment, Timeline};
use crate::random::{Rng, Seed, Stream};

#[derive(Clone, Copy)]
pub(crate) struct Action {
    pub kind: Kind,
    pub time: Moment,
    pub customer: u32,
    pub account: Option<u32>,
    /// The latest earlier action that updated this account or, without one, this customer.
    pub last_update: Option<u32>,
}

/// Actions that follow one another on one day, for one customer. None changes the customer twice.
const SAME_DAY_PAIRS: [[Kind; 2]; 7] = [
    [Kind::AddAccount, Kind::UpdateAccount],
    [Kind::New, Kind::AddAccount],
    [Kind::AddAccount, Kind::UpdateCustomer],
    [Kind::UpdateAccount, Kind::CloseAccount],
    [Kind::UpdateCustomer, Kind::AddAccount],
    [Kind::New, Kind::UpdateAccount],
    [Kind::AddAccount, Kind::Deactivate],
];

/// The actions of all batches, in order. An action's position is its number.
pub(crate) struct Actions {
    all: Vec<Action>,
    /// For each day from `CUSTOMERS_START`.
    customers_before: Vec<u32>,
}

impl Actions {
    pub fn plan(seed: Seed, sizes: &Sizes, last_batch: Batch) -> Self {
        let mut planner = Planner {
            rng: seed.rng(Stream::ActionPlan, 0_u32),
            actions: Vec::with_capacity(sizes.actions_in(last_batch) as usize),
            customers: Vec::new(),
            accounts: Vec::new(),
            // The audit wants two more account versions than actions, and each pair can merge two into one.
            owed_versions: 2 + sizes.same_day_pairs,
        };
        planner.history(sizes);
        for batch in (2..=last_batch.0).map(Batch) {
            for kind in planner.shuffled_round(sizes) {
                planner.act(kind, batch.day().first_second());
            }
        }

        let all = planner.actions;
        let openings: Vec<Day> = all.iter().filter(|a| a.kind == Kind::New).map(|a| a.time.day()).collect();
        let before = |day| openings.partition_point(|&opened| opened < day) as u32;
        Self { all, customers_before: CUSTOMERS_START.through(last_batch.day()).map(before).collect() }
    }

    pub fn get(&self, number: u32) -> &Action {
        &self.all[number as usize]
    }

    pub fn numbers_in(&self, batch: Batch) -> Range<u32> {
        let before = |day| self.all.partition_point(|action| action.time.day() < day) as u32;
        before(batch.first_day())..before(batch.day().plus(1))
    }

    pub fn customers_before(&self, day: Day) -> u32 {
        self.customers_before[day.since(CUSTOMERS_START) as usize]
    }
}

struct CustomerState {
    is_active: bool,
    accounts: u32,
    last_touched: Day,
    last_update: Option<u32>,
}

struct AccountState {
    is_open: bool,
    owner: u32,
    last_update: Option<u32>,
}

struct Planner {
    rng: Rng,
    actions: Vec<Action>,
    customers: Vec<CustomerState>,
    accounts: Vec<AccountState>,
    /// Account versions that changes to customers with several accounts have yet to cause.
    owed_versions: u32,
}

impl Planner {
    fn history(&mut self, sizes: &Sizes) {
        let timeline = Timeline::new(CUSTOMERS_START, HISTORY_END, sizes.actions_in(Batch::HISTORY).into());
        let next_time =
            |planner: &mut Self| timeline.moment(planner.actions.len() as u64, planner.rng.bits());
        for _ in 0..sizes.opening_customers {
            let time = next_time(self);
            self.act(Kind::New, time);
        }

        let spacing = sizes.customer_rounds / sizes.same_day_pairs;
        let mut pairs = SAME_DAY_PAIRS.into_iter().cycle().take(sizes.same_day_pairs as usize);
        for round in 1..=sizes.customer_rounds {
            let mut kinds = self.shuffled_round(sizes);
            if round.is_multiple_of(spacing)
                && let Some(pair) = pairs.next()
            {
                for kind in pair {
                    if let Some(position) = kinds.iter().position(|&other| other == kind) {
                        kinds.swap_remove(position);
                    }
                }
                let time = next_time(self);
                if let Some(first) = self.act(pair[0], time) {
                    let latest = next_time(self).min(time.day().last_second());
                    let time = self.rng.moment(time, latest);
                    self.record(pair[1], time, first.customer, first.account);
                }
            }
            for kind in kinds {
                let time = next_time(self);
                self.act(kind, time);
            }
        }
    }

    fn shuffled_round(&mut self, sizes: &Sizes) -> Vec<Kind> {
        let mut kinds: Vec<_> =
            sizes.round.iter().flat_map(|&(kind, n)| iter::repeat_n(kind, n as usize)).collect();
        self.rng.shuffle(&mut kinds);
        kinds
    }

    /// Finds a subject for the action and records it. [`Sizes`] leaves more candidates than a day can use.
    fn act(&mut self, kind: Kind, time: Moment) -> Option<Action> {
        let Self { rng, customers, accounts, owed_versions, .. } = self;
        let is_untouched = |customer: usize| customers[customer].last_touched < time.day();
        let mut active_with = |least_accounts| {
            let fits = |c: usize| customers[c].is_active && customers[c].accounts >= least_accounts;
            rng.find(customers.len() as u32, |customer| fits(customer) && is_untouched(customer))
        };
        let (customer, account) = match kind {
            Kind::New => (customers.len() as u32, None),
            Kind::AddAccount => (active_with(1)?, None),
            Kind::UpdateCustomer | Kind::Deactivate => {
                let preferred = if *owed_versions > 0 { active_with(2) } else { None };
                let customer = preferred.or_else(|| active_with(1))?;
                *owed_versions = owed_versions.saturating_sub(customers[customer as usize].accounts - 1);
                (customer, None)
            }
            // The owner may be inactive, as in official data.
            Kind::UpdateAccount | Kind::CloseAccount => {
                let fits = |a: usize| accounts[a].is_open && is_untouched(accounts[a].owner as usize);
                let account = rng.find(accounts.len() as u32, fits)?;
                (accounts[account as usize].owner, Some(account))
            }
        };
        Some(self.record(kind, time, customer, account))
    }

    /// `target` is the account to update or close, for those two kinds.
    fn record(&mut self, kind: Kind, time: Moment, customer: u32, target: Option<u32>) -> Action {
        let number = self.actions.len() as u32;
        if kind == Kind::New {
            let state =
                CustomerState { is_active: true, accounts: 0, last_touched: time.day(), last_update: None };
            self.customers.push(state);
        }
        let owner = &mut self.customers[customer as usize];
        owner.last_touched = time.day();
        let state = target.map(|account| &mut self.accounts[account as usize]);
        let (account, last_update) = match (kind, state) {
            (Kind::UpdateCustomer, _) => (None, owner.last_update.replace(number)),
            (Kind::Deactivate, _) => {
                owner.is_active = false;
                (None, owner.last_update)
            }
            (Kind::UpdateAccount, Some(state)) => (target, state.last_update.replace(number)),
            (Kind::CloseAccount, Some(state)) => {
                state.is_open = false;
                (target, state.last_update)
            }
            _ => {
                owner.accounts += 1;
                self.accounts.push(AccountState { is_open: true, owner: customer, last_update: None });
                (Some(self.accounts.len() as u32 - 1), None)
            }
        };
        let action = Action { kind, time, customer, account, last_update };
        self.actions.push(action);
        action
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// The integration tests check this in the files of a few seeds; the plan alone is cheap enough for many.
    #[test]
    fn no_seed_loses_an_action_or_makes_too_few_account_versions() {
        for (scale, seeds) in [("0.05", 300), ("0.17", 30), ("0.6", 10), ("3", 2)] {
            let sizes = Sizes::new(scale.parse().unwrap());
            for seed in 0..seeds {
                let actions = Actions::plan(Seed::new(seed), &sizes, Batch::HISTORY).all;
                assert_eq!(actions.len(), sizes.actions_in(Batch::HISTORY) as usize);

                let mut held = vec![Vec::new(); sizes.customers_in(Batch::HISTORY) as usize];
                let mut versions = HashSet::new();
                for action in &actions {
                    let held = &mut held[action.customer as usize];
                    held.extend(action.account);
                    let changed = if action.account.is_some() { action.account.as_slice() } else { held };
                    versions.extend(changed.iter().map(|&account| (account, action.time.day().0)));
                }
                assert!(versions.len() > actions.len() + 1, "scale {scale}, seed {seed}");
            }
        }
    }
}
