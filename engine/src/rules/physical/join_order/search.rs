//! Finds the cheapest tree for each pair of inputs, then for each three, and so on. Of each size only the best sets go on.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::physical_expr::expressions::Column;

use super::graph::{Graph, Set, Term, Tree};
use crate::rules::physical::cardinality::{Estimator, Spread, USUAL_SHARE, joined_rows};
use crate::rules::physical::columns::replace_columns;

const SETS_KEPT: usize = 24;
/// In units of one streamed row.
const HELD_ROW_COST: f64 = 4.0;
const GIVEN_ROW_COST: f64 = 2.0;

#[derive(Clone)]
pub(super) struct Candidate {
    pub tree: Rc<Tree>,
    pub cost: f64,
    set: Set,
    rows: f64,
}

pub(super) struct Search<'a> {
    graph: &'a Graph,
    inputs: Vec<Candidate>,
    /// For each of the graph's classes.
    classes: Vec<Vec<(Set, Option<Spread>)>>,
    /// For each input that has a join of its own: the inputs that it needs, and its keys.
    own_keys: Vec<(Set, Vec<[Option<Spread>; 2]>)>,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph, estimator: &Estimator) -> Self {
        let spread = |term: &Term| {
            let input = graph
                .inputs
                .get(term.inputs.trailing_zeros() as usize)
                .filter(|_| term.inputs.is_power_of_two())?;
            let own =
                replace_columns(&term.value, &|at| Some(Arc::new(Column::new("", at - input.first_column))))?;
            estimator.expect(&input.plan).spread(&own)
        };
        let (mut inputs, mut own_keys) = (Vec::new(), Vec::new());
        for (at, input) in graph.inputs.iter().enumerate() {
            let rows = estimator.expect(&input.plan).rows;
            inputs.push(Candidate { tree: Rc::new(Tree::Input(at)), cost: 0.0, set: 1 << at, rows });
            own_keys.push(input.own_join.as_ref().map_or_else(Default::default, |(kind, on)| {
                let keys = on.keys.iter().filter(|_| *kind != JoinType::Left);
                (on.inputs(), keys.map(|pair| pair.each_ref().map(spread)).collect())
            }));
        }
        let class = |terms: &Vec<Term>| terms.iter().map(|term| (term.inputs, spread(term))).collect();
        Self { graph, inputs, classes: graph.classes.iter().map(class).collect(), own_keys }
    }

    pub fn best(&self) -> Option<Candidate> {
        let mut by_size = vec![Vec::new(), self.inputs.clone()];
        for size in 2..=self.inputs.len() {
            let mut found = BTreeMap::<Set, Candidate>::new();
            for smaller in 1..=size / 2 {
                for a in &by_size[size - smaller] {
                    for joined in by_size[smaller].iter().filter_map(|b| self.join(a, b)) {
                        if found.get(&joined.set).is_none_or(|known| joined.cost < known.cost) {
                            found.insert(joined.set, joined);
                        }
                    }
                }
            }
            let mut found: Vec<_> = found.into_values().map(|it| (self.least_total(&it), it)).collect();
            found.sort_by(|a, b| a.0.total_cmp(&b.0));
            by_size.push(found.into_iter().take(SETS_KEPT).map(|(_, it)| it).collect());
        }
        by_size.pop()?.pop()
    }

    pub fn as_written(&self) -> Candidate {
        self.priced(&self.graph.written)
    }

    fn priced(&self, tree: &Rc<Tree>) -> Candidate {
        match &**tree {
            Tree::Input(at) => self.inputs[*at].clone(),
            Tree::Join(a, b) => {
                let (a, b) = (self.priced(a), self.priced(b));
                self.join(&a, &b).unwrap_or(Candidate { set: a.set | b.set, cost: 0.0, ..a })
            }
        }
    }

    /// Its rows, and those of every other input, must pass at least one more join.
    fn least_total(&self, part: &Candidate) -> f64 {
        let others = self.inputs.iter().filter(|input| input.set & part.set == 0);
        part.cost + part.rows + others.map(|input| input.rows).sum::<f64>()
    }

    /// `None` if they cannot be joined by a key.
    fn join(&self, a: &Candidate, b: &Candidate) -> Option<Candidate> {
        let own_join = |side: &Candidate| match *side.tree {
            Tree::Input(at) => self.graph.inputs[at].own_join.as_ref().map(|join| (join, &self.own_keys[at])),
            Tree::Join(..) => None,
        };
        let (set, sides) = (a.set | b.set, [a.rows, b.rows]);
        let rows = match (own_join(a), own_join(b)) {
            _ if a.set & b.set != 0 => return None,
            (Some(_), Some(_)) => return None,
            (Some(_), None) => return self.join(b, a),
            (None, Some((_, (needed, _)))) if needed & !set != 0 => return None,
            (None, Some(((kind, on), (_, keys)))) => {
                joined_rows(*kind, sides, || keys.clone(), !on.others.is_empty())
            }
            (None, None) => {
                let keys = self
                    .classes
                    .iter()
                    .filter_map(|class| Some([best_of(class, a.set)?, best_of(class, b.set)?]));
                let keys = Some(keys.collect::<Vec<_>>()).filter(|keys| !keys.is_empty())?;
                joined_rows(JoinType::Inner, sides, || keys, false)
            }
        };
        let is_new = |term: &Term| term.is_within(set) && !term.is_within(a.set) && !term.is_within(b.set);
        let rows =
            if self.graph.conditions.others.iter().any(is_new) { rows * USUAL_SHARE } else { rows }.max(1.0);
        let own_cost = HELD_ROW_COST * a.rows.min(b.rows) + a.rows.max(b.rows) + GIVEN_ROW_COST * rows;
        let tree = Rc::new(Tree::Join(a.tree.clone(), b.tree.clone()));
        Some(Candidate { tree, cost: a.cost + b.cost + own_cost, set, rows })
    }
}

/// Of the class's values within the set, that which has the fewest left. `None` if there is none.
fn best_of(class: &[(Set, Option<Spread>)], set: Set) -> Option<Option<Spread>> {
    let left = |spread: &Option<Spread>| spread.map_or(f64::INFINITY, |it| it.left);
    let within = class.iter().filter(|(inputs, _)| inputs & !set == 0).map(|(_, spread)| *spread);
    within.min_by(|a, b| left(a).total_cmp(&left(b)))
}
