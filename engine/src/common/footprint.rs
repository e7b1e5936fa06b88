//! How much memory rows take up. A few rows' text may lie in buffers that many share, also within a list or a struct.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ListArray, StringViewArray, StructArray};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::DataType;

use super::repeats::{Repeats, Sameness};

/// Arrow's own figure counts a shared buffer whole, however little of it a slice uses.
pub(crate) fn bytes_of(columns: &[ArrayRef]) -> usize {
    let bytes = |column: &ArrayRef| {
        let nulls = column.nulls().map_or(0, |_| column.len().div_ceil(8));
        match (column.data_type(), column.data_type().primitive_width()) {
            (_, Some(width)) => nulls + width * column.len(),
            (DataType::Utf8View, _) => {
                let texts = column.as_string_view();
                16 * texts.len() + buffer_bytes(texts).min(texts.total_buffer_bytes_used())
            }
            (DataType::List(_), _) => nulls + 4 * column.len() + bytes_of(&[items_of(column.as_list())]),
            (DataType::Struct(_), _) => nulls + bytes_of(column.as_struct().columns()),
            _ => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
        }
    };
    columns.iter().map(bytes).sum()
}

pub(crate) fn without_unused_text(column: &ArrayRef) -> ArrayRef {
    with_text_copied_if(column, &|texts| texts.total_buffer_bytes_used() < buffer_bytes(texts))
}

/// Gives such text, at any depth, a buffer of its own.
pub(crate) fn with_text_copied_if(
    column: &ArrayRef,
    is_wasteful: &dyn Fn(&StringViewArray) -> bool,
) -> ArrayRef {
    let copied = match column.data_type() {
        DataType::Utf8View if is_wasteful(column.as_string_view()) => {
            return shared_copy(column).unwrap_or_else(|| Arc::new(column.as_string_view().gc()));
        }
        DataType::List(field) => {
            let lists = column.as_list::<i32>();
            let items = with_text_copied_if(&items_of(lists), is_wasteful);
            let offsets = OffsetBuffer::from_lengths(lists.offsets().lengths());
            ListArray::try_new(field.clone(), offsets, items, lists.nulls().cloned())
                .map(|it| Arc::new(it) as _)
        }
        DataType::Struct(fields) => {
            let members = column.as_struct().columns().iter().map(|it| with_text_copied_if(it, is_wasteful));
            let nulls = column.nulls().cloned();
            StructArray::try_new_with_length(fields.clone(), members.collect(), nulls, column.len())
                .map(|it| Arc::new(it) as _)
        }
        _ => return column.clone(),
    };
    // Some of DataFusion's functions leave a NULL in a field that claims to have none.
    copied.unwrap_or_else(|_| column.clone())
}

/// Copies each text once, if they repeat, so that later operators can tell so by the views.
fn shared_copy(texts: &ArrayRef) -> Option<ArrayRef> {
    let texts = std::slice::from_ref(texts);
    let repeats = Repeats::of_long_text(texts, Sameness::Text)?;
    repeats.spread(&repeats.distinct(texts).ok()?[0].as_string_view().gc()).ok()
}

/// A slice of lists keeps the items of all others.
fn items_of(lists: &ListArray) -> ArrayRef {
    let [first, end] = [0, lists.len()].map(|row| lists.offsets()[row] as usize);
    lists.values().slice(first, end - first)
}

fn buffer_bytes(texts: &StringViewArray) -> usize {
    texts.data_buffers().iter().map(|buffer| buffer.len()).sum()
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{ListBuilder, StringViewBuilder};

    use super::*;

    #[test]
    fn a_few_rows_take_and_keep_only_their_own_text_at_any_depth() {
        let mut lists = ListBuilder::new(StringViewBuilder::new());
        for row in 0..10_000 {
            lists.append_option((row % 3 > 0).then(|| [Some(format!("too long for a view: {row}")), None]));
        }
        let lists: ArrayRef = Arc::new(lists.finish());
        let structs: ArrayRef = Arc::new(StructArray::try_from(vec![("l", lists.clone())]).unwrap());
        for few in [lists, structs].map(|all| all.slice(5000, 5)) {
            let own = without_unused_text(&few);
            assert_eq!(&own, &few);
            assert!(20 * own.get_array_memory_size() < few.get_array_memory_size());
            assert!((100..400).contains(&bytes_of(&[few])));
        }
    }
}
