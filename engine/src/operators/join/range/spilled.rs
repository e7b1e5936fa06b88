//! The join of held rows that do not fit in memory.
//!
//! The streamed rows are sorted by time too, and spilled. Each piece then reads only the batches that can meet it.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::JoinSide;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::{StreamExt, TryStreamExt};

use super::bounds::{Bound, Scale};
use super::held::{Marks, Piece};
use super::pairing::Pairing;
use super::terms::Terms;
use crate::operators::operator::Batches;
use crate::operators::sort::Sort;
use crate::operators::spill::Spill;

/// What is known of a spilled batch.
struct Waiting {
    highest_limit: i64,
    lowest_floor: i64,
    has_partner: Vec<bool>,
}

pub(super) fn join_by_pieces(
    terms: Arc<Terms>,
    held: Arc<Spill>,
    marks: Vec<Marks>,
    input: Batches,
    task: Arc<TaskContext>,
    busy: Time,
) -> Batches {
    let mut output = RecordBatchReceiverStream::builder(terms.output.schema.clone(), 1);
    let sender = output.tx();
    output.spawn(async move {
        let by_limit =
            LexOrdering::from([PhysicalSortExpr::new_default(terms.bounds.start.streamed.clone())]);
        let sorted = Sort::new(terms.streamed.clone(), by_limit).run(input, &task, busy.clone()).await?;
        let (streamed, mut waiting) = spill(&terms, sorted).await?;
        for (section, marks) in marks.into_iter().enumerate() {
            let piece = Arc::new(Piece::read(&terms, &held, section, marks, &task)?);
            let [earliest, latest] = piece.index.span();
            for (place, batch) in streamed.places(0).zip(&mut waiting) {
                if batch.highest_limit < earliest || batch.lowest_floor > latest {
                    continue;
                }
                let mut pairing =
                    Pairing::new(terms.clone(), piece.clone(), streamed.read(place)?, false, busy.clone())?;
                for joined in &mut pairing {
                    if sender.send(Ok(joined?)).await.is_err() {
                        return Ok(());
                    }
                }
                batch.has_partner.iter_mut().zip(pairing.has_partner).for_each(|(has, found)| *has |= found);
            }
        }
        for (place, batch) in
            streamed.places(0).zip(waiting).filter(|(_, batch)| !batch.has_partner.is_empty())
        {
            let alone = terms.output.alone(JoinSide::Right, &streamed.read(place)?, batch.has_partner.into());
            if sender.send(alone).await.is_err() {
                break;
            }
        }
        Ok(())
    });
    output.build().boxed()
}

async fn spill(terms: &Terms, mut sorted: Batches) -> Result<(Spill, Vec<Waiting>)> {
    // Ranks differ from piece to piece, so they rule out no batch.
    let codes = |bound: &Bound, batch: &RecordBatch| {
        let scale = if bound.has_integers() { Scale::Integers } else { Scale::Unknown };
        bound.streamed_codes(&scale, batch).map(|(codes, _)| codes.into_iter())
    };
    let mut spill = Spill::default();
    let mut waiting = Vec::new();
    while let Some(batch) = sorted.try_next().await? {
        spill.write(0, &batch).await?;
        waiting.push(Waiting {
            highest_limit: codes(&terms.bounds.start, &batch)?.fold(i64::MIN, i64::max),
            lowest_floor: codes(&terms.bounds.end, &batch)?.fold(i64::MAX, i64::min),
            has_partner: vec![
                false;
                if terms.output.gives_alone(JoinSide::Right) { batch.num_rows() } else { 0 }
            ],
        });
    }
    Ok((spill, waiting))
}
