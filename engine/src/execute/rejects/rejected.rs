//! The rows that a load has rejected, from all its partitions.

use std::sync::Arc;

use super::filter::RejectFilter;
use crate::bind::{Destination, Rejects};
use crate::catalog::Entry;
use crate::common::{Error, Result};
use crate::execute::context::Context;
use crate::storage::{TableWriter, Written};
use crate::syntax::Cap;

/// Rows that are written, and that the transaction does not know of yet.
#[derive(Default)]
pub(crate) struct Rejected {
    pub rows: u64,
    /// Those that the table had already.
    repeated: u64,
    /// What is wrong with the first.
    first: String,
    cap: Option<Cap>,
    written: Option<(Arc<Rejects>, Written)>,
}

impl Rejected {
    /// Takes the reject filters in the order of their partitions.
    pub fn gather(reject_filters: impl IntoIterator<Item = RejectFilter>) -> Result<Self> {
        let mut reject_filters = reject_filters.into_iter();
        let Some(mut all) = reject_filters.next() else { return Ok(Self::default()) };
        for later in reject_filters {
            all.rejected += later.rejected;
            all.repeated += later.repeated;
            all.first = all.first.or(later.first);
            all.writer.iter_mut().zip(later.writer).try_for_each(|(writer, later)| writer.extend(later))?;
        }
        let written = all.writer.filter(|_| !all.rejects.is_preview).map(TableWriter::finish).transpose()?;
        let first = all.first.unwrap_or_default();
        let cap = all.rejects.cap;
        Ok(Self {
            rows: all.rejected,
            repeated: all.repeated,
            first,
            cap,
            written: written.map(|written| (all.rejects, written)),
        })
    }

    /// Fails if there are too many.
    pub fn check(&self, accepted: u64) -> Result<()> {
        let Self { rows, first, cap, .. } = self;
        let why = match cap.filter(|cap| cap.is_exceeded(*rows, rows + accepted)) {
            Some(cap) => format!(
                "{rows} of {} rows would be rejected, which is more than MAX REJECTS {cap}",
                rows + accepted
            ),
            None if *rows > 0 && accepted == 0 => "every row would be rejected".into(),
            None => return Ok(()),
        };
        Err(Error::data(format!("{why}; the first is {first}")))
    }

    /// Comes last in a statement, since it cannot fail while the table is locked.
    pub fn keep(self, context: &Context) -> Result<()> {
        let Some((rejects, written)) = self.written else { return Ok(()) };
        let Some(Destination { persistence, table, is_new }) = &rejects.destination else { return Ok(()) };
        match is_new {
            true => context.transaction.create(*persistence, Entry::Table(table.clone()), written, false)?,
            false => context.transaction.append(*persistence, table, written, false)?,
        }
        match self.rows - self.repeated {
            0 => {}
            1 => context.notice(format!("1 row was rejected into {}", table.name)),
            rows => context.notice(format!("{rows} rows were rejected into {}", table.name)),
        }
        Ok(())
    }
}
