//! One thing that a load has said of a key.

use std::cmp::Ordering;

use super::chunk::{Chunk, Entry, Origin, Time, Values};
use crate::common::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Event {
    /// Has the key, and the values unless it is a delete.
    pub entry: Entry,
    pub time: Time,
    /// Has the rest of the sequence. Without it, the event is the first of its time.
    pub ties: Option<Entry>,
    pub deletes: bool,
    /// No event, but a note that the snapshot of this date tells nothing of the key, since its row was rejected.
    pub is_unseen: bool,
    pub origin: Origin,
}

impl Event {
    pub fn of(chunk: &Chunk, entry: Entry) -> Self {
        Self {
            entry,
            time: entry,
            ties: Some(entry),
            deletes: chunk.deletes(entry),
            is_unseen: false,
            origin: chunk.origin(entry),
        }
    }

    pub fn implied(entry: Entry, time: Time, deletes: bool) -> Self {
        Self { entry, time, ties: None, deletes, is_unseen: false, origin: Origin::Row }
    }

    pub fn compare(&self, other: &Self, chunk: &Chunk) -> Ordering {
        chunk.compare_times(self.time, other.time).then_with(|| match (self.ties, other.ties) {
            _ if chunk.ties.is_empty() => Ordering::Equal,
            (Some(a), Some(b)) => chunk.compare_ties(a, b),
            (a, b) => a.is_some().cmp(&b.is_some()),
        })
    }

    /// Whether it takes the place of an `earlier` one at its point. One that is just the same changes nothing.
    pub fn overrules(&self, earlier: &Self, chunk: &Chunk) -> bool {
        let is_same = || {
            self.deletes == earlier.deletes
                && (self.deletes || chunk.are_equal(&Values::Of(self.entry), &Values::Of(earlier.entry)))
        };
        chunk.load.replaces
            && self.origin == Origin::Incoming
            && earlier.origin != Origin::Incoming
            && !is_same()
    }

    pub fn check_agrees(&self, other: &Self, chunk: &Chunk) -> Result<()> {
        let own = Values::Of(self.entry);
        let others = Values::Of(other.entry);
        // A load that is run again may differ in what is not tracked, such as its own time. What was there first stays.
        let is_replay = chunk.load.rules.keeps_versions && self.origin != Origin::Incoming;
        let same_values =
            || if is_replay { chunk.are_one_version(&own, &others) } else { chunk.are_equal(&own, &others) };
        if self.deletes == other.deletes && (self.deletes || same_values()) {
            return Ok(());
        }
        let point = match chunk.load.keeps_record {
            true => format!(" at {}", chunk.describe_point(other.time, other.ties)?),
            false => String::new(),
        };
        let (places, remedy) = match [self.origin, other.origin].map(|origin| origin == Origin::Incoming) {
            [true, true] => ("the source has", ""),
            [false, false] => ("the table has", ""),
            _ => (
                "this load and an earlier one have",
                "; ON CONFLICT REPLACE lets this one win, and WITHDRAW takes the earlier one back",
            ),
        };
        let difference = match self.deletes || other.deletes {
            true => "one is a delete".into(),
            false => chunk.describe_difference(self.entry, other.entry)?,
        };
        Err(Error::data(format!(
            "{places} two different rows for {}{point}: {difference}{remedy}",
            chunk.describe_key(self.entry)?
        )))
    }
}
