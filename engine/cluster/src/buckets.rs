//! Makes Ballista's shuffle put each row into the bucket that the engine has chosen.
//!
//! Ballista deals rows by the hash of a column. So that column gets, for each bucket, a token whose hash leads there. Rows that
//! the caller has shuffled then meet those that the cluster has, and no function of ours need be known to the shuffle.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use datafusion::arrow::datatypes::UInt32Type;
use datafusion::common::hash_utils::create_hashes;
use datafusion::common::{Result, internal_datafusion_err, internal_err};
use datafusion::physical_plan::repartition::REPARTITION_RANDOM_STATE;

#[derive(Debug)]
pub struct Tokens(Vec<u32>);

impl Tokens {
    pub fn new(buckets: usize) -> Result<Self> {
        let candidates: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..64 * buckets as u32));
        let mut hashes = vec![0; candidates.len()];
        create_hashes([&candidates], REPARTITION_RANDOM_STATE.random_state(), &mut hashes)?;
        let mut tokens = vec![None; buckets];
        hashes
            .iter()
            .zip(0..)
            .for_each(|(hash, token)| tokens[(hash % buckets as u64) as usize] = Some(token));
        tokens
            .into_iter()
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(|| internal_datafusion_err!("a bucket has no token"))
    }

    /// The last column has each row's bucket.
    pub fn put_into(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let (schema, mut columns, _) = batch.into_parts();
        if let Some(last) = columns.last_mut() {
            *last = Arc::new(
                last.as_primitive::<UInt32Type>().unary::<_, UInt32Type>(|bucket| self.0[bucket as usize]),
            );
        }
        Ok(RecordBatch::try_new(schema, columns)?)
    }

    /// Another hash would part rows that must meet, without any other sign.
    pub fn check(&self, batch: &RecordBatch, bucket: usize) -> Result<()> {
        let tokens = batch.columns().last().map(|last| last.as_primitive::<UInt32Type>().values());
        match tokens.is_some_and(|tokens| tokens.iter().all(|&token| token == self.0[bucket])) {
            true => Ok(()),
            false => internal_err!("the shuffle has put a row into another bucket"),
        }
    }
}
