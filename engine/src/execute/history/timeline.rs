//! One key's events, in order: those that its rows imply, those on record, and those of this load.

use std::ops::Range;

use super::calendar::Calendar;
use super::chunk::{Chunk, Entry, Origin};
use super::counts::Counts;
use super::event::Event;
use super::snapshots::{Rereading, Sightings};
use crate::common::{Error, Result};

/// Kept from key to key, for its buffers.
#[derive(Default)]
pub(super) struct Timeline {
    /// The key's rows in the table, oldest first.
    pub rows: Vec<Entry>,
    pub events: Vec<Event>,
    /// Entries on record that this load has made wrong or needless.
    pub dropped: Vec<Entry>,
    /// The notes of rejected rows that this load adds to the record.
    pub new_unseen: Vec<Event>,
    /// Such notes, on record or incoming.
    unseen: Vec<Entry>,
    incoming: Vec<Event>,
    old: Vec<Event>,
}

impl Timeline {
    pub fn gather(
        &mut self,
        chunk: &Chunk,
        entries: Range<Entry>,
        calendar: Option<&Calendar>,
        counts: &mut Counts,
    ) -> Result<()> {
        [&mut self.events, &mut self.incoming, &mut self.old, &mut self.new_unseen]
            .into_iter()
            .for_each(Vec::clear);
        [&mut self.rows, &mut self.dropped, &mut self.unseen].into_iter().for_each(Vec::clear);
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
        let Self { events, dropped, new_unseen, unseen, incoming, old, .. } = self;
        let Some(calendar) = calendar else {
            if chunk.load.withdraws {
                let withdrawn =
                    events.extract_if(.., |event| chunk.compare_times(event.time, chunk.date(0)).is_eq());
                dropped.extend(withdrawn.filter(|it| it.origin == Origin::Recorded).map(|it| it.entry));
            }
            if chunk.load.replaces {
                put_in_order(incoming, chunk, dropped)?;
            }
            events.append(incoming);
            return put_in_order(events, chunk, dropped);
        };
        put_in_order(events, chunk, dropped)?;
        put_in_order(incoming, chunk, dropped)?;
        unseen.sort_by(|&a, &b| chunk.compare_times(a, b));
        let earlier = events.partition_point(|event| chunk.compare_times(event.time, chunk.date(0)).is_lt());
        old.extend(events.drain(earlier..));
        Rereading { chunk, events, dropped, new_unseen, counts }
            .run(calendar, Sightings { old, incoming, unseen })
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

/// Of equal events the first stays, which is the one that was known already, unless it is overruled and `dropped`.
fn put_in_order(events: &mut Vec<Event>, chunk: &Chunk, dropped: &mut Vec<Entry>) -> Result<()> {
    events.sort_by(|a, b| a.compare(b, chunk));
    let mut outcome = Ok(());
    events.dedup_by(|later, earlier| {
        let is_repeat = later.compare(earlier, chunk).is_eq();
        if is_repeat && later.overrules(earlier, chunk) {
            dropped.extend((earlier.origin == Origin::Recorded).then_some(earlier.entry));
            *earlier = *later;
        } else if is_repeat && outcome.is_ok() {
            outcome = earlier.check_agrees(later, chunk);
        }
        is_repeat
    });
    outcome
}
