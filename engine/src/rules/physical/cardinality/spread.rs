//! From the numbers of distinct values in keys to those of pairs and groups.

use std::collections::BTreeMap;

use datafusion::common::JoinType;

/// Of the pairs, those that meet a condition beside the keys.
const FILTERED_SHARE: f64 = 0.5;
/// Fewer rows may lack a partner, but that is not to be counted on.
const LEAST_UNMATCHED: f64 = 0.2;

/// How many values a column has.
#[derive(Debug, Clone, Copy)]
pub(in crate::rules::physical) struct Spread {
    pub in_table: f64,
    /// After the filters and joins so far.
    pub left: f64,
    /// Tells one scan from another.
    pub table: usize,
    pub table_rows: f64,
}

type Pair = [Option<Spread>; 2];

/// `keys` is called only if they matter, since a sample has its price.
pub(in crate::rules::physical) fn joined_rows(
    kind: JoinType,
    rows @ [left, right]: [f64; 2],
    keys: impl FnOnce() -> Vec<Pair>,
    has_filter: bool,
) -> f64 {
    use JoinType as J;
    let (own, other) = match kind {
        J::Left | J::LeftMark => return left,
        J::Right | J::RightMark => return right,
        J::Full => return left.max(right),
        J::Inner | J::LeftSemi | J::LeftAnti => (0, 1),
        J::RightSemi | J::RightAnti => (1, 0),
    };
    let keys = keys();
    let share = if has_filter { FILTERED_SHARE } else { 1.0 } / choices(rows, &keys);
    if kind == J::Inner {
        return left * right * share;
    }
    let partners = groups(rows[other], &keys.iter().map(|pair| pair[other]).collect::<Vec<_>>());
    let matched = (partners * share).min(1.0);
    rows[own]
        * if matches!(kind, J::LeftSemi | J::RightSemi) {
            matched
        } else {
            (1.0 - matched).max(LEAST_UNMATCHED)
        }
}

/// Of so many pairs of rows, one agrees in all keys.
fn choices(rows: [f64; 2], keys: &[Pair]) -> f64 {
    // Keys that link the same two tables are most likely one compound key, and not independent.
    let mut links = BTreeMap::<_, Vec<Pair>>::new();
    keys.iter()
        .for_each(|pair| links.entry(pair.map(|side| side.map(|it| it.table))).or_default().push(*pair));
    let of_link = |keys: &Vec<Pair>| {
        let in_table = |side: usize| {
            let all = keys.iter().map(|pair| pair[side]).collect::<Option<Vec<_>>>()?;
            Some(all.iter().map(|it| it.in_table).product::<f64>().min(all[0].table_rows))
        };
        let left =
            keys.iter().flat_map(|pair| (0..2).filter_map(|side| Some(pair[side]?.left.min(rows[side]))));
        // Of keys that nothing is known of, each is taken to find one row of the smaller side.
        let common = (0..2).filter_map(in_table).reduce(f64::min).unwrap_or(rows[0].min(rows[1]));
        left.fold(common, f64::max)
    };
    links.values().map(of_link).product::<f64>().max(1.0)
}

pub(super) fn groups(rows: f64, keys: &[Option<Spread>]) -> f64 {
    let Some(keys) = keys.iter().copied().collect::<Option<Vec<_>>>() else { return rows / 2.0 };
    let mut by_table = BTreeMap::new();
    for key in keys {
        let combinations = by_table.entry(key.table).or_insert(1.0_f64);
        *combinations = (*combinations * key.left).min(key.table_rows);
    }
    by_table.values().product::<f64>().min(rows)
}
