//! Which steps wait for which. A step that read a table while another wrote it would get a result that depends on timing.

use std::cmp::Reverse;
use std::collections::HashSet;

use tpcdi_engine::{Connection, Database, TableAccess};

use crate::error::{Error, Result};
use crate::script::Step;
use crate::side_by_side::side_by_side;

/// Has each step wait for those that write what it reads, or define what it uses, unless they wait for it already.
/// So of two that need each other, the earlier in the list runs first.
pub(crate) fn await_writers<'a>(mut steps: Vec<Step<'a>>, connection: &Connection) -> Result<Vec<Step<'a>>> {
    let mut access = access_of(&steps, connection)?;
    read_through_new_views(&mut access);
    let pairs = || (0..access.len()).rev().flat_map(|step| (0..access.len()).map(move |other| (step, other)));
    for needs in
        [drops_what_is_used, needs_definition_from, needs_rows_from, defines_the_same, may_read_by_rule]
    {
        for (step, other) in
            pairs().filter(|&(step, other)| step != other && needs(&access[step], &access[other]))
        {
            if !awaited_by(&steps, other).contains(&step) {
                steps[step].after.push(other);
            }
        }
    }
    Ok(steps)
}

/// Has the database parse the steps, whose trees it keeps. A fault shows again later.
pub(crate) fn parse(steps: &[Step], database: &Database) {
    // One transaction, or each statement would look for the latest commit.
    let Ok(transaction) = database.connect().transaction() else { return };
    steps.iter().flat_map(Step::statements).for_each(|it| drop(transaction.table_access(it.sql)));
}

/// In two halves at once, since nothing else can run yet.
fn access_of(steps: &[Step], connection: &Connection) -> Result<Vec<TableAccess>> {
    let of =
        |steps: &[Step]| steps.iter().map(|step| step.script.access(connection)).collect::<Result<Vec<_>>>();
    let (first, second) = steps.split_at(steps.len() / 2);
    let (first, second) = side_by_side(|| of(first), || of(second));
    Ok([first?, second?].concat())
}

fn read_through_new_views(steps: &mut [TableAccess]) {
    let views: Vec<_> = steps.iter().flat_map(|step| step.views.clone()).collect();
    let with_rules: Vec<_> =
        steps.iter().filter(|step| step.has_rules).flat_map(|step| step.views.keys().cloned()).collect();
    for TableAccess { reads, has_rules, .. } in steps {
        while let Some((_, more)) =
            views.iter().find(|(view, more)| reads.contains(view) && !more.is_subset(reads))
        {
            reads.extend(more.iter().cloned());
        }
        *has_rules |= with_rules.iter().any(|view| reads.contains(view));
    }
}

fn drops_what_is_used(own: &TableAccess, other: &TableAccess) -> bool {
    !own.drops.is_disjoint(&other.reads) || !own.drops.is_disjoint(&other.writes)
}

fn needs_definition_from(own: &TableAccess, other: &TableAccess) -> bool {
    let used = [&own.reads, &own.writes, &own.calls].into_iter().chain(own.views.values());
    used.flatten().any(|name| other.defines.contains(name) && !own.defines.contains(name))
}

fn needs_rows_from(own: &TableAccess, other: &TableAccess) -> bool {
    !own.reads.is_disjoint(&other.writes)
}

fn defines_the_same(own: &TableAccess, other: &TableAccess) -> bool {
    !own.defines.is_disjoint(&other.defines)
}

fn may_read_by_rule(own: &TableAccess, other: &TableAccess) -> bool {
    own.has_rules && !other.writes.is_empty()
}

fn awaited_by(steps: &[Step], step: usize) -> HashSet<usize> {
    let mut found = HashSet::new();
    let mut open = vec![step];
    while let Some(next) = open.pop() {
        open.extend(steps[next].after.iter().filter(|&&earlier| found.insert(earlier)));
    }
    found
}

/// The positions of the steps, first those behind which the longest chain of others is waiting.
pub(crate) fn longest_chains_first(steps: &[Step]) -> Vec<usize> {
    let mut lengths = vec![0; steps.len()];
    for _ in steps {
        for (position, step) in steps.iter().enumerate() {
            step.after.iter().for_each(|&need| lengths[need] = lengths[need].max(lengths[position] + 1));
        }
    }
    let mut positions: Vec<_> = (0..steps.len()).collect();
    positions.sort_by_key(|&position| Reverse(lengths[position]));
    positions
}

pub(crate) fn check_has_no_circle(steps: &[Step]) -> Result<()> {
    let mut is_done = vec![false; steps.len()];
    while let Some(ready) =
        (0..steps.len()).find(|&at| !is_done[at] && steps[at].after.iter().all(|&need| is_done[need]))
    {
        is_done[ready] = true;
    }
    // Following what a waiting step waits for leads into the circle.
    let waits_for = |&at: &usize| steps[at].after.iter().copied().find(|&need| !is_done[need]);
    match std::iter::successors(is_done.iter().position(|done| !done), waits_for).nth(steps.len()) {
        Some(within) => {
            // So that the message does not depend on the steps outside the circle.
            let at =
                std::iter::successors(Some(within), waits_for).take(steps.len()).fold(within, usize::min);
            let others = std::iter::successors(waits_for(&at), waits_for).take_while(|&other| other != at);
            let names: Vec<_> = others.chain([at]).map(|step| steps[step].script.name()).collect();
            let path = steps[at].script.shown_path();
            Err(Error::Setup(format!("{path} comes after {}", names.join(", which comes after "))))
        }
        None => Ok(()),
    }
}
