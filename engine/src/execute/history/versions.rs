//! The rows that a key's events come to, and how they differ from those it has.

use std::ops::Range;

use super::chunk::{Chunk, Entry, Origin, Values};
use super::counts::Counts;
use super::event::Event;
use super::output::Output;
use super::timeline::Timeline;

/// Its events go by their position in the timeline.
struct Version {
    values: Values,
    first: usize,
    last: usize,
    /// The event that replaces or deletes it.
    end: Option<usize>,
}

/// Kept from key to key, for its buffers.
#[derive(Default)]
pub(super) struct Versions {
    list: Vec<Version>,
    /// For each event, whether a row that changes begins or ends with it, or takes its values from it.
    matters: Vec<bool>,
    /// Each of the key's rows, and the version that succeeds it.
    heirs: Vec<(Entry, Option<usize>)>,
}

/// The events of each time. Only the state after the last of them can be a row.
fn moments<'a>(chunk: &'a Chunk, events: &'a [Event]) -> impl Iterator<Item = Range<usize>> {
    let runs = events.chunk_by(|a, b| chunk.compare_times(a.time, b.time).is_eq());
    runs.scan(0, |start, run| Some(std::mem::replace(start, *start + run.len())..*start))
}

impl Versions {
    pub fn write_changes(
        &mut self,
        chunk: &Chunk,
        timeline: &Timeline,
        output: &mut Output,
        counts: &mut Counts,
    ) {
        self.compute(chunk, &timeline.events);
        self.matters.clear();
        self.matters.resize(timeline.events.len(), false);
        let before = counts.changed_rows();
        if chunk.load.rules.keeps_versions {
            self.compare_versions(chunk, timeline, output, counts);
        } else {
            self.compare_latest(chunk, timeline, output, counts);
        }
        let is_current = |&row: &Entry| {
            !chunk.load.rules.keeps_versions
                || chunk.end_of(row).is_none_or(|end| chunk.compare_times(end, chunk.end_of_time()).is_eq())
        };
        counts.changed_keys +=
            u64::from(timeline.rows.last().is_some_and(is_current) && counts.changed_rows() > before);
        let is_effective = |(event, matters): &(&Event, &bool)| **matters && event.origin == Origin::Incoming;
        counts.effective += timeline.events.iter().zip(&self.matters).filter(is_effective).count() as u64;
        if chunk.load.keeps_record {
            self.record(chunk, timeline, output);
        }
    }

    fn compute(&mut self, chunk: &Chunk, events: &[Event]) {
        let rules = &chunk.load.rules;
        self.list.clear();
        let mut state = None;
        for moment in moments(chunk, events) {
            let last = moment.end - 1;
            for event in &events[moment] {
                state = match &state {
                    _ if event.deletes => None,
                    Some(earlier) if rules.ignores_nulls => Some(chunk.fill(earlier, event.entry)),
                    _ => Some(Values::Of(event.entry)),
                };
            }
            if !rules.keeps_versions {
                self.list.clear();
            }
            match (self.list.last_mut().filter(|version| version.end.is_none()), state.clone()) {
                (Some(open), Some(values)) if chunk.are_one_version(&open.values, &values) => {
                    (open.values, open.last) = (values, last)
                }
                (open, values) => {
                    open.into_iter().for_each(|open| open.end = Some(last));
                    self.list.extend(values.map(|values| Version { values, first: last, last, end: None }));
                }
            }
        }
    }

    /// A row's heir is the first version within its time that has its tracked values, or else the first at all.
    fn find_heirs(&mut self, chunk: &Chunk, timeline: &Timeline) {
        let time = |event: usize| timeline.events[event].time;
        self.heirs.clear();
        let mut first = 0;
        for &row in &timeline.rows {
            let is_over = |version: &Version| {
                version.end.is_some_and(|end| chunk.compare_times(time(end), row).is_le())
            };
            while self.list.get(first).is_some_and(is_over) {
                first += 1;
            }
            // Another program's row may be empty.
            let has_begun = |&at: &usize| {
                let start = time(self.list[at].first);
                chunk.compare_times(start, row).is_le()
                    || chunk.end_of(row).is_none_or(|end| chunk.compare_times(start, end).is_lt())
            };
            let within = || (first..self.list.len()).take_while(has_begun);
            let is_same = |&at: &usize| chunk.are_one_version(&Values::Of(row), &self.list[at].values);
            let heir = within().find(is_same).or(within().next());
            self.heirs.push((row, heir));
            first = heir.unwrap_or(first);
        }
    }

    /// A version takes the surrogate key of the earliest row that it succeeds.
    fn compare_versions(
        &mut self,
        chunk: &Chunk,
        timeline: &Timeline,
        output: &mut Output,
        counts: &mut Counts,
    ) {
        let events = &timeline.events;
        self.find_heirs(chunk, timeline);
        let mut rows = self.heirs.iter().filter_map(|&(row, heir)| Some((row, heir?))).peekable();
        for (position, version) in self.list.iter().enumerate() {
            let start = events[version.first].time;
            let end = version.end.map(|end| events[end].time);
            let mut succeeded =
                std::iter::from_fn(|| rows.next_if(|(_, heir)| *heir == position)).map(|(row, _)| row);
            let old = succeeded.next();
            succeeded.for_each(|merged| output.retire(chunk, merged, old, counts));
            let keeps_values = old.is_some_and(|old| chunk.are_equal(&Values::Of(old), &version.values));
            let keeps_start = old.is_some_and(|old| chunk.compare_times(old, start).is_eq());
            let [old_end, new_end] =
                [old.and_then(|old| chunk.end_of(old)), end].map(|end| end.unwrap_or(chunk.end_of_time()));
            let end_moves = chunk.compare_times(new_end, old_end);
            match old {
                Some(_) if keeps_values && keeps_start && end_moves.is_eq() => {
                    if chunk.load.mends_open_ends && end.is_none() {
                        output.replace_row(chunk, old, &version.values, start, end);
                    }
                    continue;
                }
                Some(_) if keeps_start && end_moves.is_lt() => counts.closed += 1,
                Some(_) => counts.updated += 1,
                None => counts.inserted += 1,
            }
            self.matters[version.first] |= !keeps_start;
            self.matters[version.last] |= old.is_some() && !keeps_values;
            version.end.into_iter().for_each(|end| self.matters[end] |= end_moves.is_ne());
            output.replace_row(chunk, old, &version.values, start, end);
        }
        self.heirs
            .iter()
            .filter(|(_, heir)| heir.is_none())
            .for_each(|&(gone, _)| output.retire(chunk, gone, None, counts));
    }

    fn compare_latest(
        &mut self,
        chunk: &Chunk,
        timeline: &Timeline,
        output: &mut Output,
        counts: &mut Counts,
    ) {
        let latest = self.list.first().map(|version| &version.values);
        let is_latest =
            |row: &&Entry| latest.is_some_and(|latest| chunk.are_equal(&Values::Of(**row), latest));
        // A plain table may have had several rows for the key.
        let equal = timeline.rows.iter().find(is_latest).copied();
        let replaced = latest.and(equal.or(timeline.rows.first().copied()));
        for &gone in timeline.rows.iter().filter(|&&row| Some(row) != replaced) {
            output.remove_row(chunk, gone);
            counts.deleted += 1;
        }
        if let Some(latest) = latest.filter(|_| equal.is_none()) {
            *if replaced.is_some() { &mut counts.updated } else { &mut counts.inserted } += 1;
            output.replace_row(chunk, replaced, latest, chunk.end_of_time(), None);
        }
        let changes = equal.is_none() && (latest.is_some() || !timeline.rows.is_empty());
        self.matters.last_mut().into_iter().for_each(|matters| *matters = changes);
    }

    /// Records every event that no row implies. Most are implied, so a history is not stored twice.
    fn record(&self, chunk: &Chunk, timeline: &Timeline, output: &mut Output) {
        let rules = &chunk.load.rules;
        let events = &timeline.events;
        let rows_show_sequence =
            rules.sequence.iter().skip(rules.keeps_versions.into()).all(|term| term.column.is_some());
        let mut versions = self.list.iter().peekable();
        for moment in moments(chunk, events) {
            let event = &events[moment.start];
            let begun = versions.next_if(|version| moment.contains(&version.first));
            let is_implied = rows_show_sequence
                && moment.len() == 1
                && begun.is_some_and(|version| chunk.are_equal(&version.values, &Values::Of(event.entry)));
            let unrecorded =
                events[moment].iter().filter(|event| !is_implied && event.origin != Origin::Recorded);
            unrecorded.for_each(|event| output.record(*event));
        }
        timeline.new_unseen.iter().for_each(|&event| output.record(event));
        timeline.dropped.iter().for_each(|&entry| output.forget(chunk, entry));
    }
}
