//! The one place where a DataFusion session is built.

use std::sync::Arc;

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::optimizer::Optimizer;
use datafusion::prelude::SessionConfig;

use crate::dialect::{Decorrelate, NameConvertedKeys, Shielded, install_semantics};
use crate::error::Result;
use crate::memory::Pool;
use crate::operators;
use crate::scan::{BATCH_ROWS, Threads};

pub(super) fn build_session(threads: usize, memory_limit: usize) -> Result<SessionState> {
    // With one partition DataFusion would plan no repartitioning, which even one thread needs to bound its memory.
    let mut config = SessionConfig::new()
        .with_target_partitions(threads.max(2))
        .with_extension(Arc::new(Threads(threads)))
        .with_batch_size(BATCH_ROWS);
    let options = config.options_mut();
    options.catalog.create_default_catalog_and_schema = false;
    options.sql_parser.parse_float_as_decimal = true;
    options.sql_parser.collect_spans = true;
    // Our parser has folded the case of every name.
    options.sql_parser.enable_ident_normalization = false;
    // Scans share out their own work, and dealing batches in turn would lose the rows' order.
    options.optimizer.enable_round_robin_repartition = false;
    // These move the reading of struct fields into a scan, which ours cannot do, and take time to plan.
    options.optimizer.enable_leaf_expression_pushdown = false;
    // `PassesAsNeeded` repeats them.
    options.optimizer.max_passes = 1;
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(Pool::new(memory_limit))).build_arc()?;
    let builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        .with_default_features()
        .with_optimizer_rules(vec![
            Arc::new(operators::PassesAsNeeded(logical_rules())),
            Arc::new(NameConvertedKeys),
        ])
        .with_physical_optimizer_rules(operators::physical_rules(threads, memory_limit));
    Ok(tpcdi_udfs::install(install_semantics(builder)).with_analyzer_rule(Arc::new(Decorrelate)).build())
}

fn logical_rules() -> Optimizer {
    let mut optimizer = Optimizer::new();
    for rule in optimizer.rules.iter_mut().filter(|rule| rule.name() == "simplify_expressions") {
        *rule = Arc::new(Shielded(rule.clone()));
    }
    optimizer
}
