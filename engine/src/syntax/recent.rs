//! The statements that have been parsed lately. A view is parsed at each use, and a pipeline runs the same texts again.

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use datafusion::execution::SessionState;
use parking_lot::Mutex;

use super::lexer::Spellings;
use super::parse::parse;
use super::statement::Statement;
use crate::common::Result;

/// A shorter text is parsed in no time. A longer one most likely holds data, and comes only once.
const KEPT_BYTES: RangeInclusive<usize> = 128..=8 * 1024;
/// Of text. The trees take some tens of times as much.
const MOST_BYTES: usize = 128 * 1024;

/// A tree depends on nothing but its text, so none goes stale.
#[derive(Default)]
pub(crate) struct RecentStatements(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    by_text: HashMap<String, Arc<(Statement, Spellings)>>,
    bytes: usize,
}

impl RecentStatements {
    pub fn of(session: &SessionState) -> Arc<Self> {
        session.config().get_extension().unwrap_or_default()
    }

    pub fn parse(&self, sql: &str) -> Result<(Statement, Spellings)> {
        if !KEPT_BYTES.contains(&sql.len()) {
            return parse(sql);
        }
        let known = self.0.lock().by_text.get(sql).cloned();
        let parsed = known.map_or_else(|| parse(sql).map(|parsed| self.keep(sql, parsed)), Ok)?;
        Ok(Arc::unwrap_or_clone(parsed))
    }

    fn keep(&self, sql: &str, parsed: (Statement, Spellings)) -> Arc<(Statement, Spellings)> {
        let mut kept = self.0.lock();
        if kept.bytes + sql.len() > MOST_BYTES {
            *kept = Kept::default();
        }
        kept.bytes += sql.len();
        kept.by_text.entry(sql.into()).or_insert(Arc::new(parsed)).clone()
    }
}

impl fmt::Debug for RecentStatements {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("RecentStatements").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(number: usize) -> String {
        format!("SELECT {number} AS \"{}\"", "x".repeat(1000))
    }

    #[test]
    fn each_text_gives_its_own_tree_and_only_so_many_are_kept() {
        let recent = RecentStatements::default();
        for number in (0..500).flat_map(|number| [number, number / 2]) {
            let Statement::Query(mut tree) = recent.parse(&query(number)).unwrap().0 else { unreachable!() };
            assert_eq!(tree.to_string(), query(number));
            // The caller's changes must not reach the next one.
            *tree = crate::syntax::select_all(crate::syntax::table(crate::syntax::quoted("t").into()));
            assert!(recent.0.lock().by_text.keys().map(String::len).sum::<usize>() <= MOST_BYTES);
        }
        assert!(recent.0.lock().by_text.contains_key(&query(249)));
    }
}
