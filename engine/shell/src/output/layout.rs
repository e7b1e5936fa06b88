//! Fitting a table's columns to a width.

/// A rule, and a space on either side of the value.
const FRAME: usize = 3;

#[derive(Clone, Copy)]
pub struct Widths {
    /// Below this, it is better to hide the column.
    pub least: usize,
    pub whole: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    /// `None` stands for the hidden columns.
    pub column: Option<usize>,
    pub width: usize,
}

/// Narrows the widest columns, and hides the middle ones if that is not enough.
pub fn fit(columns: &[Widths], limit: Option<usize>) -> Vec<Slot> {
    let slots = |width: fn(&Widths) -> usize| -> Vec<_> {
        (0..).zip(columns).map(|(index, widths)| Slot { column: Some(index), width: width(widths) }).collect()
    };
    let whole = slots(|widths| widths.whole);
    let Some(limit) = limit.filter(|&limit| total(&whole) > limit) else { return whole };
    let mut slots = slots(|widths| widths.least);
    if total(&slots) > limit && slots.len() > 1 {
        slots = outermost(&slots, limit);
    }
    let excess = total(&slots).saturating_sub(limit);
    if let Some(first) = slots.first_mut() {
        first.width = first.width.saturating_sub(excess).max(1);
    }
    for _ in total(&slots)..limit {
        let is_cut = |slot: &&mut Slot| slot.column.is_some_and(|index| slot.width < columns[index].whole);
        let Some(narrowest) = slots.iter_mut().filter(is_cut).min_by_key(|slot| slot.width) else { break };
        narrowest.width += 1;
    }
    slots
}

/// Takes columns from the two ends in turn. The first is kept whatever its width.
fn outermost(slots: &[Slot], limit: usize) -> Vec<Slot> {
    let keep = |count: usize| {
        let gap = [Slot { column: None, width: 1 }];
        [&slots[..count.div_ceil(2)], &gap, &slots[slots.len() - count / 2..]].concat()
    };
    (2..slots.len()).map(keep).take_while(|kept| total(kept) <= limit).last().unwrap_or_else(|| keep(1))
}

fn total(slots: &[Slot]) -> usize {
    1 + slots.iter().map(|slot| slot.width + FRAME).sum::<usize>()
}
