//! Decides where each operator of a finished plan runs.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::execution::{SessionState, TaskContext};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;

use super::cluster::Cluster;
use super::functions::Catalogue;
use super::remote::{FromCaller, Remote, RemoteJob};
use super::stages::{Draft, Marked, Role, text_source};
use super::stock::Stock;
use super::writing::{Destination, Writing};
use crate::common::{Planning, Result, Tuning};
use crate::formats::Findings;
use crate::operators::{Plan, estimate_rows};
use crate::storage::Store;

/// Fewer rows take less time than a job does to start.
const LEAST_ROWS: f64 = 20_000.0;
const ROW_COLUMNS: f64 = 5.0;
const TEXT_ROW_BYTES: f64 = 100.0;

/// A session has one if its plans may leave the process.
#[derive(Debug)]
pub(crate) struct Spreader {
    pub cluster: Arc<dyn Cluster>,
    pub functions: Arc<Catalogue>,
}

pub(crate) struct Spread {
    pub plan: Plan,
    /// The tasks write the files, and the plan gives their receipts in the place of its rows.
    pub gives_receipts: bool,
    /// Why the plan's last operator runs in the caller, if it does.
    pub reason: Option<String>,
}

struct Placing<'a> {
    cluster: &'a Arc<dyn Cluster>,
    stock: Stock<'a>,
    store: &'a Arc<Store>,
    findings: &'a Findings,
    /// Under stress, all goes that can.
    least_rows: f64,
}

const TOO_SMALL: &str = "the work is too small to gain from the cluster";

impl Spreader {
    pub fn of(session: &SessionState) -> Option<Arc<Self>> {
        session.config().get_extension()
    }

    pub fn spread(
        &self,
        (plan, task): (Plan, &TaskContext),
        destination: Option<Destination>,
        store: &Arc<Store>,
        findings: &Findings,
    ) -> Result<Spread> {
        let least_rows =
            if Tuning::of(task.session_config()).planning == Planning::Stress { 0.0 } else { LEAST_ROWS };
        if !plan.exists(|node| Ok(node.children().is_empty() && effort(node) >= least_rows))? {
            return Ok(Spread { plan, gives_receipts: false, reason: Some(TOO_SMALL.into()) });
        }
        let stock = Stock::new(self.functions.clone(), task, Vec::new());
        let top = Marked::new(&plan, &stock, false);
        let placing = Placing { cluster: &self.cluster, stock, store, findings, least_rows };
        placing.place(top, destination.filter(|_| store.check_writable().is_ok()).as_ref())
    }
}

impl Placing<'_> {
    fn place(&self, node: Marked, destination: Option<&Destination>) -> Result<Spread> {
        let writing = destination.filter(|_| effort(&node.plan) >= self.least_rows);
        // A stage of nothing else would only send the rows twice.
        let only_moves_rows = node.role == Role::Shuffles || node.role == Role::Gathers && writing.is_none();
        let reason = match &node.step {
            Err(reason) => reason.clone(),
            Ok(_) if only_moves_rows => "it collects the rows".into(),
            Ok(_) if writing.is_some() || self.gains(&node) => return self.remote(node, writing),
            Ok(_) => TOO_SMALL.into(),
        };
        // It only waits for its subqueries, and then passes on whatever its first input gives.
        let mut destination = destination.filter(|_| node.plan.is::<ScalarSubqueryExec>());
        let inputs = node.inputs.into_iter().map(|input| self.place(input, destination.take()));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let gives_receipts = inputs.first().is_some_and(|first| first.gives_receipts);
        let plan = match inputs.is_empty() {
            true => node.plan,
            false => replace_children_if_necessary(
                node.plan,
                inputs.into_iter().map(|input| input.plan).collect(),
            )?,
        };
        Ok(Spread { plan, gives_receipts, reason: Some(reason) })
    }

    fn gains(&self, node: &Marked) -> bool {
        let (worked, sent) = rows_worked_and_sent(node);
        self.least_rows == 0.0 || worked >= self.least_rows && worked > 1.5 * sent
    }

    fn remote(&self, node: Marked, destination: Option<&Destination>) -> Result<Spread> {
        let shown = node.plan.clone();
        let mut unsent = Vec::new();
        let last = Draft::of(node, &mut unsent)?;
        let from_caller = |input: Marked| {
            let shown = input.plan.clone();
            self.place(input, None).map(|Spread { plan, reason, .. }| FromCaller { shown, plan, reason })
        };
        let job = RemoteJob {
            cluster: self.cluster.clone(),
            last,
            from_caller: unsent.into_iter().map(from_caller).collect::<Result<_>>()?,
            subqueries: self.stock.subqueries.borrow().clone(),
            writing: destination.map(Writing::to),
            store: self.store.clone(),
            findings: self.findings.clone(),
            metrics: Default::default(),
        };
        Ok(Spread {
            plan: Arc::new(Remote::new(shown, job)),
            gives_receipts: destination.is_some(),
            reason: None,
        })
    }
}

/// The rows of a node. Wide ones, and long records of text, count as several.
fn effort(node: &Plan) -> f64 {
    let bytes = text_source(node).map_or(0, |source| source.part_sizes().iter().sum());
    let width = (node.schema().fields().len() as f64 / ROW_COLUMNS).max(1.0);
    (estimate_rows(node) * width).max(bytes as f64 / TEXT_ROW_BYTES)
}

/// Of the operators that would go with this one.
fn rows_worked_and_sent(node: &Marked) -> (f64, f64) {
    if node.step.is_err() {
        return (0.0, effort(&node.plan));
    }
    let own = match (node.role, &node.inputs[..]) {
        (Role::Works, []) => effort(&node.plan),
        (Role::Works, inputs) => inputs.iter().map(|input| effort(&input.plan)).sum(),
        _ => 0.0,
    };
    node.inputs
        .iter()
        .map(rows_worked_and_sent)
        .fold((own, 0.0), |all, more| (all.0 + more.0, all.1 + more.1))
}
