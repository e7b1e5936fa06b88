//! From snapshots to one key's events.
//!
//! Only what is news is an event. On a date without one, a key was seen as before if that snapshot covered its scope,
//! and otherwise not at all. So each date from the load's first on is read by the old events, and written anew.

use super::calendar::{Calendar, Day};
use super::chunk::{Chunk, Entry, Origin, Time, Values};
use super::counts::Counts;
use super::event::Event;
use crate::common::Result;

/// What is known of a key from the load's first date on. Each list is in order.
pub(super) struct Sightings<'a> {
    pub old: &'a [Event],
    pub incoming: &'a [Event],
    /// The notes of rejected rows, on record or incoming.
    pub unseen: &'a [Entry],
}

pub(super) struct Rereading<'a> {
    pub chunk: &'a Chunk<'a>,
    /// It starts with those before the load's first date.
    pub events: &'a mut Vec<Event>,
    pub dropped: &'a mut Vec<Entry>,
    pub new_unseen: &'a mut Vec<Event>,
    pub counts: &'a mut Counts,
}

/// What the snapshots of one date say of the key.
#[derive(Clone, Copy)]
enum Sighting {
    Seen(Event),
    /// Its row was rejected.
    Unseen,
    Absent,
}

fn live(event: &Event) -> Option<Entry> {
    Some(event.entry).filter(|_| !event.deletes)
}

impl Rereading<'_> {
    pub fn run(mut self, calendar: &Calendar, mut sightings: Sightings) -> Result<()> {
        let chunk = self.chunk;
        let mut new_state = self.events.last().and_then(live);
        let mut old_state = new_state;
        for (position, day) in calendar.days.iter().enumerate() {
            let date = chunk.date(position);
            let (stored, incoming, notes) = sightings.take(chunk, date);
            let note = |origin| notes.iter().copied().find(|&it| chunk.origin(it) == origin);
            let (was_unseen, is_rejected) = (note(Origin::Recorded), note(Origin::Incoming));
            let mut seen = match stored {
                Some(event) => Some(event).filter(|event| !event.deletes),
                None => old_state
                    .filter(|&state| was_unseen.is_none() && day.known.has(chunk.scope(state)))
                    .map(|state| Event::implied(state, date, false)),
            };
            old_state = stored.as_ref().map_or(old_state, live);
            let is_void = |entry: Option<Entry>| is_void(chunk, day, entry);
            match (seen, incoming) {
                (Some(earlier), Some(row)) if !row.overrules(&earlier, chunk) => {
                    earlier.check_agrees(&row, chunk)?
                }
                (Some(earlier), None) if !is_void(Some(earlier.entry)) => {
                    self.counts.kept_absent += u64::from(is_in_load(chunk, day, earlier.entry));
                }
                _ => seen = incoming,
            }
            let unseen = was_unseen
                .filter(|_| is_rejected.is_some() || !is_void(new_state))
                .or(is_rejected)
                .filter(|_| seen.is_none());
            match (was_unseen, unseen) {
                (Some(outdated), None) => self.dropped.push(outdated),
                (None, Some(entry)) => {
                    self.new_unseen.push(Event { is_unseen: true, ..Event::implied(entry, date, true) })
                }
                _ => {}
            }
            let sighting = seen.map_or(unseen.map_or(Sighting::Absent, |_| Sighting::Unseen), Sighting::Seen);
            let event = self.news(day, sighting, new_state, stored.filter(|it| it.deletes), date);
            if let Some(state) =
                new_state.filter(|_| day.own.is_some() && stored.is_none_or(|it| !it.deletes))
            {
                self.count(position, day, state, event)?;
            }
            let is_kept = |stored: &Event| {
                event.is_some_and(|event| event.entry == stored.entry && event.origin == stored.origin)
            };
            self.dropped
                .extend(stored.filter(|it| it.origin == Origin::Recorded && !is_kept(it)).map(|it| it.entry));
            new_state = event.as_ref().map_or(new_state, live);
            self.events.extend(event);
        }
        Ok(())
    }

    fn news(
        &mut self,
        day: &Day,
        sighting: Sighting,
        state: Option<Entry>,
        delete: Option<Event>,
        date: Time,
    ) -> Option<Event> {
        let chunk = self.chunk;
        let is_covered = |entry: Entry| {
            day.known.has(chunk.scope(entry)) || is_in_load(chunk, day, entry) && !day.spares_absent
        };
        match (sighting, state) {
            (Sighting::Seen(seen), Some(state))
                if is_covered(state) && chunk.are_equal(&Values::Of(seen.entry), &Values::Of(state)) =>
            {
                None
            }
            (Sighting::Seen(seen), _) => Some(seen),
            (Sighting::Absent, Some(state)) if is_covered(state) => {
                delete.or(Some(Event::implied(state, date, true)))
            }
            (Sighting::Absent, Some(state)) => {
                self.counts.spared += u64::from(is_in_load(chunk, day, state));
                None
            }
            _ => None,
        }
    }

    /// For the caps, of a key that is live when one of the load's snapshots comes.
    fn count(&mut self, position: usize, day: &Day, state: Entry, event: Option<Event>) -> Result<()> {
        let chunk = self.chunk;
        let counts = self.counts.of_snapshot(position);
        let changes = |it: Event| {
            it.origin == Origin::Incoming && !chunk.are_equal(&Values::Of(it.entry), &Values::Of(state))
        };
        counts.live += 1;
        counts.changed += u64::from(event.is_some_and(changes));
        if is_in_load(chunk, day, state) {
            counts.standing += 1;
            if event.is_some_and(|event| event.deletes) {
                counts.add_absent(chunk, state)?;
            }
        }
        Ok(())
    }
}

fn is_in_load(chunk: &Chunk, day: &Day, entry: Entry) -> bool {
    day.own.as_ref().is_some_and(|own| own.has(chunk.scope(entry)))
}

/// Whether what earlier loads have said on this day no longer counts, of a key that is in this entry's scope.
fn is_void(chunk: &Chunk, day: &Day, entry: Option<Entry>) -> bool {
    let Some(own) = &day.own else { return false };
    let is_in_scope = entry.map_or(own.is_whole, |entry| own.has(chunk.scope(entry)));
    chunk.load.withdraws || chunk.load.replaces && is_in_scope && !day.spares_absent
}

impl<'a> Sightings<'a> {
    /// The old event, the incoming row and the notes of the next date.
    fn take(&mut self, chunk: &Chunk, date: Time) -> (Option<Event>, Option<Event>, &'a [Entry]) {
        let next = |events: &mut &[Event]| {
            let (first, rest) =
                events.split_first().filter(|(it, _)| chunk.compare_times(it.time, date).is_le())?;
            *events = rest;
            Some(*first)
        };
        let from = self.unseen.partition_point(|&note| chunk.compare_times(note, date).is_lt());
        let to = self.unseen.partition_point(|&note| chunk.compare_times(note, date).is_le());
        (next(&mut self.old), next(&mut self.incoming), &self.unseen[from..to])
    }
}
