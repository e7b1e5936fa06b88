//! The best `y` of each group, and the rows of a batch that have it.

use std::fmt::Debug;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, PrimitiveArray, downcast_primitive,
};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::EmitTo;

use super::encoded::EncodedExtremes;
use super::extreme::{Extreme, Y_ORDER};

pub(super) trait Leaders: Debug + Send + Sync {
    fn grow(&mut self, groups: usize);

    /// Enters `rows` of `y`, none of them NULL, and keeps in `rows` those that now lead their group or tie for
    /// the lead. A group whose best `y` changes loses its value in `x`.
    fn compete(
        &mut self,
        y: &ArrayRef,
        groups: &[usize],
        rows: &mut Vec<usize>,
        x: &mut EncodedExtremes,
    ) -> Result<()>;

    fn emit(&mut self, emit_to: EmitTo) -> Result<ArrayRef>;

    fn size(&self) -> usize;
}

pub(super) fn leaders(extreme: Extreme, y_type: &DataType) -> Result<Box<dyn Leaders>> {
    macro_rules! primitive {
        ($t:ty) => {
            Box::new(PrimitiveLeaders::<$t> { extreme, data_type: y_type.clone(), best: vec![] })
        };
    }
    Ok(downcast_primitive! {
        y_type => (primitive),
        _ => Box::new(EncodedExtremes::new(extreme, y_type, Y_ORDER)?),
    })
}

#[derive(Debug)]
struct PrimitiveLeaders<T: ArrowPrimitiveType> {
    extreme: Extreme,
    data_type: DataType,
    best: Vec<Option<T::Native>>,
}

impl<T: ArrowPrimitiveType + Debug> Leaders for PrimitiveLeaders<T> {
    fn grow(&mut self, groups: usize) {
        self.best.resize(groups, None);
    }

    fn compete(
        &mut self,
        y: &ArrayRef,
        groups: &[usize],
        rows: &mut Vec<usize>,
        x: &mut EncodedExtremes,
    ) -> Result<()> {
        let y = y.as_primitive::<T>().values();
        for &row in rows.iter() {
            let best = &mut self.best[groups[row]];
            if best.is_none_or(|best| self.extreme.prefers(y[row].compare(best))) {
                *best = Some(y[row]);
                x.forget(groups[row]);
            }
        }
        rows.retain(|&row| self.best[groups[row]].is_some_and(|best| best.is_eq(y[row])));
        Ok(())
    }

    fn emit(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let best: PrimitiveArray<T> = emit_to.take_needed(&mut self.best).into_iter().collect();
        Ok(Arc::new(best.with_data_type(self.data_type.clone())))
    }

    fn size(&self) -> usize {
        self.best.capacity() * size_of::<Option<T::Native>>()
    }
}

impl Leaders for EncodedExtremes {
    fn grow(&mut self, groups: usize) {
        EncodedExtremes::grow(self, groups);
    }

    fn compete(
        &mut self,
        y: &ArrayRef,
        groups: &[usize],
        rows: &mut Vec<usize>,
        x: &mut EncodedExtremes,
    ) -> Result<()> {
        let y = self.encode(y)?;
        for &row in rows.iter() {
            if self.offer(groups[row], y.row(row).data()) {
                x.forget(groups[row]);
            }
        }
        rows.retain(|&row| self.holds(groups[row], y.row(row).data()));
        Ok(())
    }

    fn emit(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        EncodedExtremes::emit(self, emit_to)
    }

    fn size(&self) -> usize {
        EncodedExtremes::size(self)
    }
}
