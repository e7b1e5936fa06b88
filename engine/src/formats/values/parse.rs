//! Numbers and booleans from text. Nothing is rounded: a value fits its type exactly or is refused.

/// Why a text is not a value of some type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Problem {
    Malformed,
    OutOfRange,
    TooPrecise,
    AmbiguousNumber,
    NumberOrList,
    AmbiguousDate,
    /// It would be a date in the order that the rest of the file does not have.
    OtherOrder,
    ShortYear,
}

/// Whether some tool or person writes this for a missing value.
pub(crate) fn means_null(text: &str) -> bool {
    ["n/a", "#n/a", "na", "null", "none", "nan", r"\n", "-", "?"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

/// So many digits always fit 64 bits.
const SHORT: usize = 18;

const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// `start` with up to [`SHORT`] digits in all appended.
#[inline]
pub(super) fn append_digits(start: u64, digits: &[u8]) -> Result<u64, Problem> {
    digits.iter().try_fold(start, |value, byte| match byte.wrapping_sub(b'0') {
        digit @ 0..=9 => Ok(value * 10 + u64::from(digit)),
        _ => Err(Problem::Malformed),
    })
}

/// In each byte, the code of the digit 0.
pub(super) const ZEROS: u64 = 0x3030_3030_3030_3030;

/// From four to eight bytes, each less the code of 0, with the last one highest.
#[inline]
fn digit_word(text: &[u8]) -> Option<u64> {
    let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes) ^ ZEROS as u32);
    let unused = 8_usize.checked_sub(text.len())?;
    Some(half(text.first_chunk()?) << (8 * unused) | half(text.last_chunk()?) << 32)
}

/// The four numbers of two digits in such a word, each in 16 bits. It needs no loop, whose end would be hard to predict.
#[inline(always)]
pub(super) fn digit_pairs(word: u64) -> Result<u64, Problem> {
    match (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080 {
        0 => Ok((word * 10 + (word >> 8)) & 0x00FF_00FF_00FF_00FF),
        _ => Err(Problem::Malformed),
    }
}

#[inline(always)]
fn word_value(word: u64) -> Result<u64, Problem> {
    let pairs = digit_pairs(word)?;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Ok((fours & 0xFFFF) * 10_000 + (fours >> 32))
}

/// Of up to [`SHORT`] digits.
#[inline]
fn short_number(digits: &[u8]) -> Result<u64, Problem> {
    if let Some((head, tail)) = digits.split_last_chunk::<8>() {
        return Ok(append_digits(0, head)? * 100_000_000 + word_value(u64::from_le_bytes(*tail) ^ ZEROS)?);
    }
    digit_word(digits).map_or_else(|| append_digits(0, digits), word_value)
}

#[cold]
fn append_many_digits(start: i128, digits: &[u8]) -> Result<i128, Problem> {
    if !digits.iter().all(u8::is_ascii_digit) {
        return Err(Problem::Malformed);
    }
    let append = |value: i128, digit: &u8| value.checked_mul(10)?.checked_add(i128::from(digit - b'0'));
    digits.iter().try_fold(start, append).ok_or(Problem::OutOfRange)
}

#[inline]
pub(crate) fn integer<T: TryFrom<i64> + TryFrom<i128>>(text: &[u8]) -> Result<T, Problem> {
    let (negative, digits) = split_sign(text);
    let fitted = match digits.len() {
        0 => return Err(Problem::Malformed),
        1..=SHORT => {
            let value = short_number(digits)? as i64;
            T::try_from(if negative { -value } else { value }).ok()
        }
        _ => {
            let value = append_many_digits(0, digits)?;
            T::try_from(if negative { -value } else { value }).ok()
        }
    };
    fitted.ok_or(Problem::OutOfRange)
}

/// The value in units of the last place.
#[inline]
pub(crate) fn decimal(text: &[u8], precision: u8, scale: u8) -> Result<i128, Problem> {
    let (negative, number) = split_sign(text);
    let scale = usize::from(scale);
    let value = match number.len().checked_sub(scale + 1) {
        // The usual case has exactly the column's places.
        Some(point) if number.len() <= SHORT && number.len() > 1 && number[point] == b'.' => {
            i128::from(match digit_word(number) {
                Some(word) => {
                    let whole = (1 << (56 - 8 * scale)) - 1;
                    word_value((word & whole) << 8 | word & !(whole << 8 | 0xFF))?
                }
                None => append_digits(short_number(&number[..point])?, &number[point + 1..])?,
            })
        }
        _ => rescaled(number, scale)?,
    };
    if value >= POWERS_OF_TEN[usize::from(precision)] {
        return Err(Problem::OutOfRange);
    }
    Ok(if negative { -value } else { value })
}

fn rescaled(number: &[u8], scale: usize) -> Result<i128, Problem> {
    let (whole, fraction) = match number.iter().position(|&byte| byte == b'.') {
        Some(point) => (&number[..point], &number[point + 1..]),
        None => (number, &[][..]),
    };
    if whole.len() + fraction.len() == 0 || !fraction.iter().all(u8::is_ascii_digit) {
        return Err(Problem::Malformed);
    }
    let (kept, surplus) = fraction.split_at(fraction.len().min(scale));
    let value = append_many_digits(append_many_digits(0, whole)?, kept)?;
    if surplus.iter().any(|&digit| digit != b'0') {
        return Err(Problem::TooPrecise);
    }
    value.checked_mul(POWERS_OF_TEN[scale - kept.len()]).ok_or(Problem::OutOfRange)
}

pub(crate) fn float<T: std::str::FromStr + Into<f64> + Copy>(text: &[u8]) -> Result<T, Problem> {
    let value: T = str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(Problem::Malformed)?;
    let overflowed = value.into().is_infinite() && text.iter().any(u8::is_ascii_digit);
    if overflowed { Err(Problem::OutOfRange) } else { Ok(value) }
}

/// Two digits for each byte, as `COPY` writes them. PostgreSQL puts `\x` in front.
pub(crate) fn hexadecimal(text: &[u8]) -> Result<Vec<u8>, Problem> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (pairs, odd) = text.strip_prefix(br"\x").unwrap_or(text).as_chunks::<2>();
    let bytes: Option<_> = pairs.iter().map(|&[high, low]| Some(digit(high)? << 4 | digit(low)?)).collect();
    bytes.filter(|_| odd.is_empty() && !text.is_empty()).ok_or(Problem::Malformed)
}

#[inline]
pub(crate) fn boolean(text: &[u8]) -> Result<bool, Problem> {
    let is_any = |words: [&str; 4]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    match text {
        b"1" => Ok(true),
        b"0" => Ok(false),
        _ if is_any(["true", "t", "yes", "y"]) => Ok(true),
        _ if is_any(["false", "f", "no", "n"]) => Ok(false),
        _ => Err(Problem::Malformed),
    }
}

#[cfg(test)]
mod tests {
    use super::Problem::*;
    use super::*;

    #[test]
    fn decimals_are_exact_or_refused() {
        let cases = [
            ("1.99", Ok(199)),
            ("-0.05", Ok(-5)),
            ("+7", Ok(700)),
            (".5", Ok(50)),
            ("5.", Ok(500)),
            ("1.9900", Ok(199)),
            ("000000000000000000000001.25", Ok(125)),
            ("999.99", Ok(99_999)),
            ("1000.00", Err(OutOfRange)),
            ("1.999", Err(TooPrecise)),
            ("1.2.3", Err(Malformed)),
            ("1,25", Err(Malformed)),
            (".", Err(Malformed)),
            ("-", Err(Malformed)),
        ];
        for (text, expected) in cases {
            assert_eq!(decimal(text.as_bytes(), 5, 2), expected, "{text}");
        }
        assert_eq!(decimal(b".", 5, 0), Err(Malformed));
        assert_eq!(decimal(&[b'9'; 38], 38, 0), Ok(POWERS_OF_TEN[38] - 1));
        assert_eq!(decimal(&[b'9'; 39], 38, 0), Err(OutOfRange));
    }

    #[test]
    fn every_length_and_every_stray_byte() {
        let digits = "9081726354091827364";
        for length in 1..=18 {
            let text = &digits[..length];
            assert_eq!(integer::<i64>(text.as_bytes()), Ok(text.parse().unwrap()));
            for scale in 0..length {
                let pointed = format!("{}.{}", &text[..length - scale], &text[length - scale..]);
                assert_eq!(
                    decimal(pointed.as_bytes(), 38, scale as u8),
                    Ok(text.parse().unwrap()),
                    "{pointed}"
                );
            }
            for (at, stray) in (0..length).flat_map(|at| b"/: a\x00\xb0\xff".map(|stray| (at, stray))) {
                let mut bytes = text.as_bytes().to_vec();
                bytes[at] = stray;
                assert_eq!(integer::<i64>(&bytes), Err(Malformed));
                assert_eq!(decimal(&[&bytes[..], b".25"].concat(), 38, 2), Err(Malformed));
            }
        }
    }

    #[test]
    fn integers_use_their_whole_range() {
        assert_eq!(integer::<i64>(b"-9223372036854775808"), Ok(i64::MIN));
        assert_eq!(integer::<i64>(b"9223372036854775808"), Err(OutOfRange));
        assert_eq!(integer::<u64>(b"18446744073709551615"), Ok(u64::MAX));
        assert_eq!(integer::<i8>(b"128"), Err(OutOfRange));
        assert_eq!(integer::<i32>(b"1.0"), Err(Malformed));
    }
}
