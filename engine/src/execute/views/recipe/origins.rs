//! Where a column's values come from, as a hash that aliases, casts and the rest of the query do not change.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, lit};
use twox_hash::XxHash3_64;

use super::node::{Node, Op};
use crate::catalog::Table;
use crate::common::{Result, fold_case};
use crate::execute::plans::position_of;

type Tables = BTreeMap<String, Arc<Table>>;

pub(super) fn origin_of(node: &Node, columns: &[usize], tables: &Tables) -> Result<u64> {
    let all = origins(node, tables)?;
    Ok(XxHash3_64::oneshot(&columns.iter().flat_map(|&at| all[at].to_le_bytes()).collect::<Vec<_>>()))
}

fn origins(node: &Node, tables: &Tables) -> Result<Vec<u64>> {
    let input = node.inputs.iter().map(|it| origins(it, tables)).collect::<Result<Vec<_>>>()?.concat();
    let computed = |values: &[Expr]| values.iter().map(|it| of_value(it, &input)).collect::<Result<Vec<_>>>();
    let mut all = match &node.op {
        Op::Scan { table, columns } => {
            let name = |at: usize| format!("{table}.{}", fold_case(&tables[table].columns[at].name));
            columns.iter().map(|&at| XxHash3_64::oneshot(name(at).as_bytes())).collect()
        }
        Op::Project(values) => computed(values)?,
        Op::Group { by, calls, .. } => by.iter().map(|&at| input[at]).chain(computed(calls)?).collect(),
        Op::Window { calls, .. } => [input.clone(), computed(calls)?].concat(),
        _ => input,
    };
    all.resize(node.width(), 0);
    Ok(all)
}

fn of_value(value: &Expr, input: &[u64]) -> Result<u64> {
    match value {
        Expr::Cast(cast) => of_value(&cast.expr, input),
        Expr::Column(name) => Ok(position_of(name).map_or(0, |at| input[at])),
        _ => {
            let parts =
                value.clone().map_children(|part| Ok(Transformed::yes(lit(of_value(&part, input)?))))?;
            Ok(XxHash3_64::oneshot(parts.data.to_string().as_bytes()))
        }
    }
}
