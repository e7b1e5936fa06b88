//! Groups, windows and surrogate keys. A change reaches only the rows of its own group or partition.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, Window, lit};

use super::build::{Builder, ROUNDING, computed, is_rounded};
use super::node::{Facts, Node, Op, Track};
use super::origins::origin_of;
use super::ties::{self, TIES};
use crate::catalog::{Column, KeyMap};
use crate::common::{ColumnType, Error, Result};
use crate::execute::plans::column;
use crate::functions::convert;
use crate::rules::reads_recursion;

/// What a table's changes may pass through, and so reach every row.
const TOTAL: &str = "an aggregate without GROUP BY, or a subquery that is tested as a whole";
const ONE_PARTITION: &str = "a window or an ASOF JOIN without a key";
const NESTED: &str = "a key that has only lists, structs, intervals or sums of floats";

/// How changes pass an operator that brings the rows of a key together.
struct Passage {
    keys: Vec<usize>,
    /// Those of the input, if each holds for whole groups. Otherwise the keys make a new one.
    tracks: Option<Vec<Track>>,
    doubt: Option<&'static str>,
}

impl Builder<'_> {
    pub fn group(&mut self, plan: &Aggregate) -> Result<Node> {
        let schema = plan.input.schema();
        let mut calls = self.all_placed(&plan.aggr_expr, schema)?;
        let input = self.build(&plan.input, calls.iter().any(ties::goes_by_arrival))?;
        let values = self.all_placed(&plan.group_expr, schema)?;
        let (input, written) = self.extend(input, values)?;
        let by = without_repeats(&written);
        let is_settled = ties::settle_aggregates(&mut calls, self.tie_breakers(&input, &by));

        let input = self.with_tracks(input)?;
        let passage = self.passage(&input, &by, false, if by.is_empty() { TOTAL } else { NESTED });
        let mut columns: Vec<_> =
            by.iter().map(|&at| Facts { of_row: None, ..input.columns[at].clone() }).collect();
        columns.extend(results(&calls, &input)?);
        let place = |at: usize| by.iter().position(|&key| key == at).unwrap_or_default();
        let shown: Vec<_> = written.iter().map(|&at| place(at)).chain(by.len()..columns.len()).collect();
        let is_clear =
            is_settled && !calls.iter().any(|call| ties::is_ordered_by_rounded(call, &input.columns));
        let node =
            self.node(Op::Group { by: by.clone(), keys: passage.keys.clone(), calls }, vec![input], columns);
        self.pick(passage.onto(node, is_clear, place), shown)
    }

    pub fn window(&mut self, plan: &Window, order_matters: bool) -> Result<Node> {
        let schema = plan.input.schema();
        let mut calls = self.all_placed(&plan.window_expr, schema)?;
        let mut rows = self.build(&plan.input, order_matters || calls.iter().any(ties::goes_by_arrival))?;
        let mut shown: Vec<_> = (0..schema.fields().len()).collect();
        if let [Expr::WindowFunction(call)] = &calls[..]
            && call.fun.name() == "key_rank"
        {
            Error::refuse(&[(
                "surrogate_key_int64 within a correlated or recursive query of a materialized view",
                !call.params.partition_by.is_empty() || reads_last_round(&plan.input)?,
            )])?;
            rows = self.number(rows, call.params.order_by.iter().map(|key| key.expr.clone()).collect())?;
            shown.push(rows.width() - 1);
            return self.pick(rows, shown);
        }

        // Calls that share a partition and an order stay together, and the longest order comes first to spare a sort.
        let mut groups = Vec::<(Vec<usize>, Vec<(usize, Expr)>, bool)>::new();
        for (position, mut expr) in calls.drain(..).enumerate() {
            let Expr::WindowFunction(call) = &mut expr else { return Err(Error::unsupported(expr)) };
            let by;
            (rows, by) = self.extend(rows, call.params.partition_by.clone())?;
            call.params.partition_by = by.iter().map(|&at| column(at)).collect();
            let mut breakers = self.tie_breakers(&rows, &by);
            breakers.iter_mut().for_each(|columns| columns.retain(|&at| at < schema.fields().len()));
            let is_settled = ties::settle_window(call, breakers);
            match groups
                .iter_mut()
                .find(|it| it.0 == by && ties::order_of(&it.1[0].1) == ties::order_of(&expr))
            {
                Some(group) => {
                    group.1.push((position, expr));
                    group.2 &= is_settled;
                }
                None => groups.push((by, vec![(position, expr)], is_settled)),
            }
        }
        groups.sort_by_key(|(by, calls, _)| std::cmp::Reverse(by.len() + ties::order_of(&calls[0].1).len()));
        shown.resize(shown.len() + plan.window_expr.len(), 0);
        for (by, calls, is_settled) in groups {
            rows = self.with_tracks(rows)?;
            let (positions, calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
            for (position, at) in positions.into_iter().zip(rows.width()..) {
                shown[schema.fields().len() + position] = at;
            }
            let passage = self.passage(&rows, &by, false, if by.is_empty() { ONE_PARTITION } else { NESTED });
            let is_clear =
                is_settled && !calls.iter().any(|call| ties::is_ordered_by_rounded(call, &rows.columns));
            let columns = [rows.columns.clone(), results(&calls, &rows)?].concat();
            let node = self.node(Op::Window { keys: passage.keys.clone(), calls }, vec![rows], columns);
            rows = passage.onto(node, is_clear, |at| at);
        }
        self.pick(rows, shown)
    }

    fn number(&mut self, input: Node, mut partition: Vec<Expr>) -> Result<Node> {
        partition.extend(partition.is_empty().then(|| lit(true)));
        let mut stored = Vec::new();
        for (at, facts) in computed(&partition, &input.columns)?.into_iter().enumerate() {
            let kind = ColumnType::from_arrow(&facts.kind)?;
            convert(&mut partition[at], &facts.kind, &kind.to_arrow());
            stored.extend((!partition[..at].contains(&partition[at])).then_some(kind));
        }
        let (input, by) = self.extend(input, partition)?;
        let by = without_repeats(&by);
        let named =
            stored.into_iter().enumerate().map(|(at, kind)| Column::new(format!("partition#{at}"), kind));
        self.key_maps.push(KeyMap {
            origin: origin_of(&input, &by, self.tables)?,
            columns: named.chain([Column::new("key".into(), ColumnType::Int64)]).collect(),
            ..KeyMap::default()
        });

        let input = self.with_tracks(input)?;
        let passage = self.passage(&input, &by, true, NESTED);
        let columns = [&input.columns[..], &[Facts::new(DataType::Int64)]].concat();
        let op = Op::Number { by, keys: passage.keys.clone(), map: self.key_maps.len() - 1 };
        let node = self.node(op, vec![input], columns);
        let node = passage.onto(node, true, |at| at);
        Ok(Node { is_pinned: node.doubt.is_some(), ..node })
    }

    /// The columns that put rows in one order, those that vary last. `None` if ties are left as they are.
    fn tie_breakers(&self, input: &Node, by: &[usize]) -> Option<Vec<usize>> {
        let row = identity_among(input, by);
        let tells_apart = |&at: &usize| {
            let facts = &input.columns[at];
            let can_sort = !matches!(facts.kind, DataType::Map(..) | DataType::Null);
            can_sort && !by.contains(&at) && !facts.is_identity && (row.is_none() || facts.of_row != row)
        };
        let mut columns: Vec<_> = (0..input.width()).filter(tells_apart).collect();
        columns.sort_by_key(|&at| input.columns[at].is_rounded);
        self.breaks_ties.then_some(columns)
    }

    /// With `needs_one`, the operator can go by only one track.
    fn passage(&mut self, input: &Node, by: &[usize], needs_one: bool, without_keys: &str) -> Passage {
        let row = identity_among(input, by);
        let is_fixed = |at: usize| by.contains(&at) || row.is_some() && input.columns[at].of_row == row;
        let candidates = if row.is_some() { (0..input.width()).collect() } else { without_repeats(by) };
        let keys: Vec<_> =
            candidates.into_iter().filter(|&at| is_fixed(at) && input.columns[at].can_be_key()).collect();
        let doubt = by.iter().any(|&at| input.columns[at].is_rounded).then_some(ROUNDING);
        let holds_for_groups = |track: &Track| {
            (row.is_some() || !track.is_of_rows)
                && track.columns.iter().chain(&track.marker).all(|at| keys.contains(at))
        };
        if input.tracks.iter().all(holds_for_groups) && !(needs_one && input.tracks.len() > 1) {
            return Passage { keys, tracks: Some(input.tracks.clone()), doubt };
        } else if keys.is_empty() {
            self.reaches_all(input, without_keys);
            return Passage { keys, tracks: Some(Vec::new()), doubt };
        }
        if input.is_pinned || !input.tracks.iter().all(|track| track.tells(&keys)) {
            self.needs_same_rows(input);
        }
        Passage { keys, tracks: None, doubt }
    }
}

impl Passage {
    /// `place` says where the node has a column of its input. It `is_clear` unless ties or roundings can change its values.
    fn onto(self, node: Node, is_clear: bool, place: impl Fn(usize) -> usize) -> Node {
        let own =
            || vec![Track { origin: node.id, columns: self.keys.clone(), marker: None, is_of_rows: false }];
        let tracks =
            self.tracks.clone().unwrap_or_else(own).iter().map(|track| track.moved(&place)).collect();
        let doubt = node.doubt.or(self.doubt).or((!is_clear).then_some(TIES));
        Node { tracks, doubt, is_row_wise: false, ..node }
    }
}

/// A partition by the identity of a row is one by all that row's columns too.
fn identity_among(input: &Node, by: &[usize]) -> Option<usize> {
    by.iter().map(|&at| &input.columns[at]).find(|facts| facts.is_identity)?.of_row
}

fn results(calls: &[Expr], input: &Node) -> Result<Vec<Facts>> {
    let result = |(call, facts): (&Expr, Facts)| {
        let is_rounded = is_rounded(call, &input.columns) || ties::rounds(call, &facts.kind);
        Facts { is_rounded, ..Facts::new(facts.kind) }
    };
    Ok(calls.iter().zip(computed(calls, &input.columns)?).map(result).collect())
}

fn without_repeats(columns: &[usize]) -> Vec<usize> {
    (0..columns.len()).filter(|&at| !columns[..at].contains(&columns[at])).map(|at| columns[at]).collect()
}

fn reads_last_round(plan: &LogicalPlan) -> Result<bool> {
    Ok(plan.exists(|it| Ok(reads_recursion(it)))?
        && !plan.exists(|it| Ok(matches!(it, LogicalPlan::RecursiveQuery(_))))?)
}
