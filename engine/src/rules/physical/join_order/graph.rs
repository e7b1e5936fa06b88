//! The inputs and conditions of a tree of joins. Its expressions number the columns of all inputs in one row.

use std::rc::Rc;
use std::sync::Arc;

use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::split_conjunction;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;

use crate::operators::Plan;
use crate::rules::physical::columns::{Expr, replace_columns};
use crate::rules::physical::failures::operator_may_fail;

/// A bit for each input.
pub(super) type Set = u64;

/// Past this many joins, the rest of a tree is one input, and is ordered by itself.
const MAX_JOINS: usize = 24;

pub(super) enum Tree {
    Input(usize),
    Join(Rc<Tree>, Rc<Tree>),
}

pub(super) struct Graph {
    pub inputs: Vec<Input>,
    /// Those of the inner joins.
    pub conditions: Conditions,
    /// Values that those make equal.
    pub classes: Vec<Vec<Term>>,
    pub output: Vec<usize>,
    pub written: Rc<Tree>,
    joins: usize,
}

pub(super) struct Input {
    pub plan: Plan,
    pub first_column: usize,
    /// For the right side of a left, semi or anti join, which can only be joined as such, after all that it refers to.
    pub own_join: Option<(JoinType, Conditions)>,
}

#[derive(Default)]
pub(super) struct Conditions {
    pub keys: Vec<[Term; 2]>,
    pub others: Vec<Term>,
}

#[derive(Clone)]
pub(super) struct Term {
    pub value: Expr,
    pub inputs: Set,
}

impl Term {
    pub fn is_within(&self, set: Set) -> bool {
        self.inputs & !set == 0
    }
}

impl Conditions {
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.keys.iter().flatten().chain(&self.others)
    }

    pub fn inputs(&self) -> Set {
        self.terms().fold(0, |all, term| all | term.inputs)
    }
}

impl Graph {
    pub fn of(plan: &Plan) -> Option<Self> {
        let (inputs, conditions, classes, output) = Default::default();
        let mut graph =
            Self { inputs, conditions, classes, output, written: Rc::new(Tree::Input(0)), joins: 0 };
        (graph.written, graph.output) = graph.add(plan)?;
        for pair in &graph.conditions.keys {
            let has_either =
                |class: &mut Vec<Term>| class.iter().any(|it| pair.iter().any(|new| new.value.eq(&it.value)));
            let mut merged = graph.classes.extract_if(.., has_either).collect::<Vec<_>>().concat();
            let new: Vec<_> =
                pair.iter().filter(|new| merged.iter().all(|it| !it.value.eq(&new.value))).cloned().collect();
            merged.extend(new);
            graph.classes.push(merged);
        }
        (graph.joins > 0).then_some(graph)
    }

    /// Lookups that keep every row cost the same in any order.
    pub fn has_choice(&self) -> bool {
        let may_drop_rows = |input: &&Input| !matches!(input.own_join, Some((JoinType::Left, _)));
        self.inputs.len() > 2 && self.inputs.iter().filter(may_drop_rows).count() > 1
    }

    pub fn input_of(&self, column: usize) -> usize {
        self.inputs.partition_point(|input| input.first_column <= column) - 1
    }

    /// Also tells which columns it gives.
    fn add(&mut self, plan: &Plan) -> Option<(Rc<Tree>, Vec<usize>)> {
        if let Some(projection) =
            plan.downcast_ref::<ProjectionExec>().filter(|it| it.input().is::<HashJoinExec>())
            && let Some(picked) = picked_columns(projection)
        {
            let (tree, columns) = self.add(projection.input())?;
            return Some((tree, picked.iter().map(|&at| columns[at]).collect()));
        }
        let Some(join) = plan
            .downcast_ref::<HashJoinExec>()
            .filter(|it| self.joins < MAX_JOINS && can_move(it) && !operator_may_fail(plan))
        else {
            return Some(self.add_input(plan));
        };
        self.joins += 1;
        let (left_tree, left) = self.add(&join.left)?;
        let is_inner = join.join_type == JoinType::Inner;
        let (right_tree, right) = if is_inner { self.add(&join.right)? } else { self.add_input(&join.right) };
        let mut own = Conditions::default();
        for (a, b) in &join.on {
            own.keys.push([self.term(a, &left)?, self.term(b, &right)?]);
        }
        if let Some(filter) = &join.filter {
            let sides = filter.column_indices().iter();
            let columns: Vec<_> =
                sides.map(|it| if it.side == JoinSide::Left { &left } else { &right }[it.index]).collect();
            for part in split_conjunction(filter.expression()) {
                own.others.push(self.term(part, &columns)?);
            }
        }
        if is_inner {
            self.conditions.keys.extend(own.keys);
            self.conditions.others.extend(own.others);
        } else {
            self.inputs.last_mut()?.own_join = Some((join.join_type, own));
        }
        let all = if is_inner || join.join_type == JoinType::Left { [left, right].concat() } else { left };
        let columns = join.projection.as_ref().map(|kept| kept.iter().map(|&at| all[at]).collect());
        Some((Rc::new(Tree::Join(left_tree, right_tree)), columns.unwrap_or(all)))
    }

    fn add_input(&mut self, plan: &Plan) -> (Rc<Tree>, Vec<usize>) {
        let end = |input: &Input| input.first_column + input.plan.schema().fields().len();
        let first_column = self.inputs.last().map_or(0, end);
        let input = Input { plan: plan.clone(), first_column, own_join: None };
        let columns = (first_column..end(&input)).collect();
        self.inputs.push(input);
        (Rc::new(Tree::Input(self.inputs.len() - 1)), columns)
    }

    fn term(&self, value: &Expr, columns: &[usize]) -> Option<Term> {
        let value = replace_columns(value, &|at| Some(Arc::new(Column::new("", *columns.get(at)?))))?;
        let inputs = collect_columns(&value).iter().fold(0, |all, it| all | 1 << self.input_of(it.index()));
        Some(Term { value, inputs })
    }
}

fn picked_columns(projection: &ProjectionExec) -> Option<Vec<usize>> {
    projection.expr().iter().map(|item| item.expr.downcast_ref::<Column>().map(Column::index)).collect()
}

fn can_move(join: &HashJoinExec) -> bool {
    use JoinType as J;
    let filter = join.filter.iter().flat_map(|filter| split_conjunction(filter.expression()));
    let mut parts = join.on.iter().flat_map(|(a, b)| [a, b]).chain(filter);
    matches!(join.join_type, J::Inner | J::Left | J::LeftSemi | J::LeftAnti)
        && join.null_equality == NullEquality::NullEqualsNothing
        && !join.null_aware
        && join.fetch().is_none()
        && parts.all(|part| !collect_columns(part).is_empty())
}
