//! Keeps filters from being pushed to the wrong column.
//!
//! DataFusion's physical rule finds a filter's columns in an operator's input by name. After a join, two columns
//! can share a name, and it takes the first: `b.x IS NULL` becomes a test of `a.x`. So while it runs, each
//! operator with such columns is hidden behind one that lets no filter through.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::limit::LocalLimitExec;

use crate::scan::ROW_GROUP_ROWS;

/// No filter passes a limit, and no query has this one, which is beyond `BIGINT`.
const BARRIER: usize = usize::MAX;

#[derive(Debug)]
pub(super) struct UnambiguousPushdown(pub Arc<dyn PhysicalOptimizerRule + Send + Sync>);

impl PhysicalOptimizerRule for UnambiguousPushdown {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        // The logical rules have moved filters as far as they go, so the only gain is in skipping row groups.
        let has_row_groups = |node: &Arc<dyn ExecutionPlan>| {
            let Some(scan) = node.downcast_ref::<DataSourceExec>() else { return Ok(false) };
            let rows = scan.data_source().partition_statistics(None)?.num_rows;
            Ok(matches!(rows, Precision::Exact(rows) if rows > ROW_GROUP_ROWS))
        };
        if !plan.exists(has_row_groups)? {
            return Ok(plan);
        }
        let guarded = plan.transform_up(|node| {
            let (schema, mut names) = (node.schema(), HashSet::new());
            Ok(if schema.fields().iter().all(|field| names.insert(field.name())) {
                Transformed::no(node)
            } else {
                Transformed::yes(Arc::new(LocalLimitExec::new(node, BARRIER)) as _)
            })
        })?;
        self.0
            .optimize(guarded.data, config)?
            .transform_up(|node| {
                Ok(match node.downcast_ref::<LocalLimitExec>() {
                    Some(limit) if limit.fetch() == BARRIER => Transformed::yes(limit.input().clone()),
                    _ => Transformed::no(node),
                })
            })
            .data()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        true
    }
}
