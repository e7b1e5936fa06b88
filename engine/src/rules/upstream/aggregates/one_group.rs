//! An accumulator for many groups, in a query without `GROUP BY`. It gives its result only once, so it is not for a window.

use std::fmt;

use datafusion::arrow::array::{ArrayRef, new_empty_array};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use parking_lot::Mutex;

pub(super) struct OneGroup(Mutex<Box<dyn GroupsAccumulator>>);

impl OneGroup {
    pub fn new(mut groups: Box<dyn GroupsAccumulator>, args: &AccumulatorArgs) -> Result<Self> {
        // The group exists even if no row comes.
        let arguments = args.exprs.iter().chain(args.order_bys.iter().map(|key| &key.expr));
        let no_rows = arguments.map(|value| Ok(new_empty_array(&value.data_type(args.schema)?)));
        groups.update_batch(&no_rows.collect::<Result<Vec<_>>>()?, &[], None, 1)?;
        Ok(Self(Mutex::new(groups)))
    }
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.get_mut().update_batch(values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.get_mut().merge_batch(states, &vec![0; states[0].len()], 1)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.get_mut().state(EmitTo::All)?.iter().map(|part| ScalarValue::try_from_array(part, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.0.get_mut().evaluate(EmitTo::All)?, 0)
    }

    fn size(&self) -> usize {
        self.0.lock().size()
    }
}

impl fmt::Debug for OneGroup {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("OneGroup").finish_non_exhaustive()
    }
}
