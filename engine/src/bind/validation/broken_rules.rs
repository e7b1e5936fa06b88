//! The function that turns a row's conditions into JSON.

use std::sync::Arc;

use crate::common::portable;
use datafusion::arrow::array::{AsArray, StringViewArray, UInt32Array};
use datafusion::arrow::compute::{prep_null_mask_filter, take};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use serde::{Deserialize, Serialize};

/// Takes each rule's name and condition. Gives `{"a":1,"b":1}` for a row that breaks a and b, or NULL.
pub(super) fn broken_rules<'a>(rules: impl Iterator<Item = (&'a str, Expr)>) -> Expr {
    let (members, conditions): (Vec<_>, Vec<_>) =
        rules.map(|(name, condition)| (format!("{}:1", serde_json::Value::from(name)), condition)).unzip();
    if members.is_empty() {
        return lit(ScalarValue::Utf8View(None));
    }
    let signature = Signature::variadic(vec![DataType::Boolean], Volatility::Immutable);
    ScalarUDF::from(BrokenRules { members, signature }).call(conditions)
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BrokenRules {
    members: Vec<String>,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl ScalarUDFImpl for BrokenRules {
    fn name(&self) -> &str {
        "BROKEN RULES"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _types: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8View)
    }

    /// Rows that break the same rules share one text, so the work grows with the breaches and not with the rows.
    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        // Each set of rules is a smaller set and one more rule. Set 0 is empty.
        let mut sets = vec![(0, 0)];
        let mut set_of_row = vec![0_u32; args.number_rows];
        for (rule, condition) in args.args.iter().enumerate() {
            let condition = condition.to_array(args.number_rows)?;
            let mut broken = condition.as_boolean().clone();
            if condition.null_count() > 0 {
                broken = prep_null_mask_filter(&broken);
            }
            let mut with_this_rule = vec![0; sets.len()];
            for row in broken.values().set_indices() {
                let larger = &mut with_this_rule[set_of_row[row] as usize];
                if *larger == 0 {
                    *larger = sets.len() as u32;
                    sets.push((set_of_row[row] as usize, rule));
                }
                set_of_row[row] = *larger;
            }
        }
        let mut is_used = vec![false; sets.len()];
        set_of_row.iter().for_each(|&set| is_used[set as usize] = set > 0);
        let text = |set: usize| {
            let chain =
                std::iter::successors(Some(set), |&set| Some(sets[set].0).filter(|&smaller| smaller > 0));
            let mut members: Vec<_> = chain.map(|set| &*self.members[sets[set].1]).collect();
            members.reverse();
            format!("{{{}}}", members.join(","))
        };
        let texts: StringViewArray = (0..sets.len()).map(|set| is_used[set].then(|| text(set))).collect();
        Ok(ColumnarValue::Array(Arc::new(take(&texts, &UInt32Array::from(set_of_row), None)?)))
    }
}
