//! The two comparisons of a range join, and their values as integers that compare alike.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Date32Type, Decimal128Type, Int64Type};
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::JoinSide;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, CastExpr, Column, IsNullExpr};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::joins::utils::JoinFilter;

use crate::operators::batches::is_integral;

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
    /// The side on which a NULL meets it, as in `valid_to IS NULL OR day < valid_to`.
    open: Option<JoinSide>,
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
                let open = |test, other| Self::or_null(test, other, filter);
                return open(binary.left(), binary.right()).or_else(|| open(binary.right(), binary.left()));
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
        Some(Self { held, streamed, data_type, held_is_less, is_strict, open: None })
    }

    fn or_null(test: &Expr, comparison: &Expr, filter: &JoinFilter) -> Option<Self> {
        let (side, tested) = of_one_side(test.downcast_ref::<IsNullExpr>()?.arg(), filter)?;
        let bound = Self::of(comparison, filter).filter(|bound| bound.open.is_none())?;
        let compared = if side == JoinSide::Left { &bound.held } else { &bound.streamed };
        let uncast = compared.downcast_ref::<CastExpr>().map(CastExpr::expr);
        (compared.eq(&tested) || uncast == Some(&tested)).then_some(Self { open: Some(side), ..bound })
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

    fn of_null(&self, side: JoinSide) -> i64 {
        self.extremes(side)[usize::from(self.open != Some(side))]
    }

    pub fn held_codes(&self, rows: &RecordBatch) -> Result<(Scale, Vec<i64>)> {
        let Ok(values) = self.held.evaluate(rows) else {
            return Ok((Scale::Unknown, vec![self.extremes(JoinSide::Left)[0]; rows.num_rows()]));
        };
        let values = values.into_array(rows.num_rows())?;
        let scale = if self.has_integers() { Scale::Integers } else { Scale::ranks(&values)? };
        let mut codes = scale.codes(&values)?;
        null_rows(&values).into_iter().for_each(|row| codes[row] = self.of_null(JoinSide::Left));
        Ok((scale, codes))
    }

    /// They include the value itself. The flag says that they let through no pair which the comparison would not.
    pub fn streamed_codes(&self, scale: &Scale, rows: &RecordBatch) -> Result<(Vec<i64>, bool)> {
        let (Ok(values), false) = (self.streamed.evaluate(rows), matches!(scale, Scale::Unknown)) else {
            return Ok((vec![self.extremes(JoinSide::Right)[0]; rows.num_rows()], false));
        };
        let values = values.into_array(rows.num_rows())?;
        let mut codes = scale.codes(&values)?;
        let step = i64::from(self.is_strict) * if self.held_is_less { -1 } else { 1 };
        let mut is_exact = true;
        for code in &mut codes {
            *code = code.saturating_add(step);
            is_exact &= *code != i64::MIN && *code != i64::MAX;
        }
        let nulls = null_rows(&values);
        nulls.iter().for_each(|&row| codes[row] = self.of_null(JoinSide::Right));
        Ok((codes, is_exact && (nulls.is_empty() || self.open == Some(JoinSide::Right))))
    }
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
