//! One check: a header that names it and says how many rows it gives, and one or two queries.

use tpcdi_engine::ScriptStatement;

use crate::error::{Error, Result};
use crate::script::Script;

const OFFENDERS: &str = "-- offenders:";
const SCHEMA: &str = "-- schema:";
const COMPARE: &str = "-- compare: ";

pub(super) struct Check {
    pub number: usize,
    pub name: &'static str,
    pub description: String,
    fixed_rows: i64,
    rows_per_batch: i64,
    pub script: Script<'static>,
    pub statement: ScriptStatement<'static>,
    pub kind: Kind,
}

/// What a check's query gives.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// Its result rows. A second query may give the rows that are to blame.
    Results { offenders: Option<&'static str> },
    /// The rows that are to blame, of which there must be none.
    Offenders,
    /// The rows of this table, to be compared with what the source files say.
    Rows(&'static str),
    /// Nothing of use: the tables' definitions are checked.
    Schema,
}

impl Check {
    pub fn all_in(script: Script<'static>) -> Result<Vec<Self>> {
        let mut checks = Vec::<Self>::new();
        for statement in script.statements() {
            match (Self::parse(script, statement), checks.last_mut().map(|check| &mut check.kind)) {
                (Some(check), _) => checks.push(check),
                (None, Some(Kind::Results { offenders })) if statement.preamble.trim() == OFFENDERS => {
                    *offenders = Some(statement.sql)
                }
                (None, _) => {
                    let place = format!("{}.sql:{}", script.name(), statement.line);
                    return Err(Error::Setup(format!("the check at {place} has no valid header")));
                }
            }
        }
        Ok(checks)
    }

    fn parse(script: Script<'static>, statement: ScriptStatement<'static>) -> Option<Self> {
        let mut header = statement.preamble.lines();
        let (number, name) = header.find_map(|line| line.strip_prefix("-- check "))?.split_once(": ")?;
        let (fixed_rows, rows_per_batch) =
            match header.next()?.strip_prefix("-- rows: ")?.split(' ').collect::<Vec<_>>()[..] {
                ["batches"] => (0, 1),
                ["batches", "+", more] => (more.parse().ok()?, 1),
                ["batches", "-", fewer] => (-fewer.parse::<i64>().ok()?, 1),
                [each, "*", "batches"] => (0, each.parse().ok()?),
                [fixed] => (fixed.parse().ok()?, 0),
                _ => return None,
            };
        let mut lines: Vec<_> = header.collect();
        let kind = match lines.pop_if(|last| [OFFENDERS, SCHEMA].contains(last) || last.starts_with(COMPARE))
        {
            Some(SCHEMA) => Kind::Schema,
            Some(marker) => marker.strip_prefix(COMPARE).map_or(Kind::Offenders, Kind::Rows),
            None => Kind::Results { offenders: None },
        };
        let description =
            lines.iter().filter_map(|line| line.strip_prefix("-- ")).collect::<Vec<_>>().join(" ");
        Some(Self {
            number: number.parse().ok()?,
            name,
            description,
            fixed_rows,
            rows_per_batch,
            script,
            statement,
            kind,
        })
    }

    pub fn expected_rows(&self, batches: i64) -> i64 {
        self.fixed_rows + self.rows_per_batch * batches
    }

    pub fn is_for_each_batch(&self) -> bool {
        self.rows_per_batch > 0
    }
}
