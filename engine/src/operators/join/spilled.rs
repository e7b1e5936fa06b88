//! The join of held rows that do not fit in memory.
//!
//! The streamed rows are sorted as the held ones are, by time, by the hash of their keys or not at all, and spilled.
//! Each piece then reads only the batches that can meet it.

use std::sync::Arc;

use datafusion::common::JoinSide;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::{StreamExt, TryStreamExt};

use super::held::{read_piece, sorted};
use super::method::{Marks, Method, Span};
use super::pairing::Pairing;
use crate::operators::operator::Batches;
use crate::operators::spill::Spill;

/// What is known of a spilled batch.
struct Waiting {
    span: Span,
    has_partner: Vec<bool>,
}

pub(super) fn join_by_pieces<M: Method>(
    method: Arc<M>,
    held: Arc<Spill>,
    marks: Vec<Marks>,
    input: Batches,
    task: Arc<TaskContext>,
    busy: Time,
) -> Batches {
    let mut output = RecordBatchReceiverStream::builder(method.sides().output.schema.clone(), 1);
    let sender = output.tx();
    output.spawn(async move {
        let sides = method.sides();
        let input = sorted(&*method, JoinSide::Right, input, &task, busy.clone()).await?;
        let (streamed, mut waiting) = spill(&*method, input).await?;
        for (section, marks) in marks.into_iter().enumerate() {
            let piece = Arc::new(read_piece(&*method, &held, section, marks, &task, &busy).await?);
            let [lowest, highest] = method.held_span(&piece)?;
            for (place, batch) in streamed.places(0).zip(&mut waiting) {
                if batch.span[1] < lowest || batch.span[0] > highest {
                    continue;
                }
                let mut pairing = Pairing::start(
                    method.clone(),
                    piece.clone(),
                    streamed.read(place)?,
                    false,
                    busy.clone(),
                )?;
                for joined in &mut pairing {
                    if sender.send(Ok(joined?)).await.is_err() {
                        return Ok(());
                    }
                }
                batch.has_partner.iter_mut().zip(pairing.has_partner).for_each(|(has, found)| *has |= found);
            }
            method.complete_marks(&piece);
            // So that an interrupt need not wait for pieces that meet no batch.
            tokio::task::coop::consume_budget().await;
        }
        for (place, batch) in
            streamed.places(0).zip(waiting).filter(|(_, batch)| !batch.has_partner.is_empty())
        {
            let alone = sides.output.alone(JoinSide::Right, &streamed.read(place)?, batch.has_partner.into());
            if sender.send(alone).await.is_err() {
                break;
            }
        }
        Ok(())
    });
    output.build().boxed()
}

async fn spill(method: &impl Method, mut sorted: Batches) -> Result<(Spill, Vec<Waiting>)> {
    let needs_marks = method.sides().output.gives_alone(JoinSide::Right);
    let mut spill = Spill::default();
    let mut waiting = Vec::new();
    while let Some(batch) = sorted.try_next().await? {
        spill.write(0, &batch).await?;
        let has_partner = vec![false; if needs_marks { batch.num_rows() } else { 0 }];
        waiting.push(Waiting { span: method.streamed_span(&batch)?, has_partner });
    }
    Ok((spill, waiting))
}
