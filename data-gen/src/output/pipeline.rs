//! Workers run jobs in any order; the calling thread hands them out and writes their results in order.
//!
//! Only a few jobs are under way at a time and their buffers are reused, so memory does not grow with the
//! data. Starting a file waits in the same queue as the rows, so workers never idle between small files.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::{io, thread};

use super::files::Files;
use super::{Part, Parts, Source, Staging};
use crate::answer_key::Tally;
use crate::calendar::Batch;
use crate::{Error, Summary};

/// Rows in one job: a few hundred kilobytes, which dwarfs the hand-over and still fits a cache.
const JOB_ROWS: usize = 4096;

/// One writer cannot keep up with more, and each costs buffers.
const MAX_WORKERS: usize = 32;

struct Job<'job> {
    fill: Box<dyn FnOnce(&mut Parts) + Send + 'job>,
    parts: Parts,
    done: SyncSender<Parts>,
}

enum Step {
    Open(Batch, Vec<Source>),
    Append(Receiver<Parts>),
}

/// Takes the jobs of one file after another. A job may borrow anything that lives for `'job`.
pub(crate) struct Output<'job, 'a> {
    jobs: Sender<Job<'job>>,
    steps: VecDeque<Step>,
    idle: Vec<Parts>,
    files: Files<'a>,
    on_rows: &'a mut dyn FnMut(u64),
}

/// Calls `produce` with an output backed by `threads` workers, and waits until all of it is written.
pub(crate) fn run<'job>(
    staging: &Staging,
    threads: usize,
    on_rows: &mut dyn FnMut(u64),
    produce: impl FnOnce(&mut Output<'job, '_>) -> Result<(), Error>,
) -> Result<Summary, Error> {
    let workers = threads.min(MAX_WORKERS);
    let (jobs, queue) = mpsc::channel();
    let queue = Mutex::new(queue);
    thread::scope(|scope| {
        // The output owns the sender, so the workers stop however this closure ends.
        let idle = (0..2 * workers + 4).map(|_| Parts::default()).collect();
        let mut output = Output { jobs, steps: VecDeque::new(), idle, files: Files::new(staging), on_rows };
        for _ in 0..workers {
            thread::Builder::new()
                .spawn_scoped(scope, || work(&queue))
                .map_err(|cause| Error::io("start a thread", &cause))?;
        }
        produce(&mut output)?;
        while output.take_step()? {}
        output.files.finish()
    })
}

fn work(queue: &Mutex<Receiver<Job<'_>>>) {
    while let Some(mut job) = queue.lock().ok().and_then(|queue| queue.recv().ok()) {
        for part in &mut job.parts {
            part.text.clear();
            part.tally = Tally::default();
        }
        (job.fill)(&mut job.parts);
        // After a failed write, nobody waits for this.
        let _ = job.done.send(job.parts);
    }
}

impl<'job> Output<'job, '_> {
    /// Starts the files that the following jobs fill, in the order of their parts.
    pub fn open(&mut self, batch: Batch, sources: impl Into<Vec<Source>>) {
        self.steps.push_back(Step::Open(batch, sources.into()));
    }

    pub fn job(&mut self, fill: impl FnOnce(&mut Parts) + Send + 'job) -> Result<(), Error> {
        let parts = loop {
            match self.idle.pop() {
                Some(parts) => break parts,
                None => self.take_step()?,
            };
        };
        let (done, result) = mpsc::sync_channel(1);
        self.steps.push_back(Step::Append(result));
        self.jobs.send(Job { fill: Box::new(fill), parts, done }).map_err(worker_lost)
    }

    /// Calls `write` for each number in `numbers`, for rows that can be made from their number alone.
    pub fn numbered(
        &mut self,
        numbers: Range<u64>,
        write: impl Fn(&mut Parts, u64) + Copy + Send + 'job,
    ) -> Result<(), Error> {
        numbers.clone().step_by(JOB_ROWS).try_for_each(|start| {
            let end = numbers.end.min(start + JOB_ROWS as u64);
            self.job(move |parts| (start..end).for_each(|number| write(parts, number)))
        })
    }

    /// Calls `write` for each item and its position, for rows of one file that must be decided in order.
    /// `items` runs on the calling thread.
    pub fn planned<T: Send + 'job>(
        &mut self,
        mut items: impl Iterator<Item = T>,
        write: impl Fn(&mut Part, u64, T) + Copy + Send + 'job,
    ) -> Result<(), Error> {
        for start in (0..).step_by(JOB_ROWS) {
            let mut chunk = Vec::with_capacity(JOB_ROWS);
            chunk.extend(items.by_ref().take(JOB_ROWS));
            if chunk.is_empty() {
                break;
            }
            self.job(move |[part, ..]| (start..).zip(chunk).for_each(|(at, item)| write(part, at, item)))?;
        }
        Ok(())
    }

    /// Carries out the oldest step, if there is one.
    fn take_step(&mut self) -> Result<bool, Error> {
        match self.steps.pop_front() {
            None => return Ok(false),
            Some(Step::Open(batch, sources)) => self.files.open(batch, sources)?,
            Some(Step::Append(result)) => {
                let parts = result.recv().map_err(worker_lost)?;
                (self.on_rows)(self.files.append(&parts)?);
                self.idle.push(parts);
            }
        }
        Ok(true)
    }
}

fn worker_lost<T>(_: T) -> Error {
    Error::io("make rows", &io::Error::other("a worker thread stopped"))
}
