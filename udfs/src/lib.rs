//! History functions for Apache DataFusion: what it takes to write slowly changing dimensions in SQL.
//!
//! | Function | Purpose |
//! |---|---|
//! | `surrogate_key_int64` | One key per partition or group, from 0, in key order |
//! | `max_by`, `min_by` | The value at an extreme, as an aggregate or over a window frame |
//! | `list`, `list_first_difference`, `list_sort_asc_null_last` | Lists that never change a value's kind |
//! | `coalesce`, `nvl`, `ifnull` | As DataFusion's, but text beside a date is read as a date |
//! | `year`, `quarter`, `month`, `day` | Parts of a date or timestamp |
//! | `round_div` | Exact decimal division, rounded once |
//! | `dv_hashkey`, `dv_hashdiff` | Data Vault hashes. With `_text` after the name, the text that is hashed |
//! | `fingerprint` | A fast 64-bit hash of any number of values |
//! | `to_geography` | WKT or WKB as canonical WKT |
//! | `error` | Fails the statement with a message |
//!
//! Each function carries its manual as DataFusion `Documentation`. Window functions also become legal in
//! `WHERE`, where they see every row of `FROM`; those of the select list see only the rows that survive.
//!
//! ```
//! use datafusion::assert_batches_eq;
//! use datafusion::prelude::SessionContext;
//!
//! # #[tokio::main]
//! # async fn main() -> datafusion::error::Result<()> {
//! let ctx = SessionContext::new();
//! tpcdi_udfs::register_all(&ctx)?;
//!
//! // The last price of each day becomes a version, which lasts until the next one starts.
//! let sql = "
//!     SELECT surrogate_key_int64() OVER (PARTITION BY since) AS version, price, since,
//!            coalesce(lead(since) OVER (ORDER BY since), '9999-12-31') AS until
//!     FROM (VALUES (DATE '2024-05-01', 9, 30), (DATE '2024-05-01', 17, 32), (DATE '2024-05-06', 9, 35))
//!          AS quote (since, hour, price)
//!     WHERE row_number() OVER (PARTITION BY since ORDER BY hour DESC) = 1
//!     ORDER BY version";
//! assert_batches_eq!(
//!     [
//!         "+---------+-------+------------+------------+",
//!         "| version | price | since      | until      |",
//!         "+---------+-------+------------+------------+",
//!         "| 0       | 32    | 2024-05-01 | 2024-05-06 |",
//!         "| 1       | 35    | 2024-05-06 | 9999-12-31 |",
//!         "+---------+-------+------------+------------+",
//!     ],
//!     &ctx.sql(sql).await?.collect().await?
//! );
//! # Ok(())
//! # }
//! ```

mod calendar;
mod coalesce;
mod date_part;
mod error;
mod extreme_by;
mod fingerprint;
mod geography;
mod list;
mod manual;
mod rewrite;
mod round_div;
mod surrogate_key;
mod types;
mod vault;
mod window_in_where;

use std::sync::{Arc, LazyLock};

use datafusion::error::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::planner::ExprPlanner;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::optimizer::AnalyzerRule;
use datafusion::prelude::SessionContext;

use crate::coalesce::Coalesce;
use crate::date_part::{Part, PartOfDate};
use crate::extreme_by::{Extreme, ExtremeBy};
use crate::vault::{Kind, VaultHash};

/// The window functions that the rules put into plans. No session knows their names, so a plan's codec needs them from here.
pub mod planned {
    pub use crate::extreme_by::{Sliding, window_frames};
    pub use crate::surrogate_key::key_rank;
}

/// Adds this crate's functions, planner and analyzer rules to a context. A second call changes nothing.
///
/// DataFusion can put a planner ahead of its own only by rebuilding the context's state. Tables, functions
/// and settings survive that; prepared statements do not, so call this before any `PREPARE`.
pub fn register_all(ctx: &SessionContext) -> Result<()> {
    let state = ctx.state_ref();
    let mut state = state.write();
    if !has_subscript_planner(state.expr_planners()) {
        let builder = SessionStateBuilder::new_from_existing(state.clone());
        *state = install(builder.with_session_id(state.session_id().to_owned())).build();
    }
    Ok(())
}

/// Does what [`register_all`] does, on a builder that already has its default features.
///
/// The analyzer rules expect coerced types. Like any rule given to `with_analyzer_rule`, they run after the
/// analyzer's own list, however that is set.
pub fn install(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let planners = builder.expr_planners().get_or_insert_default();
    if has_subscript_planner(planners) {
        return builder;
    }
    // The stock planner claims every subscript, so ours must be asked first.
    planners.insert(0, Arc::clone(&SUBSCRIPT_PLANNER));
    // Of two functions with one name the later wins, which replaces the stock `coalesce` and `nvl`.
    builder.scalar_functions().get_or_insert_default().extend(scalar_functions().map(Arc::new));
    builder.aggregate_functions().get_or_insert_default().extend(aggregate_functions().map(Arc::new));
    builder.analyzer_rules().get_or_insert_default().extend(analyzer_rules());
    builder
}

/// One instance for the whole process, so that its address tells whether the crate is installed.
static SUBSCRIPT_PLANNER: LazyLock<Arc<dyn ExprPlanner>> = LazyLock::new(|| Arc::new(list::StructSubscript));

fn has_subscript_planner(planners: &[Arc<dyn ExprPlanner>]) -> bool {
    planners.iter().any(|planner| Arc::ptr_eq(planner, &SUBSCRIPT_PLANNER))
}

fn scalar_functions() -> [ScalarUDF; 17] {
    [
        Coalesce::variadic().into(),
        Coalesce::nvl().into(),
        error::Error::new().into(),
        fingerprint::Fingerprint::new().into(),
        list::List::new().into(),
        list::ListFirstDifference::new().into(),
        list::ListSortAscNullLast::new().into(),
        PartOfDate::new(Part::Year).into(),
        PartOfDate::new(Part::Quarter).into(),
        PartOfDate::new(Part::Month).into(),
        PartOfDate::new(Part::Day).into(),
        round_div::RoundDiv::new().into(),
        geography::ToGeography::new().into(),
        VaultHash::new(Kind::Key).into(),
        VaultHash::new(Kind::KeyText).into(),
        VaultHash::new(Kind::Diff).into(),
        VaultHash::new(Kind::DiffText).into(),
    ]
}

/// DataFusion resolves `f() OVER (…)` to the aggregate `f`, so these stand for their window forms too.
fn aggregate_functions() -> [AggregateUDF; 3] {
    [
        ExtremeBy::new(Extreme::Max).into(),
        ExtremeBy::new(Extreme::Min).into(),
        surrogate_key::SurrogateKey::new().into(),
    ]
}

/// The first rule makes `Window` nodes that the others must see.
fn analyzer_rules() -> [Arc<dyn AnalyzerRule + Send + Sync>; 4] {
    [
        Arc::new(window_in_where::WindowInWhere),
        Arc::new(surrogate_key::RankSurrogateKeys),
        Arc::new(extreme_by::PlanExtremes),
        Arc::new(error::GuardErrors),
    ]
}
