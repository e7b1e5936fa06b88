//! The two comparisons of a range join, and their values as integers that compare alike.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Date32Type, Decimal128Type, Int64Type};
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::JoinSide;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::joins::utils::JoinFilter;
use multiversion::multiversion;

use crate::common::is_integral;

type Expr = Arc<dyn PhysicalExpr>;

#[derive(Debug)]
pub(super) struct Bounds {
    /// A held row's start is at most a streamed row's limit.
    pub start: Bound,
    /// A held row's end is at least a streamed row's floor.
    pub end: Bound,
    pub are_whole_condition: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Bound {
    pub held: Expr,
    pub streamed: Expr,
    data_type: DataType,
    held_is_less: bool,
    is_strict: bool,
    /// A condition on one side that meets it too, as in `valid_to IS NULL OR day < valid_to`.
    exemption: Option<(JoinSide, Expr)>,
}

/// Turns values into integers.
pub(super) enum Scale {
    Integers,
    /// By their place among the held values.
    Ranks {
        converter: RowConverter,
        held: Rows,
        order: Vec<u32>,
    },
    /// The held values cannot all be computed, so the bound rules out nothing. The condition fails if it meets one.
    Unknown,
}

impl Bounds {
    pub fn of(filter: &JoinFilter) -> Option<Self> {
        let parts = split_conjunction(filter.expression());
        let (starts, ends): (Vec<_>, Vec<_>) =
            parts.iter().filter_map(|part| Bound::of(part, filter)).partition(|bound| bound.held_is_less);
        let pairs = || starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end)));
        // Two bounds on one value are likely to be the narrow ones.
        let share_a_value =
            |(start, end): &(&Bound, &Bound)| start.held.eq(&end.held) || start.streamed.eq(&end.streamed);
        let (start, end) = pairs().find(share_a_value).or_else(|| pairs().next())?;
        Some(Self { start: start.clone(), end: end.clone(), are_whole_condition: parts.len() == 2 })
    }
}

impl Bound {
    fn of(condition: &Expr, filter: &JoinFilter) -> Option<Self> {
        let binary = condition.downcast_ref::<BinaryExpr>()?;
        let (is_less, is_strict) = match binary.op() {
            Operator::Lt => (true, true),
            Operator::LtEq => (true, false),
            Operator::Gt => (false, true),
            Operator::GtEq => (false, false),
            Operator::Or => {
                let with = |exemption, comparison| {
                    let bound = Self::of(comparison, filter).filter(|bound| bound.exemption.is_none())?;
                    Some(Self { exemption: Some(of_one_side(exemption, filter)?), ..bound })
                };
                return with(binary.left(), binary.right()).or_else(|| with(binary.right(), binary.left()));
            }
            _ => return None,
        };
        let [data_type, other] = [binary.left(), binary.right()].map(|it| it.data_type(filter.schema()).ok());
        let data_type =
            data_type.filter(|it| Some(it) == other.as_ref() && !it.is_nested() && !it.is_null())?;
        let (held, streamed, held_is_less) =
            match (of_one_side(binary.left(), filter)?, of_one_side(binary.right(), filter)?) {
                ((JoinSide::Left, held), (JoinSide::Right, streamed)) => (held, streamed, is_less),
                ((JoinSide::Right, streamed), (JoinSide::Left, held)) => (held, streamed, !is_less),
                _ => return None,
            };
        Some(Self { held, streamed, data_type, held_is_less, is_strict, exemption: None })
    }

    pub fn has_integers(&self) -> bool {
        is_integral(&self.data_type) || matches!(self.data_type, DataType::Decimal128(..=18, _))
    }

    /// The code on a side that meets every other, and the one that meets almost none.
    fn extremes(&self, side: JoinSide) -> [i64; 2] {
        if self.held_is_less == (side == JoinSide::Left) {
            [i64::MIN, i64::MAX]
        } else {
            [i64::MAX, i64::MIN]
        }
    }

    /// A side's values, and the rows that are exempt.
    fn evaluate(&self, side: JoinSide, rows: &RecordBatch) -> Result<(ArrayRef, Vec<usize>)> {
        let values = |expr: &Expr| expr.evaluate(rows)?.into_array(rows.num_rows());
        let mut exempt = Vec::new();
        if let Some((_, condition)) = self.exemption.as_ref().filter(|(own, _)| *own == side) {
            let verdicts = values(condition)?;
            exempt.extend(
                as_boolean_array(&verdicts)?.values().set_indices().filter(|&row| verdicts.is_valid(row)),
            );
        }
        Ok((values(if side == JoinSide::Left { &self.held } else { &self.streamed })?, exempt))
    }

    pub fn held_codes(&self, rows: &RecordBatch) -> Result<(Scale, Vec<i64>)> {
        let [best, worst] = self.extremes(JoinSide::Left);
        let Ok((values, exempt)) = self.evaluate(JoinSide::Left, rows) else {
            return Ok((Scale::Unknown, vec![best; rows.num_rows()]));
        };
        let scale = if self.has_integers() { Scale::Integers } else { Scale::ranks(&values)? };
        let mut codes = scale.codes(&values)?;
        null_rows(&values).into_iter().for_each(|row| codes[row] = worst);
        exempt.into_iter().for_each(|row| codes[row] = best);
        Ok((scale, codes))
    }

    /// They include the value itself. The flag says that they let through no pair which the comparison would not.
    pub fn streamed_codes(&self, scale: &Scale, rows: &RecordBatch) -> Result<(Vec<i64>, bool)> {
        let [best, worst] = self.extremes(JoinSide::Right);
        let (Ok((values, exempt)), false) =
            (self.evaluate(JoinSide::Right, rows), matches!(scale, Scale::Unknown))
        else {
            return Ok((vec![best; rows.num_rows()], false));
        };
        let mut codes = scale.codes(&values)?;
        let step = i64::from(self.is_strict) * if self.held_is_less { -1 } else { 1 };
        move_by(&mut codes, step);
        null_rows(&values).into_iter().for_each(|row| codes[row] = worst);
        exempt.iter().for_each(|&row| codes[row] = best);
        // Only an extreme code may stand for more than its value.
        let is_exact = count_extremes(&codes) == exempt.len();
        Ok((codes, is_exact))
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn move_by(codes: &mut [i64], step: i64) {
    for code in codes {
        *code = code.saturating_add(step);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn count_extremes(codes: &[i64]) -> usize {
    let mut count = 0;
    for &code in codes {
        count += usize::from((code == i64::MIN) | (code == i64::MAX));
    }
    count
}

fn null_rows(values: &ArrayRef) -> Vec<usize> {
    values.logical_nulls().map_or(Vec::new(), |nulls| (!nulls.inner()).set_indices().collect())
}

/// The value in terms of the only side whose columns it uses.
fn of_one_side(value: &Expr, filter: &JoinFilter) -> Option<(JoinSide, Expr)> {
    let source = |column: &Column| &filter.column_indices()[column.index()];
    let sides: Vec<_> = collect_columns(value).iter().map(|column| source(column).side).collect();
    let side =
        *sides.first().filter(|first| sides.iter().all(|side| side == *first) && !is_volatile(value))?;
    let moved = value.clone().transform_up(|part| {
        Ok(match part.downcast_ref::<Column>() {
            Some(column) => {
                Transformed::yes(Arc::new(Column::new(column.name(), source(column).index)) as Expr)
            }
            None => Transformed::no(part),
        })
    });
    Some((side, moved.ok()?.data))
}

impl Scale {
    fn ranks(values: &ArrayRef) -> Result<Self> {
        let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
        let held = converter.convert_columns(std::slice::from_ref(values))?;
        let mut order: Vec<_> = (0..values.len() as u32).collect();
        order.sort_unstable_by_key(|&row| held.row(row as usize));
        Ok(Self::Ranks { converter, held, order })
    }

    fn codes(&self, values: &ArrayRef) -> Result<Vec<i64>> {
        if let Self::Ranks { converter, held, order } = self {
            let code = |value| {
                let rank = order.partition_point(|&row| held.row(row as usize) < value);
                let is_held = order.get(rank).is_some_and(|&row| held.row(row as usize) == value);
                2 * rank as i64 + i64::from(is_held)
            };
            return Ok(converter.convert_columns(std::slice::from_ref(values))?.iter().map(code).collect());
        }
        Ok(match values.data_type() {
            DataType::Date32 => {
                values.as_primitive::<Date32Type>().values().iter().map(|&day| day.into()).collect()
            }
            DataType::Decimal128(..) => {
                values.as_primitive::<Decimal128Type>().values().iter().map(|&it| it as i64).collect()
            }
            _ => cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().values().to_vec(),
        })
    }
}
