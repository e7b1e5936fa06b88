//! The one place where a DataFusion session is built.

use std::sync::Arc;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;

use crate::dialect::{Decorrelate, install_semantics};
use crate::operators;
use crate::scan::BATCH_ROWS;

pub(super) fn build_session(threads: usize) -> SessionState {
    let mut config = SessionConfig::new().with_target_partitions(threads).with_batch_size(BATCH_ROWS);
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
    let builder = SessionStateBuilder::new()
        .with_config(config)
        .with_default_features()
        .with_physical_optimizer_rules(operators::physical_rules());
    tpcdi_udfs::install(install_semantics(builder))
        .with_analyzer_rule(Arc::new(Decorrelate))
        .with_physical_optimizer_rule(operators::final_rule())
        .build()
}
