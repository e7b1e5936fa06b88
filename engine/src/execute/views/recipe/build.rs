//! From a plan to nodes. Each plan's node has that plan's columns first, and then those that its tracks need.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column as PlanColumn, DFSchema, ScalarValue};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, SortExpr, lit};

use super::node::{Facts, Node, Op, Track, cast_column};
use crate::bind::value_name;
use crate::catalog::{KeyMap, Table};
use crate::common::{Error, Result, SourceTable, check_interrupt};
use crate::execute::plans::{column, position_of};

pub(super) const ROUNDING: &str =
    "a sum of floats decides on its rows, and its last digits can differ each time";

pub(super) struct Builder<'a> {
    pub tables: &'a BTreeMap<String, Arc<Table>>,
    pub breaks_ties: bool,
    nodes: usize,
    pub key_maps: Vec<KeyMap>,
    pub reach_all: BTreeMap<String, String>,
    pub refusal: Option<String>,
}

impl<'a> Builder<'a> {
    pub fn new(tables: &'a BTreeMap<String, Arc<Table>>, breaks_ties: bool) -> Self {
        Self {
            tables,
            breaks_ties,
            nodes: 0,
            key_maps: Vec::new(),
            reach_all: BTreeMap::new(),
            refusal: None,
        }
    }

    pub fn tree(mut self, plan: &LogicalPlan, width: usize) -> Result<(Node, Self)> {
        let root = self.build(plan, false)?;
        let root = self.pick(root, 0..width)?;
        Ok((self.with_tracks(root)?, self))
    }

    pub fn without_tracks(&mut self, mut root: Node, width: usize) -> Result<Node> {
        root.tracks.clear();
        self.pick(root, 0..width)
    }

    /// `order_matters` if an operator above goes by the order in which the rows arrive.
    pub fn build(&mut self, plan: &LogicalPlan, order_matters: bool) -> Result<Node> {
        check_interrupt()?;
        let node = match plan {
            LogicalPlan::TableScan(scan)
                if self.tables.contains_key(scan.table_name.table())
                    && source_as_provider(&scan.source)?.is::<SourceTable>() =>
            {
                let table = scan.table_name.table().to_owned();
                let all = || (0..scan.source.schema().fields().len()).collect();
                let op =
                    Op::Scan { table: table.clone(), columns: scan.projection.clone().unwrap_or_else(all) };
                Node { tables: [table].into(), ..self.node(op, Vec::new(), facts_of(plan)) }
            }
            LogicalPlan::SubqueryAlias(alias) => self.build(&alias.input, order_matters)?,
            LogicalPlan::Projection(select) => {
                let input = self.build(&select.input, order_matters)?;
                let values = self.all_placed(&select.expr, select.input.schema())?;
                self.project(input, values)?
            }
            LogicalPlan::Filter(filter) => {
                let input = self.build(&filter.input, order_matters)?;
                let condition = self.placed(&filter.predicate, filter.input.schema())?;
                let doubt = input.doubt.or(is_rounded(&condition, &input.columns).then_some(ROUNDING));
                Node { doubt, ..self.above(Op::Filter(condition), input) }
            }
            LogicalPlan::Sort(sort) if !order_matters && sort.fetch.is_none() => {
                let input = self.build(&sort.input, false)?;
                let key = |key: &SortExpr| Ok(key.with_expr(self.placed(&key.expr, sort.input.schema())?));
                let order = sort.expr.iter().map(key).collect::<Result<_>>()?;
                self.above(Op::Sort(order), input)
            }
            LogicalPlan::Unnest(unnest) if unnest.struct_type_columns.is_empty() => {
                let input = self.build(&unnest.input, order_matters)?;
                let lists: Vec<_> = unnest.list_type_columns.iter().map(|(at, _)| *at).collect();
                let mut node =
                    self.above(Op::Unnest { columns: lists.clone(), options: unnest.options.clone() }, input);
                for at in lists {
                    let element = Facts::new(plan.schema().field(at).data_type().clone());
                    node.columns[at] = Facts { is_rounded: node.columns[at].is_rounded, ..element };
                }
                node
            }
            LogicalPlan::Union(union) => self.union(&union.inputs, order_matters)?,
            LogicalPlan::Join(join) if !join.null_aware => self.join(join, order_matters)?,
            LogicalPlan::Aggregate(group) if !matches!(group.group_expr[..], [Expr::GroupingSet(_)]) => {
                self.group(group)?
            }
            LogicalPlan::Window(window) => self.window(window, order_matters)?,
            other => self.other(other)?,
        };
        // Rows cannot be set aside without a column.
        if node.columns.is_empty() { self.project(node, Vec::new()) } else { Ok(node) }
    }

    fn other(&mut self, plan: &LogicalPlan) -> Result<Node> {
        let reason = match plan {
            LogicalPlan::TableScan(_) | LogicalPlan::Values(_) | LogicalPlan::EmptyRelation(_) => None,
            LogicalPlan::Limit(_) => Some("it has a LIMIT or an OFFSET"),
            LogicalPlan::Sort(_) => Some("it depends on the order of a subquery's rows"),
            LogicalPlan::Aggregate(_) => Some("it has ROLLUP, CUBE or GROUPING SETS"),
            LogicalPlan::RecursiveQuery(_) => Some("it is recursive"),
            _ => Some("it has an operator through which no change can be followed"),
        };
        reason.into_iter().for_each(|reason| self.refuse(reason));
        plan.expressions().iter().try_for_each(|value| self.note_subqueries(value))?;
        let inputs = plan.inputs().into_iter().map(|input| self.build(input, true)).collect::<Result<_>>()?;
        Ok(self.node(Op::Other(plan.clone()), inputs, facts_of(plan)))
    }

    /// Each track gets columns of its own, which are NULL in the other branches.
    fn union(&mut self, plans: &[Arc<LogicalPlan>], order_matters: bool) -> Result<Node> {
        let width = plans[0].schema().fields().len().max(1);
        let mut branches = Vec::new();
        for plan in plans {
            let branch = self.build(plan, order_matters)?;
            branches.push(match plan.schema().fields().len() {
                0 => self.project(branch, vec![lit(true)])?,
                own => self.pick(branch, 0..own)?,
            });
        }
        if !branches.iter().all(|branch| branch.is_row_wise) {
            branches = branches.into_iter().map(|branch| self.with_tracks(branch)).collect::<Result<_>>()?;
        }
        let mut columns: Vec<_> = (0..width)
            .map(|at| {
                let is_rounded = branches.iter().any(|branch| branch.columns[at].is_rounded);
                Facts { is_rounded, ..Facts::new(branches[0].columns[at].kind.clone()) }
            })
            .collect();
        let mut added = Vec::new();
        let mut tracks = Vec::new();
        for (owner, branch) in branches.iter().enumerate() {
            tracks.push(Vec::new());
            for track in &branch.tracks {
                let mut add = |value: Expr, kind: DataType| {
                    added.push((owner, value));
                    columns.push(Facts::new(kind));
                    columns.len() - 1
                };
                let mut moved = track.moved(|at| add(column(at), branch.columns[at].kind.clone()));
                moved.marker = moved.marker.or_else(|| Some(add(lit(true), DataType::Boolean)));
                tracks[owner].push(moved);
            }
        }
        let mut inputs = Vec::new();
        for (at, (branch, tracks)) in branches.into_iter().zip(tracks).enumerate() {
            let value = |((owner, value), facts): (&(usize, Expr), &Facts)| {
                Ok(if *owner == at { value.clone() } else { lit(ScalarValue::try_from(&facts.kind)?) })
            };
            let values =
                (0..width).map(|at| Ok(column(at))).chain(added.iter().zip(&columns[width..]).map(value));
            inputs.push(Node { tracks, ..self.project(branch, values.collect::<Result<_>>()?)? });
        }
        let tracks = inputs.iter().flat_map(|input| input.tracks.clone()).collect();
        Ok(Node { tracks, ..self.node(Op::Union, inputs, columns) })
    }

    /// It has no tracks, and is as row-wise and as doubtful as its inputs.
    pub fn node(&mut self, op: Op, inputs: Vec<Node>, columns: Vec<Facts>) -> Node {
        self.nodes += 1;
        Node {
            id: self.nodes,
            op,
            columns,
            tracks: Vec::new(),
            tables: inputs.iter().flat_map(|input| input.tables.clone()).collect(),
            is_row_wise: inputs.iter().all(|input| input.is_row_wise),
            doubt: inputs.iter().find_map(|input| input.doubt),
            is_pinned: inputs.iter().any(|input| input.is_pinned),
            inputs,
        }
    }

    /// It has the columns and tracks of its input.
    fn above(&mut self, op: Op, input: Node) -> Node {
        let (columns, tracks) = (input.columns.clone(), input.tracks.clone());
        Node { tracks, ..self.node(op, vec![input], columns) }
    }

    /// Ends a row-wise stretch. Its rows are known by all their values.
    pub fn with_tracks(&mut self, mut node: Node) -> Result<Node> {
        if !node.is_row_wise || node.tables.is_empty() {
            return Ok(node);
        } else if !node.columns.iter().any(Facts::can_be_key) {
            node = self.extend(node, vec![lit(true)])?.0;
        }
        let columns = (0..node.width()).filter(|&at| node.columns[at].can_be_key()).collect();
        let node = self.above(Op::Changes, node);
        let tracks = vec![Track { origin: node.id, columns, marker: None, is_of_rows: true }];
        Ok(Node { tracks, is_row_wise: false, ..node })
    }

    /// The values, and then those of the tracks' columns that are not among them.
    pub fn project(&mut self, input: Node, values: Vec<Expr>) -> Result<Node> {
        let mut values: Vec<_> = values.into_iter().map(|value| without_idle_cast(value, &input)).collect();
        let mut place = |at: usize| {
            values.iter().position(|value| *value == column(at)).unwrap_or_else(|| {
                values.push(column(at));
                values.len() - 1
            })
        };
        let tracks = input.tracks.iter().map(|track| track.moved(&mut place)).collect();
        values.extend(values.is_empty().then(|| lit(true)));
        if values.iter().cloned().eq((0..input.width()).map(column)) {
            return Ok(input);
        }
        let mut columns = computed(&values, &input.columns)?;
        let is_identity =
            |value: &Expr| matches!(value, Expr::ScalarFunction(call) if call.name() == "row_identity");
        if let Some(at) = values.iter().position(is_identity) {
            columns.iter_mut().for_each(|facts| facts.of_row = Some(self.nodes + 1));
            columns[at].is_identity = true;
        }
        Ok(Node { tracks, ..self.node(Op::Project(values), vec![input], columns) })
    }

    pub fn pick(&mut self, input: Node, positions: impl IntoIterator<Item = usize>) -> Result<Node> {
        self.project(input, positions.into_iter().map(column).collect())
    }

    /// Makes a column of each value that is none, and gives their positions.
    pub fn extend(&mut self, input: Node, values: Vec<Expr>) -> Result<(Node, Vec<usize>)> {
        let mut all: Vec<_> = (0..input.width()).map(column).collect();
        let place = |value: Expr| {
            all.iter().position(|it| *it == value).unwrap_or_else(|| {
                all.push(value);
                all.len() - 1
            })
        };
        let positions = values.into_iter().map(|value| without_idle_cast(value, &input)).map(place).collect();
        Ok((self.project(input, all)?, positions))
    }

    pub fn placed(&mut self, value: &Expr, input: &DFSchema) -> Result<Expr> {
        self.placed_by(value, |name| Ok(input.index_of_column(name)?))
    }

    pub fn all_placed<'e>(
        &mut self,
        values: impl IntoIterator<Item = &'e Expr>,
        input: &DFSchema,
    ) -> Result<Vec<Expr>> {
        values.into_iter().map(|value| self.placed(value, input)).collect()
    }

    /// The expression, with its columns named by their positions.
    pub fn placed_by(&mut self, value: &Expr, place: impl Fn(&PlanColumn) -> Result<usize>) -> Result<Expr> {
        self.note_subqueries(value)?;
        let placed = value.clone().transform_up(|part| {
            Ok(match part {
                Expr::Column(name) => Transformed::yes(column(place(&name)?)),
                Expr::Alias(alias) => Transformed::yes(*alias.expr),
                other => Transformed::no(other),
            })
        });
        Ok(placed.data()?)
    }

    /// A subquery that is left refers to no row, and so is a constant for as long as its tables stay.
    fn note_subqueries(&mut self, value: &Expr) -> Result<()> {
        value.apply(|part| {
            if let Expr::ScalarSubquery(scalar) = part {
                let mut inner = Builder::new(self.tables, false);
                let rows = inner.build(&scalar.subquery, false)?;
                Error::refuse(&[(
                    "surrogate_key_int64 within a scalar subquery of a materialized view",
                    !inner.key_maps.is_empty(),
                )])?;
                inner.refusal.into_iter().for_each(|reason| self.refuse(&reason));
                self.reach_all.extend(inner.reach_all);
                self.reaches_all(&rows, "a subquery whose value every row may use");
                if rows.columns[0].is_rounded {
                    self.refuse(ROUNDING);
                }
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(())
    }

    pub fn refuse(&mut self, reason: &str) {
        self.refusal.get_or_insert_with(|| reason.into());
    }

    /// For rows that are computed again in part, or once more to see what they were.
    pub fn needs_same_rows(&mut self, node: &Node) {
        node.doubt.into_iter().for_each(|doubt| self.refuse(doubt));
    }

    pub fn reaches_all(&mut self, node: &Node, through: &str) {
        self.needs_same_rows(node);
        for key in &node.tables {
            let reason = || format!("table {} passes through {through}", self.tables[key].name);
            self.reach_all.entry(key.clone()).or_insert_with(reason);
        }
    }
}

/// Only a plain column takes keys further down.
fn without_idle_cast(value: Expr, input: &Node) -> Expr {
    match (&value, cast_column(&value)) {
        (Expr::Cast(cast), Some(at)) if *cast.field.data_type() == input.columns[at].kind => column(at),
        _ => value,
    }
}

fn facts_of(plan: &LogicalPlan) -> Vec<Facts> {
    plan.schema().fields().iter().map(|field| Facts::new(field.data_type().clone())).collect()
}

pub(super) fn is_rounded(value: &Expr, input: &[Facts]) -> bool {
    value.column_refs().into_iter().filter_map(position_of).any(|at| input[at].is_rounded)
}

/// What is known of values that are computed from these columns.
pub(super) fn computed(values: &[Expr], input: &[Facts]) -> Result<Vec<Facts>> {
    let fields =
        input.iter().enumerate().map(|(at, facts)| Field::new(value_name(at), facts.kind.clone(), true));
    let schema = DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?;
    let facts = |value: &Expr| {
        if let Some(at) = value.try_as_col().and_then(position_of) {
            return Ok(input[at].clone());
        }
        let mut rows = value.column_refs().into_iter().filter_map(position_of).map(|at| input[at].of_row);
        let of_row = rows.next().flatten().filter(|&first| rows.all(|other| other == Some(first)));
        Ok(Facts { is_rounded: is_rounded(value, input), of_row, ..Facts::new(value.get_type(&schema)?) })
    };
    values.iter().map(facts).collect()
}
