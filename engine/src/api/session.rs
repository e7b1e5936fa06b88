//! The one place where a DataFusion session is built.

use std::sync::Arc;

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;

use crate::common::{Planning, Pool, Result, Tuning};
use crate::functions;
use crate::io::list_spills;
use crate::rules::{Operands, PhysicalRules, RecentPlans, analyzer_rules, first_rules, logical_rules};
use crate::syntax::RecentStatements;

pub(super) fn build_session(tuning: Tuning) -> Result<SessionState> {
    // With one partition DataFusion would plan no repartitioning, which even one thread needs to bound its memory.
    let mut config = SessionConfig::new()
        .with_target_partitions(tuning.threads.max(2))
        .with_extension(Arc::new(tuning))
        .with_extension(Arc::new(RecentStatements::default()))
        .with_extension(Arc::new(RecentPlans::default()))
        .with_batch_size(tuning.batch_rows());
    let options = config.options_mut();
    options.catalog.create_default_catalog_and_schema = false;
    options.sql_parser.parse_float_as_decimal = true;
    // `FurtherPasses` repeats them.
    options.optimizer.max_passes = 1;
    // Most joins then come as our own rule would have them, and need not be made anew.
    options.optimizer.repartition_joins = false;
    // No scan of ours takes this filter, and making it fails for lists of lists.
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    // It fails if a column is nullable only in the physical plan, which is harmless.
    options.execution.skip_physical_aggregate_schema_check = true;
    if tuning.planning == Planning::Stress {
        options.execution.skip_partial_aggregation_probe_rows_threshold = 2 * tuning.batch_rows();
    }
    let pool = Arc::new(Pool::new(tuning.memory_limit));
    let environment = RuntimeEnvBuilder::new().with_memory_pool(pool).build_arc()?;
    list_spills(&environment.disk_manager);
    let mut builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(environment)
        .with_default_features()
        .with_analyzer_rules(first_rules())
        .with_optimizer_rules(logical_rules(tuning))
        .with_physical_optimizer_rules(vec![Arc::new(PhysicalRules(tuning))]);
    builder.expr_planners().get_or_insert_default().push(Arc::new(Operands));
    builder = tpcdi_udfs::install(functions::install(builder));
    if tuning.planning != Planning::Plain {
        builder = functions::compute_once_per_value(builder);
    }
    Ok(analyzer_rules().into_iter().fold(builder, SessionStateBuilder::with_analyzer_rule).build())
}
