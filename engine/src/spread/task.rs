//! Running one partition of a stage.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::{Result as PlanResult, ScalarValue};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::physical_expr::expressions::{NoOp, lit};
use datafusion::physical_plan::Partitioning;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, future};

use super::cluster::Partitions;
use super::failures::deferred;
use super::fragment::{Fragment, RELEASE, Step};
use super::functions::Catalogue;
use super::sent_rows::SentRows;
use super::stock::{Expr, Stock};
use super::wire::{arriving, to_wire, wire_schema};
use crate::common::portable::{Blob, Recipe, garbled, unpack};
use crate::common::{Error, ErrorKind, Result, Source, Tuning};
use crate::formats::{Findings, reopen};
use crate::functions::Series;
use crate::operators::{InOrder, Plan, Relay, ShortBatches, TakeTurns, shuffle_hashes};
use crate::rules::{ForgetFacts, finish_part};
use crate::storage::{Store, TableSource};

pub(crate) fn start_task(
    (session, functions): (&SessionState, Arc<Catalogue>),
    code: &[u8],
    partition: usize,
    inputs: Vec<Partitions>,
    findings: &Findings,
) -> Result<SendableRecordBatchStream> {
    let json = code.strip_prefix(RELEASE.as_bytes()).ok_or_else(|| {
        Error::sql(format!(
            "an executor has release {}, and the caller another; all must have the same",
            RELEASE.trim()
        ))
    })?;
    let Fragment { steps, sent, subqueries, is_last, writing, database, planning, row_bytes } =
        serde_json::from_slice(json).map_err(garbled)?;
    let tuning = Tuning { planning, row_bytes, ..Tuning::of(session.config()) };
    let task = Arc::new(TaskContext::from(session).with_session_config(tuning.set_in(session.config())));
    let store = Arc::new(Store::on_behalf(&database));
    let stock = Stock::new(functions, &task, subqueries.iter().map(constant).collect::<Result<_>>()?);
    let mut plan = assemble(steps, &stock, (inputs, sent), &store, findings)?;
    let mut dealing = None;
    if let Some(shuffle) = plan.downcast_ref::<RepartitionExec>()
        && let Partitioning::Hash(keys, buckets) = shuffle.partitioning().clone()
    {
        (plan, dealing) = (shuffle.input().clone(), Some((keys, buckets as u64)));
    }
    let mut batches =
        finish_part(plan, tuning, session.config_options())?.execute(partition, task.clone())?;
    if let Some(writing) = writing {
        batches = writing.run(batches, store);
    }
    let findings = findings.clone();
    let goes_on = move |batch: &PlanResult<RecordBatch>| {
        let bad_row =
            batch.as_ref().err().map(Error::from).filter(|error| is_last && error.kind() == ErrorKind::Data);
        future::ready(bad_row.map(|error| findings.notice(deferred(partition, &error))).is_none())
    };
    let wire = wire_schema(&batches.schema());
    let schema = wire.clone();
    let sending = batches.take_while(goes_on).map(move |batch| {
        let batch = batch?;
        let buckets = dealing.as_ref().map(|(keys, buckets)| {
            shuffle_hashes(keys, &batch)
                .map(|hashes| hashes.iter().map(|hash| (hash % buckets) as u32).collect())
        });
        to_wire(&batch, &wire, buckets.transpose()?)
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, sending)))
}

fn constant(row: &Blob) -> Result<Expr> {
    // Without a value it belongs to another job, and fails if it is read after all.
    let Some(batch) = row.rows()?.pop() else { return Ok(Arc::new(NoOp::new())) };
    Ok(lit(ScalarValue::try_from_array(batch.column(0), 0)?))
}

fn assemble(
    steps: Vec<Step>,
    stock: &Stock,
    (stages, sent): (Vec<Partitions>, Vec<SentRows>),
    store: &Arc<Store>,
    findings: &Findings,
) -> Result<Plan> {
    let missing = || garbled("an input is missing");
    let (mut stages, mut sent) = (stages.into_iter(), sent.into_iter());
    let mut plans = Vec::new();
    for step in steps {
        let plan = match step {
            Step::Stock { operator, inputs } => stock
                .decode(&operator, &plans.split_off(plans.len().checked_sub(inputs).ok_or_else(missing)?))?,
            Step::Scan(recipe, shape) => shape.over(source(&recipe, store, findings)?)?,
            Step::TakeTurns { lanes } => TakeTurns { lanes }.above(plans.pop().ok_or_else(missing)?)?,
            Step::InOrder { lanes } => InOrder { lanes }.above(plans.pop().ok_or_else(missing)?)?,
            Step::ForgetFacts => ForgetFacts.above(plans.pop().ok_or_else(missing)?)?,
            Step::ShortBatches { row_bytes, input_row_bytes } => {
                ShortBatches { row_bytes, input_row_bytes }.above(plans.pop().ok_or_else(missing)?)?
            }
            Step::Stage { schema, partitions } => {
                arriving(&stages.next().ok_or_else(missing)?, schema.schema()?, partitions)?
            }
            Step::Sent { schema } => {
                sent.next().ok_or_else(missing)?.into_plan(schema.schema()?, store.clone())?
            }
        };
        plans.push(plan);
    }
    plans.pop().ok_or_else(missing)
}

fn source(recipe: &Recipe, store: &Arc<Store>, findings: &Findings) -> Result<Arc<dyn Source>> {
    Ok(match recipe {
        Recipe::Table(table) => Arc::new(TableSource::from_recipe(store.clone(), table)?),
        Recipe::Files(files) => reopen(files, findings)?,
        Recipe::Series(series) => Arc::new(unpack::<Series>(series)?),
    })
}
