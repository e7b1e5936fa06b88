//! Surrogate keys that last. A map holds the key of each partition, which leaves it only when its last row does.

use std::sync::Arc;

use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::lit;

use super::among::Among;
use super::rows::with_key;
use super::state::{Moment, Run, Wanted};
use crate::bind::value_name;
use crate::catalog::{Part, Subtable};
use crate::common::Result;
use crate::execute::plans::{column, pick, row_ids, scan, select, store, without};
use crate::execute::views::recipe::{Node, Op};
use crate::storage::Change;

impl Run<'_> {
    /// Brings the node's map up to date, if it has one. New partitions are numbered in ascending order.
    pub(super) async fn draw_keys(&mut self, node: &Node) -> Result<()> {
        let &Op::Number { ref by, map: position, .. } = &node.op else { return Ok(()) };
        let context = self.context;
        let (map, next_key) = self.maps[position].clone();
        let own: Vec<_> = (0..by.len()).collect();
        let (wanted, known) = match (self.changes, node.tracks.first()) {
            (None, _) => (Wanted::All, None),
            (Some(_), Some(track)) if self.touched.contains_key(&track.origin) => {
                let in_map: Vec<_> =
                    track.columns.iter().filter_map(|at| by.iter().position(|it| it == at)).collect();
                let among = Among::new(self.touched[&track.origin].clone(), &in_map);
                let rows = among.keep(context, among.narrow_scan(context, &map, &in_map).await?)?;
                (Wanted::Touched(track.origin), Some(row_ids(context, rows, map.columns.len()).await?))
            }
            _ => return Ok(()),
        };
        let rows =
            self.scratch.hold(self.input_rows(node, Moment::New, wanted).await?).await?.rows(context)?;
        let mut known = scan(context, &map, known.as_ref())?;
        if self.changes.is_some() {
            known = self.scratch.hold(known).await?.rows(context)?;
        }
        let partitions = pick(rows.clone(), by.clone())?;
        let deleted =
            row_ids(context, without(known.clone(), &own, partitions.clone(), &own)?, map.columns.len())
                .await?;

        let rank = context.session.udaf("surrogate_key_int64")?.call(Vec::new()).alias(value_name(by.len()));
        let new = without(partitions, &own, known.clone(), &own)?
            .aggregate(own.iter().map(|&at| column(at)), [rank])?;
        let values = own.iter().map(|&at| column(at)).chain([column(by.len()) + lit(next_key)]);
        let written = store(context, select(new, values)?, &map).await?;

        let new = scan(context, &written.as_table(&map), None)?;
        self.numbered.insert(node.id, with_key(rows, by, known.union(new.build()?)?)?);
        self.maps[position].0 =
            Arc::new(map.holding(map.columns.clone(), [&map.parts[..], &written.parts].concat()));
        let next_key = next_key + written.parts.iter().map(Part::rows).sum::<u64>() as i64;
        self.key_changes.push((Change { subtable: Subtable::Keys(position), deleted, written }, next_key));
        Ok(())
    }
}
