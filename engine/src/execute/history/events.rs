//! One key's events, in order: those that its rows imply, those on record, and those of this load.

use std::cmp::Ordering;
use std::ops::Range;

use super::calendar::Calendar;
use super::chunk::{Chunk, Entry, Origin, Time, Values};
use super::counts::Counts;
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

/// Kept from key to key, for its buffers.
#[derive(Default)]
pub(super) struct Timeline {
    /// The key's rows in the table, oldest first.
    pub rows: Vec<Entry>,
    pub events: Vec<Event>,
    /// Entries on record that a snapshot has made wrong or needless.
    pub dropped: Vec<Entry>,
    /// The note that this load adds to the record.
    pub new_unseen: Option<Event>,
    /// Such notes, on record or incoming.
    unseen: Vec<Entry>,
    incoming: Vec<Event>,
    old: Vec<Event>,
}

impl Event {
    fn of(chunk: &Chunk, entry: Entry) -> Self {
        Self {
            entry,
            time: entry,
            ties: Some(entry),
            deletes: chunk.deletes(entry),
            is_unseen: false,
            origin: chunk.origin(entry),
        }
    }

    fn implied(entry: Entry, time: Time, deletes: bool) -> Self {
        Self { entry, time, ties: None, deletes, is_unseen: false, origin: Origin::Row }
    }

    fn compare(&self, other: &Self, chunk: &Chunk) -> Ordering {
        chunk.compare_times(self.time, other.time).then_with(|| match (self.ties, other.ties) {
            _ if chunk.ties.is_empty() => Ordering::Equal,
            (Some(a), Some(b)) => chunk.compare_ties(a, b),
            (a, b) => a.is_some().cmp(&b.is_some()),
        })
    }

    fn check_agrees(&self, other: &Self, chunk: &Chunk) -> Result<()> {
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
        let places = match [self.origin, other.origin].map(|origin| origin == Origin::Incoming) {
            [true, true] => "the source has",
            [false, false] => "the table has",
            _ => "this load and an earlier one have",
        };
        let difference = match self.deletes || other.deletes {
            true => "one is a delete".into(),
            false => chunk.describe_difference(self.entry, other.entry)?,
        };
        Err(Error::data(format!(
            "{places} two different rows for {}{point}: {difference}",
            chunk.describe_key(self.entry)?
        )))
    }
}

impl Timeline {
    pub fn gather(
        &mut self,
        chunk: &Chunk,
        entries: Range<Entry>,
        calendar: Option<&Calendar>,
        counts: &mut Counts,
    ) -> Result<()> {
        [&mut self.events, &mut self.incoming, &mut self.old].into_iter().for_each(Vec::clear);
        [&mut self.rows, &mut self.dropped, &mut self.unseen].into_iter().for_each(Vec::clear);
        self.new_unseen = None;
        for entry in entries {
            match chunk.origin(entry) {
                Origin::Row => self.rows.push(entry),
                _ if chunk.is_unseen(entry) => self.unseen.push(entry),
                Origin::Recorded => self.events.push(Event::of(chunk, entry)),
                Origin::Incoming => self.incoming.push(checked(chunk, entry)?),
            }
        }
        counts.incoming += self.incoming.len() as u64;
        self.add_implied(chunk);
        match calendar {
            Some(calendar) => {
                put_in_order(&mut self.events, chunk)?;
                put_in_order(&mut self.incoming, chunk)?;
                self.add_snapshot(chunk, calendar, counts)
            }
            None => {
                self.events.append(&mut self.incoming);
                put_in_order(&mut self.events, chunk)
            }
        }
    }

    /// A row stands for the event that began it, and its end for a delete, unless the record speaks for that time.
    fn add_implied(&mut self, chunk: &Chunk) {
        self.rows.sort_by(|&a, &b| chunk.compare_times(a, b));
        self.events.sort_by(|a, b| chunk.compare_times(a.time, b.time));
        let recorded = self.events.len();
        let is_recorded = |events: &[Event], time| {
            events[..recorded].binary_search_by(|event| chunk.compare_times(event.time, time)).is_ok()
        };
        if !chunk.load.rules.keeps_versions {
            let is_implied = |&&row: &&Entry| {
                if chunk.is_known(row) { !is_recorded(&self.events, row) } else { recorded == 0 }
            };
            let row = self.rows.last().filter(is_implied);
            self.events.extend(row.map(|&row| Event::of(chunk, row)));
            return;
        }
        for (position, &row) in self.rows.iter().enumerate() {
            if !is_recorded(&self.events, row) {
                self.events.push(Event::of(chunk, row));
            }
            let is_followed =
                |end| self.rows.get(position + 1).is_some_and(|&next| chunk.compare_times(next, end).is_le());
            if let Some(end) =
                chunk.end_of(row).filter(|&end| !is_followed(end) && !is_recorded(&self.events, end))
            {
                self.events.push(Event::implied(row, end, true));
            }
        }
    }

    /// Only what is news is an event. On a date without one, a key was seen as before if that snapshot covered its
    /// scope, and otherwise not at all. So each date from this one on is read by the old events, and written anew.
    fn add_snapshot(&mut self, chunk: &Chunk, calendar: &Calendar, counts: &mut Counts) -> Result<()> {
        let earlier =
            self.events.partition_point(|event| chunk.compare_times(event.time, chunk.date(0)).is_lt());
        self.old.extend(self.events.drain(earlier..));
        let live = |event: &Event| Some(event.entry).filter(|_| !event.deletes);
        let mut new_state = self.events.last().and_then(live);
        let mut old_state = new_state;
        let mut old = self.old.iter().peekable();
        for (position, known) in calendar.known.iter().enumerate() {
            let date = chunk.date(position);
            let is_own_date = position == 0;
            let stored = old.next_if(|event| chunk.compare_times(event.time, date).is_le()).copied();
            let unseen_by = |origin| {
                let is_it = |&it: &Entry| chunk.origin(it) == origin && chunk.compare_times(it, date).is_eq();
                self.unseen.iter().copied().find(is_it)
            };
            let was_unseen = unseen_by(Origin::Recorded);
            let is_rejected = unseen_by(Origin::Incoming);
            let mut seen = match stored {
                Some(event) => Some(event).filter(|event| !event.deletes),
                None => old_state
                    .filter(|&state| was_unseen.is_none() && known.has(chunk.scope(state)))
                    .map(|state| Event::implied(state, date, false)),
            };
            old_state = stored.as_ref().map_or(old_state, live);
            let is_in_this_load = |entry: Entry| is_own_date && calendar.own.has(chunk.scope(entry));
            match (seen, self.incoming.first().filter(|_| is_own_date)) {
                (Some(seen), Some(incoming)) => seen.check_agrees(incoming, chunk)?,
                (Some(seen), None) => counts.kept_absent += u64::from(is_in_this_load(seen.entry)),
                (None, incoming) => seen = incoming.copied(),
            }
            let unseen = was_unseen.or(is_rejected).filter(|_| seen.is_none());
            match (was_unseen, unseen) {
                (Some(outdated), None) => self.dropped.push(outdated),
                (None, Some(entry)) => {
                    self.new_unseen = Some(Event { is_unseen: true, ..Event::implied(entry, date, true) });
                }
                _ => {}
            }
            let is_covered = |entry: Entry| {
                known.has(chunk.scope(entry)) || is_in_this_load(entry) && !chunk.load.spares_absent
            };
            let event = match (seen, new_state) {
                _ if unseen.is_some() => None,
                (Some(seen), Some(state))
                    if is_covered(state) && chunk.are_equal(&Values::Of(seen.entry), &Values::Of(state)) =>
                {
                    None
                }
                (None, Some(state)) if is_covered(state) => {
                    stored.or(Some(Event::implied(state, date, true)))
                }
                (None, Some(state)) => {
                    counts.spared += u64::from(is_in_this_load(state));
                    None
                }
                (seen, _) => seen,
            };
            if let Some(state) = new_state.filter(|&state| is_in_this_load(state) && old_state.is_some()) {
                counts.standing += 1;
                if event.is_some_and(|event| event.deletes) {
                    counts.add_absent(chunk, state)?;
                }
            }
            let is_kept = |stored: &Event| event.is_some_and(|event| event.entry == stored.entry);
            self.dropped
                .extend(stored.filter(|it| it.origin == Origin::Recorded && !is_kept(it)).map(|it| it.entry));
            new_state = event.as_ref().map_or(new_state, live);
            self.events.extend(event);
        }
        Ok(())
    }
}

fn checked(chunk: &Chunk, entry: Entry) -> Result<Event> {
    let problem = if !chunk.is_known(entry) || chunk.ties.iter().any(|term| term.is_null(entry as usize)) {
        "a NULL sequence value".into()
    } else if chunk.load.rules.keeps_versions && chunk.compare_times(entry, chunk.end_of_time()).is_ge() {
        format!("the time {}, by which current versions end", chunk.describe_point(entry, None)?)
    } else {
        return Ok(Event::of(chunk, entry));
    };
    Err(Error::data(format!("the source's row for {} has {problem}", chunk.describe_key(entry)?)))
}

/// Of equal events the first stays, which is the one that was known already.
fn put_in_order(events: &mut Vec<Event>, chunk: &Chunk) -> Result<()> {
    events.sort_by(|a, b| a.compare(b, chunk));
    let mut outcome = Ok(());
    events.dedup_by(|later, earlier| {
        let is_repeat = later.compare(earlier, chunk).is_eq();
        if is_repeat && outcome.is_ok() {
            outcome = earlier.check_agrees(later, chunk);
        }
        is_repeat
    });
    outcome
}
