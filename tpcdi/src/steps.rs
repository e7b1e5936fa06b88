//! Runs the steps of a batch side by side, each once those it needs have finished.

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use tpcdi_engine::{Connection, Params};

use crate::error::{Error, Result};
use crate::progress::{Observer, Progress};
use crate::report::StepReport;
use crate::script::Step;
use crate::step_order::longest_chains_first;

pub(crate) struct BatchRun<'a> {
    pub batch: u32,
    pub connection: &'a Connection,
    pub params: &'a Params,
    /// The moment from which the steps' starts are measured.
    pub origin: Instant,
    pub observer: Observer<'a>,
    /// More would only take memory, and hold up the steps that many others wait for.
    pub most_at_once: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Running,
    Done,
}

impl BatchRun<'_> {
    /// After a failure it interrupts the running steps, and returns that first error.
    pub fn run(&self, steps: &[Step]) -> Result<Vec<StepReport>> {
        let stage = format!("Batch{}", self.batch);
        let mut states = vec![State::Waiting; steps.len()];
        let mut reports: Vec<StepReport> = Vec::new();
        let urgent_first = longest_chains_first(steps);
        let (finish, finished) = mpsc::channel();
        thread::scope(|scope| {
            loop {
                let latest = reports.last().map_or("", |report| &report.name);
                (self.observer)(Progress { stage: &stage, done: reports.len(), total: steps.len(), latest });
                if reports.len() == steps.len() {
                    return Ok(reports);
                }
                for &position in &urgent_first {
                    let step = &steps[position];
                    if states[position] == State::Waiting
                        && step.after.iter().all(|&need| states[need] == State::Done)
                        && states.iter().filter(|&&state| state == State::Running).count() < self.most_at_once
                    {
                        states[position] = State::Running;
                        let finish = finish.clone();
                        scope.spawn(move || finish.send((position, self.run_step(step))));
                    }
                }
                let next = states.contains(&State::Running).then(|| finished.recv().ok()).flatten();
                let (position, outcome) =
                    next.ok_or_else(|| Error::Setup("the steps wait for each other".into()))?;
                states[position] = State::Done;
                reports.push(outcome.inspect_err(|_| self.connection.interrupt())?);
            }
        })
    }

    fn run_step(&self, step: &Step) -> Result<StepReport> {
        let start = Instant::now();
        let rows_written = step.run(self.connection, self.params)?;
        Ok(StepReport::since(self.origin, start, self.batch, step.script.name(), rows_written))
    }
}
