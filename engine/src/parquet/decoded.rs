//! One column of one row group, in a form that is small in memory and gives any of its rows at once.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, NullBufferBuilder, StringViewArray, UInt32Array, make_array,
};
use datafusion::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use datafusion::arrow::compute::{concat, take};
use datafusion::arrow::datatypes::{ArrowNativeType, DataType};
use datafusion::arrow::error::ArrowError;
use datafusion::common::HashMap;

use super::wanted::Rows;

type Result<T> = std::result::Result<T, ArrowError>;

/// A list of values pays if each stands for so many rows.
const ROWS_PER_VALUE: usize = 4;

/// To see that none of so many rows passes is quicker than to list those that do.
const STRETCH: usize = 64;

pub(crate) enum Decoded {
    Plain(ArrayRef),
    Coded(Coded),
}

/// Each row is a number that stands for its value.
pub(crate) struct Coded {
    values: Values,
    codes: Codes,
    /// The highest code, which stands for NULL.
    null: u32,
    nulls: Option<NullBuffer>,
    /// Which codes some row has.
    present: OnceLock<BooleanBuffer>,
}

enum Values {
    /// A code is the distance from this value.
    From(i64, DataType),
    /// With a filler in the place of NULL.
    Listed(ArrayRef),
}

enum Codes {
    One(Vec<u8>),
    Two(Vec<u16>),
    Four(Vec<u32>),
}

macro_rules! with_codes {
    ($codes:expr, $name:ident => $body:expr) => {
        match $codes {
            Codes::One($name) => $body,
            Codes::Two($name) => $body,
            Codes::Four($name) => $body,
        }
    };
}

/// Runs the body with `T` as the integer type that is as wide as the values.
macro_rules! with_width {
    ($kind:expr, $body:expr) => {
        with_width!($kind, $body, 1 i8, 2 i16, 4 i32, 8 i64)
    };
    ($kind:expr, $body:expr, $($bytes:literal $integer:ty),*) => {
        match $kind.primitive_width() {
            $(Some($bytes) => {
                type T = $integer;
                $body
            })*
            _ => {
                type T = i128;
                $body
            }
        }
    };
}

impl Decoded {
    /// `bounds` are the least and the greatest value, for a type that Parquet stores as signed integers.
    pub(super) fn new(pieces: &[ArrayRef], bounds: Option<[i64; 2]>) -> Result<Self> {
        if let Some([least, greatest]) = bounds
            && let Ok(null) = u32::try_from(greatest.abs_diff(least).saturating_add(1))
        {
            return Ok(Self::Coded(Coded::of_integers(pieces, least, null)));
        }
        let whole = concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        Ok(Coded::of_texts(&whole)?.map_or(Self::Plain(whole), Self::Coded))
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(values) => values.get_array_memory_size(),
            Self::Coded(Coded { values, codes, nulls, .. }) => {
                let listed = if let Values::Listed(list) = values { list.get_array_memory_size() } else { 0 };
                let nulls = nulls.as_ref().map_or(0, |nulls| nulls.len() / 8);
                size_of::<Self>() + listed + nulls + with_codes!(codes, codes => size_of_val(&codes[..]))
            }
        }
    }

    pub(super) fn read(&self, rows: &Rows) -> Result<ArrayRef> {
        match (self, rows) {
            (Self::Plain(values), Rows::All(rows)) => Ok(values.slice(rows.start, rows.len())),
            (Self::Plain(values), Rows::Some(rows)) => take(values, &UInt32Array::from(rows.to_vec()), None),
            (Self::Coded(coded), _) => coded.read(rows),
        }
    }
}

impl Coded {
    fn new(values: Values, mut codes: Vec<u32>, null: u32, nulls: Option<NullBuffer>) -> Self {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        nulls.iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| codes[row] = null));
        let codes = match null {
            0..=0xFF => Codes::One(codes.iter().map(|&code| code as u8).collect()),
            0x100..=0xFFFF => Codes::Two(codes.iter().map(|&code| code as u16).collect()),
            _ => Codes::Four(codes),
        };
        Self { values, codes, null, nulls, present: OnceLock::new() }
    }

    fn of_integers(pieces: &[ArrayRef], least: i64, null: u32) -> Self {
        let rows = pieces.iter().map(|piece| piece.len()).sum();
        let (mut codes, mut nulls) = (Vec::with_capacity(rows), NullBufferBuilder::new(rows));
        for piece in pieces.iter().map(|piece| piece.to_data()) {
            with_width!(piece.data_type(), {
                let values = &piece.buffer::<T>(0)[..piece.len()];
                codes.extend(values.iter().map(|&value| value.low_bits().wrapping_sub(least as u32)))
            });
            match piece.nulls() {
                Some(own) => nulls.append_buffer(own),
                None => nulls.append_n_non_nulls(piece.len()),
            }
        }
        Self::new(Values::From(least, pieces[0].data_type().clone()), codes, null, nulls.finish())
    }

    /// It goes by the views alone, which are equal for the rows that share an entry of Parquet's dictionary.
    fn of_texts(whole: &ArrayRef) -> Result<Option<Self>> {
        let Some(texts) = whole.as_string_view_opt() else { return Ok(None) };
        let mut known = HashMap::<u128, u32>::default();
        let (mut firsts, mut codes) = (Vec::new(), Vec::with_capacity(texts.len()));
        for (&view, row) in texts.views().iter().zip(0..) {
            // A NULL may have the view of another row.
            if texts.is_null(row) {
                codes.push(0);
                continue;
            }
            let code = *known.entry(view).or_insert(firsts.len() as u32);
            if code as usize == firsts.len() {
                firsts.push(row);
                if firsts.len() * ROWS_PER_VALUE > texts.len() {
                    return Ok(None);
                }
            }
            codes.push(code);
        }
        let null = firsts.len() as u32;
        let list = firsts.iter().map(|&row: &usize| texts.value(row));
        let list = Arc::new(StringViewArray::from_iter_values(list.chain([""])));
        Ok(Some(Self::new(Values::Listed(list), codes, null, texts.nulls().cloned())))
    }

    fn read(&self, rows: &Rows) -> Result<ArrayRef> {
        if let (Values::From(least, kind), Rows::All(rows)) = (&self.values, rows) {
            let nulls = self.nulls.as_ref().map(|nulls| nulls.slice(rows.start, rows.len()));
            return with_codes!(&self.codes, codes => integers(&codes[rows.clone()], *least, kind, nulls));
        }
        let codes: Vec<u32> = with_codes!(&self.codes, codes => match rows {
            Rows::All(rows) => codes[rows.clone()].iter().map(|code| code.as_usize() as u32).collect(),
            Rows::Some(rows) => rows.iter().map(|&row| codes[row as usize].as_usize() as u32).collect(),
        });
        let nulls = self.nulls.as_ref().map(|nulls| match rows {
            Rows::All(rows) => nulls.slice(rows.start, rows.len()),
            Rows::Some(_) => self.nulls_of(&codes),
        });
        self.values_of(codes, nulls.filter(|nulls| nulls.null_count() > 0))
    }

    fn nulls_of(&self, codes: &[u32]) -> NullBuffer {
        BooleanBuffer::collect_bool(codes.len(), |at| codes[at] != self.null).into()
    }

    fn values_of(&self, codes: Vec<u32>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        match &self.values {
            Values::Listed(list) => take(list, &UInt32Array::new(codes.into(), nulls), None),
            Values::From(least, kind) => integers(&codes, *least, kind, nulls),
        }
    }

    /// The value of each code, if there are far fewer of them than `rows`. Some may be in no row.
    pub fn possible_values(&self, rows: usize) -> Option<ArrayRef> {
        let codes: Vec<_> =
            (self.null as usize * ROWS_PER_VALUE <= rows).then(|| (0..=self.null).collect())?;
        let nulls = self.nulls_of(&codes);
        self.values_of(codes, Some(nulls)).ok()
    }

    /// Each integer that some row has, once, unless they lie far apart.
    pub fn integers_present(&self) -> Option<impl Iterator<Item = i64>> {
        let rows = with_codes!(&self.codes, codes => codes.len());
        let (&Values::From(least, _), true) = (&self.values, self.null as usize <= 4 * rows) else {
            return None;
        };
        let present = self.present.get_or_init(|| {
            let mut present = vec![false; self.null as usize + 1];
            with_codes!(&self.codes, codes => codes.iter().for_each(|code| present[code.as_usize()] = true));
            present[..self.null as usize].into()
        });
        Some(present.set_indices().map(move |code| least + code as i64))
    }

    /// Adds those of the rows whose code has a verdict of true.
    pub fn add_passing(&self, verdicts: &Verdicts, rows: &Rows, passing: &mut Vec<u32>) {
        with_codes!(&self.codes, codes => match rows {
            Rows::All(rows) => add_in_stretches(&codes[rows.clone()], rows.start as u32, verdicts, passing),
            Rows::Some(rows) => add_where(passing, rows.iter().map(|&row| (row, verdicts.of(codes[row as usize])))),
        });
    }
}

/// Whether each code passes a test.
pub(crate) struct Verdicts {
    passes: Vec<bool>,
    /// How many lower codes pass, for each code and for one past the last.
    below: Vec<u32>,
}

impl Verdicts {
    pub fn new(passes: Vec<bool>) -> Self {
        let mut count = 0;
        let counts = passes.iter().map(|&passes| {
            count += u32::from(passes);
            count
        });
        Self { below: [0].into_iter().chain(counts).collect(), passes }
    }

    #[inline]
    fn of(&self, code: impl ArrowNativeType) -> bool {
        self.passes[code.as_usize()]
    }
}

/// Where rows lie in some order, or only the highest or lowest codes pass, the bounds of a stretch mostly rule it out.
fn add_in_stretches<C: ArrowNativeType + Ord>(
    codes: &[C],
    first: u32,
    verdicts: &Verdicts,
    passing: &mut Vec<u32>,
) {
    for (stretch, first) in codes.chunks(STRETCH).zip((first..).step_by(STRETCH)) {
        let (least, greatest) = stretch
            .iter()
            .fold((stretch[0], stretch[0]), |(least, greatest), &code| (least.min(code), greatest.max(code)));
        if verdicts.below[least.as_usize()] < verdicts.below[greatest.as_usize() + 1]
            && stretch.iter().fold(false, |any, &code| any | verdicts.of(code))
        {
            add_where(
                passing,
                stretch.iter().enumerate().map(|(at, &code)| (first + at as u32, verdicts.of(code))),
            );
        }
    }
}

/// Without a branch.
#[inline]
fn add_where(passing: &mut Vec<u32>, rows: impl ExactSizeIterator<Item = (u32, bool)>) {
    let mut end = passing.len();
    passing.resize(end + rows.len(), 0);
    for (row, passes) in rows {
        passing[end] = row;
        end += usize::from(passes);
    }
    passing.truncate(end);
}

fn integers<C: Copy + Into<i64>>(
    codes: &[C],
    least: i64,
    kind: &DataType,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let values = with_width!(kind, {
        Buffer::from_vec(
            codes.iter().map(|&code| T::from_wide(least.wrapping_add(code.into()))).collect::<Vec<T>>(),
        )
    });
    Ok(make_array(ArrayData::builder(kind.clone()).len(codes.len()).nulls(nulls).add_buffer(values).build()?))
}

trait Integer {
    fn from_wide(value: i64) -> Self;
    fn low_bits(self) -> u32;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Integer for $integer {
            #[inline]
            fn from_wide(value: i64) -> Self {
                value as Self
            }

            #[inline]
            fn low_bits(self) -> u32 {
                self as u32
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, i128);
