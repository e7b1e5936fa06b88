//! Skipping the row groups whose bounds show that a filter accepts none of their rows.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, UInt64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column as PlanColumn, ScalarValue};
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::ArrowReaderMetadata;
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::basic::Type as PhysicalType;
use datafusion::parquet::file::metadata::RowGroupMetaData;
use datafusion::physical_expr::conjunction_opt;
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;

use crate::common::Request;

/// Fewer rows are read sooner than a filter is tried on their statistics.
const WORTH_SKIPPING_ROWS: u64 = 4096;

/// Consecutive rows of one row group.
pub(crate) struct GroupSlice {
    pub group: usize,
    /// The group's rows before these.
    pub skipped: u64,
    /// Positions in the file.
    pub rows: Range<u64>,
}

/// The slices of `rows` that may hold a row that the request's filters accept. `positions` says where the file has each
/// of the source's columns.
pub(crate) fn group_slices(
    footer: &ArrowReaderMetadata,
    positions: &[Option<usize>],
    rows: Range<u64>,
    request: &Request,
) -> Vec<GroupSlice> {
    // Skipping is only a shortcut, so filters that cannot be used for it are no error.
    let wanted = conjunction_opt(request.filters.iter().cloned())
        .filter(|_| rows.end - rows.start >= WORTH_SKIPPING_ROWS || footer.metadata().num_row_groups() > 1)
        .and_then(|filter| {
            PruningPredicateBuilder::new().with_file_schema(request.schema.clone()).build(filter)
        })
        .and_then(|predicate| predicate.prune(&GroupStatistics { footer, positions, request }).ok());
    let mut slices = Vec::new();
    let mut first = 0;
    for (group, metadata) in footer.metadata().row_groups().iter().enumerate() {
        let end = first + metadata.num_rows() as u64;
        let overlap = rows.start.max(first)..rows.end.min(end);
        if !overlap.is_empty() && wanted.as_ref().is_none_or(|wanted| wanted[group]) {
            slices.push(GroupSlice { group, skipped: overlap.start - first, rows: overlap });
        }
        first = end;
    }
    slices
}

struct GroupStatistics<'a> {
    footer: &'a ArrowReaderMetadata,
    positions: &'a [Option<usize>],
    request: &'a Request,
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
        let is_text = field.data_type() == &DataType::Utf8 && wanted == &DataType::Utf8View;
        if wanted.is_floating() || wanted.is_nested() || field.data_type() != wanted && !is_text {
            return None;
        }
        let converter =
            StatisticsConverter::try_new(field.name(), self.footer.schema(), self.footer.parquet_schema())
                .ok()?;
        let leaf = converter.parquet_column_index()?;
        // Old writers ordered all values as signed, and no order is defined for an INT96.
        let is_sound = |group: &RowGroupMetaData| {
            let chunk = group.column(leaf);
            chunk.column_type() != PhysicalType::INT96
                && chunk.statistics().is_none_or(|it| !it.is_min_max_deprecated())
        };
        self.groups().iter().all(is_sound).then(|| converter.with_missing_null_counts_as_zero(false))
    }

    fn as_wanted(&self, bounds: &ArrayRef, column: &PlanColumn) -> Option<ArrayRef> {
        cast(bounds, self.request.schema.field_with_name(&column.name).ok()?.data_type()).ok()
    }
}

impl PruningStatistics for GroupStatistics<'_> {
    fn min_values(&self, column: &PlanColumn) -> Option<ArrayRef> {
        self.as_wanted(&self.converter(column)?.row_group_mins(self.groups()).ok()?, column)
    }

    fn max_values(&self, column: &PlanColumn) -> Option<ArrayRef> {
        self.as_wanted(&self.converter(column)?.row_group_maxes(self.groups()).ok()?, column)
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

/// What some of the file's columns take in an average row of these groups.
pub(crate) fn row_bytes(
    footer: &ArrowReaderMetadata,
    groups: Range<usize>,
    columns: impl Iterator<Item = usize>,
) -> usize {
    let leaves = ProjectionMask::roots(footer.parquet_schema(), columns);
    let groups = &footer.metadata().row_groups()[groups];
    let chunks = groups.iter().flat_map(|group| group.columns().iter().enumerate());
    let sizes = chunks.filter(|(leaf, _)| leaves.leaf_included(*leaf)).map(|(_, chunk)| {
        i128::from(chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size()))
    });
    let rows: i128 = groups.iter().map(|group| i128::from(group.num_rows())).sum();
    (sizes.sum::<i128>() / rows.max(1)).clamp(0, i32::MAX.into()) as usize
}
