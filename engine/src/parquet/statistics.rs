//! The bounds of each row group's columns, in the form that DataFusion tests filters against.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, UInt64Array};
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column as PlanColumn, ScalarValue};
use datafusion::parquet::arrow::arrow_reader::ArrowReaderMetadata;
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::file::metadata::RowGroupMetaData;

use crate::common::Request;

pub(super) struct GroupStatistics<'a> {
    pub footer: &'a ArrowReaderMetadata,
    pub positions: &'a [Option<usize>],
    pub request: &'a Request,
}

impl GroupStatistics<'_> {
    fn groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    fn converter(&self, column: &PlanColumn) -> Option<StatisticsConverter<'_>> {
        let position = self.request.columns[self.request.schema.index_of(&column.name).ok()?];
        let field = self.footer.schema().fields().get((*self.positions.get(position)?)?)?;
        // Parquet's bounds leave out NaN, which SQL sorts above every number, and are of the type before any widening.
        let wanted = self.request.schema.field_with_name(&column.name).ok()?.data_type();
        if field.data_type().is_floating() || field.data_type() != wanted {
            return None;
        }
        StatisticsConverter::try_new(field.name(), self.footer.schema(), self.footer.parquet_schema()).ok()
    }
}

impl PruningStatistics for GroupStatistics<'_> {
    fn min_values(&self, column: &PlanColumn) -> Option<ArrayRef> {
        self.converter(column)?.row_group_mins(self.groups()).ok()
    }

    fn max_values(&self, column: &PlanColumn) -> Option<ArrayRef> {
        self.converter(column)?.row_group_maxes(self.groups()).ok()
    }

    fn num_containers(&self) -> usize {
        self.groups().len()
    }

    fn null_counts(&self, column: &PlanColumn) -> Option<ArrayRef> {
        Some(Arc::new(self.converter(column)?.row_group_null_counts(self.groups()).ok()?))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(UInt64Array::from_iter_values(
            self.groups().iter().map(|group| group.num_rows() as u64),
        )))
    }

    fn contained(&self, _column: &PlanColumn, _values: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
