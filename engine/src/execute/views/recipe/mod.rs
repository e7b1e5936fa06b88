//! A view's query as a tree of [`Node`]s, which is all that a refresh needs to know of it.
//!
//! `build` makes the tree from a plan. `keyed` and `joins` work out the tracks of the operators that bring rows together, and
//! `ties` makes them give the same rows each time.

mod build;
mod joins;
mod keyed;
mod node;
mod origins;
mod ties;

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use twox_hash::XxHash3_64;

pub(super) use node::{Join, Node, Op, cast_column};

use crate::bind::Binder;
use crate::catalog::{Column, KeyMap, Snapshot, Table};
use crate::common::{ColumnType, Error, Params, Result};
use crate::execute::context::Context;
use crate::formats::{Findings, Purpose};
use crate::resolve::{Definition, define};
use crate::rules::{unshared, with_keys_and_needed_columns};
use crate::syntax::Spellings;
use build::Builder;

/// They are volatile only so that the optimiser leaves them where they are.
const REPEATABLE: [&str; 3] = ["error", "single_row", "row_identity"];

pub(super) struct Recipe {
    /// Gives the view's columns, and then the hidden ones.
    pub root: Node,
    pub columns: Vec<Column>,
    pub hidden: Vec<ColumnType>,
    /// An empty one for each call of `surrogate_key_int64`.
    pub key_maps: Vec<KeyMap>,
    pub tables: BTreeMap<String, Arc<Table>>,
    /// The tables whose every change may reach every row, and why.
    pub reach_all: BTreeMap<String, String>,
    /// Why no refresh can be incremental.
    pub refusal: Option<String>,
    /// Why the result may change though no table does.
    pub never_fresh: Option<String>,
    pub reads_past: bool,
    pub fingerprint: u64,
    findings: Findings,
}

impl Recipe {
    pub fn of(context: &Context, snapshot: &Snapshot, name: &str, sql: &str) -> Result<Self> {
        let (session, findings) = (&context.session, Findings::new(false, Purpose::Query));
        let (spellings, params) = (Spellings::default(), Params::new());
        let binder =
            Binder::new(session, context.transaction.store(), snapshot, &findings, &spellings, &params);
        let Definition { plan, columns, tables, text, other_input, reads_past } = define(name, sql, &binder)?;
        let analyzed = |plan| session.analyzer().execute_and_check(plan, session.config_options(), |_, _| {});
        let tidy = |plan| with_keys_and_needed_columns(plan, &**session);

        let copied = unshared(plan.clone())?;
        let changing = changing_function(&copied)?.map(|name| format!("it calls {name}()"));
        let never_fresh = other_input.map(String::from).or(changing);
        let copied = tidy(unshared(analyzed(copied)?)?)?;
        let (mut root, mut built) = Builder::new(&tables, false).tree(&copied, columns.len())?;
        if built.refusal.is_some() {
            (root, built) = Builder::new(&tables, true).tree(&copied, columns.len())?;
        }
        let refusal = never_fresh.clone().or(built.refusal.take());
        if refusal.is_some() {
            // Copies of a subquery might disagree.
            let calls = built.key_maps.len();
            (root, built) = Builder::new(&tables, false).tree(&tidy(analyzed(plan)?)?, columns.len())?;
            Error::refuse(&[(
                "surrogate_key_int64 in a query that is computed once and read twice, in a view that is never refreshed incrementally,",
                built.key_maps.len() != calls,
            )])?;
            root = built.without_tracks(root, columns.len())?;
        }
        let hidden = root.columns[columns.len()..].iter().map(|it| ColumnType::from_arrow(&it.kind));
        Ok(Self {
            hidden: hidden.collect::<Result<_>>()?,
            fingerprint: XxHash3_64::oneshot((text + &root.outline()).as_bytes()),
            key_maps: built.key_maps,
            reach_all: built.reach_all,
            root,
            columns,
            tables,
            refusal,
            never_fresh,
            reads_past,
            findings,
        })
    }

    /// What the readers of its files have had to say.
    pub fn pass_on_notices(&self, context: &Context) {
        self.findings.take_notices().into_iter().for_each(|notice| context.notice(notice));
    }
}

/// One such as `now` or `random`.
fn changing_function(plan: &LogicalPlan) -> Result<Option<String>> {
    let mut found = None;
    let mut look = |part: &Expr| {
        if let Expr::ScalarFunction(call) = part
            && call.func.signature().volatility != Volatility::Immutable
            && !REPEATABLE.contains(&call.name())
        {
            found = Some(call.name().to_owned());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(|node| node.apply_expressions(|expr| expr.apply(&mut look)))?;
    Ok(found)
}
