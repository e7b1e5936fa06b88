//! Numbers with a decimal comma, thousands separators, an exponent, or an accountant's minus.

use std::iter::repeat_n;

use super::{Mark, Marking, Notation};
use crate::formats::values::parse::Problem;

/// No `DOUBLE` has a greater one.
const MAX_EXPONENT: usize = 330;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Number {
    pub has_exponent: bool,
    /// It is as likely a code: `(212)`, `555 123 456`, `192.168.100.200`, `12E3`.
    pub may_be_code: bool,
}

/// Writes `text` as `-1234.5`. `None` if it is no number with that mark.
pub(crate) fn respell(text: &str, mark: Mark, plain: &mut String) -> Option<Number> {
    if !text.is_ascii() && text.chars().any(|it| narrow(it).is_some()) {
        return respell(&text.chars().map(|it| narrow(it).unwrap_or(it)).collect::<String>(), mark, plain);
    }
    let in_ledger_form =
        text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).or(text.strip_suffix('-'));
    let negative = in_ledger_form.or(text.strip_prefix(['-', '\u{2212}']));
    let unsigned = negative.or(text.strip_prefix('+')).unwrap_or(text);
    let (mantissa, exponent) = split(unsigned, ['e', 'E']);
    let (whole, fraction) = split(mantissa, [mark.character(); 2]);
    if fraction.is_some_and(|digits| !are_digits(digits)) || whole.is_empty() && fraction.is_none() {
        return None;
    }
    let separator = whole.chars().find(|character| !character.is_ascii_digit());
    let groups = separator.map_or(Some(1), |separator| count_groups(whole, separator))?;

    plain.clear();
    plain.extend(whole.chars().filter(char::is_ascii_digit));
    let mut point = plain.len();
    plain.push_str(fraction.unwrap_or(""));
    if let Some(exponent) = exponent {
        let shift: isize =
            exponent.parse().ok().filter(|shift: &isize| shift.unsigned_abs() <= MAX_EXPONENT)?;
        plain.insert_str(0, &"0".repeat((-shift).max(0).unsigned_abs()));
        point += shift.max(0).unsigned_abs();
        plain.extend(repeat_n('0', point.saturating_sub(plain.len())));
        let zeros = plain[..point].bytes().take_while(|&digit| digit == b'0').count();
        plain.drain(..zeros);
        point -= zeros;
    }
    if point < plain.len() {
        plain.insert_str(point, if point == 0 { "0." } else { "." });
    } else if point == 0 {
        plain.push('0');
    }
    if negative.is_some() {
        plain.insert(0, '-');
    }
    let is_odd = in_ledger_form.is_some()
        || separator == Some(' ')
        || separator == Some('.') && groups == 4
        || exponent.is_some_and(are_digits);
    Some(Number { has_exponent: exponent.is_some(), may_be_code: is_odd && fraction.is_none() })
}

/// The same by a file's notation. A column that `is_whole` has no use for a decimal comma in `1,234`, nor
/// for the usual point in `1.000`.
pub(crate) fn respell_by(
    notation: &dyn Notation,
    text: &str,
    is_whole: bool,
    plain: &mut String,
) -> Result<(), Problem> {
    let marking = if text.contains(['.', ',']) { notation.marking() } else { Marking::Known(Mark::Point) };
    let mark = match (marking, fitting_marks(text, plain)) {
        (Marking::Known(mark), _) => mark,
        (_, [false, _]) => Mark::Comma,
        (_, [true, false]) => Mark::Point,
        (Marking::Usual, _) if is_whole == text.contains(',') => Mark::Point,
        _ => return Err(Problem::AmbiguousNumber),
    };
    respell(text, mark, plain).ok_or(Problem::Malformed)?;
    if let Some(point) = plain.find('.').filter(|_| is_whole) {
        if plain[point + 1..].bytes().any(|digit| digit != b'0') {
            return Err(Problem::TooPrecise);
        }
        plain.truncate(point);
    }
    Ok(())
}

/// For each of [`Mark::BOTH`], whether the text is a number with it.
pub(crate) fn fitting_marks(text: &str, scratch: &mut String) -> [bool; 2] {
    Mark::BOTH.map(|mark| respell(text, mark, scratch).is_some())
}

/// Whether the point of a plain number could as well stand between thousands.
#[inline]
pub(crate) fn may_have_thousands(text: &[u8]) -> bool {
    matches!(text, [.., b'0'..=b'9', b'.', _, _, _]) && text.len() <= "-123.456".len()
}

/// The ASCII form of a full-width digit or mark, as East Asian keyboards type them.
fn narrow(wide: char) -> Option<char> {
    let ascii = char::from_u32(u32::from(wide).checked_sub(u32::from('０') - u32::from('0'))?)?;
    matches!(ascii, '0'..='9' | '.' | ',' | '-').then_some(ascii)
}

fn split(text: &str, at: [char; 2]) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn are_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Groups have three digits. In India, all but the last have two.
fn count_groups(whole: &str, separator: char) -> Option<usize> {
    let groups: Vec<_> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let all_have = |digits| first.len() <= digits && middle.iter().all(|group| group.len() == digits);
    let is_grouped = ".,' \u{A0}\u{202F}\u{2009}\u{2019}".contains(separator)
        && groups.iter().all(|group| are_digits(group))
        && !first.starts_with('0')
        && last.len() == 3
        && (all_have(3) || separator == ',' && all_have(2));
    is_grouped.then_some(groups.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_gives_its_own_reading() {
        let cases = [
            ("1,234.5", "1234.5", ""),
            ("1.234,5", "", "1234.5"),
            ("1,234", "1234", "1.234"),
            ("0,234", "", "0.234"),
            ("1\u{A0}234,50", "", "1234.50"),
            ("1'234.5", "1234.5", ""),
            ("12,34,567", "1234567", ""),
            ("1,23", "", "1.23"),
            ("1,2,3", "", ""),
            ("(5.25)", "-5.25", ""),
            ("5-", "-5", "-5"),
            ("\u{2212}.5", "-0.5", ""),
            ("1.2345E+03", "1234.5", ""),
            ("7,5e-2", "", "0.075"),
            ("0.5e1", "5", ""),
            ("12e2", "1200", "1200"),
            ("0e0", "0", "0"),
            ("1e999", "", ""),
            ("--1", "", ""),
            ("(-1)", "", ""),
            ("", "", ""),
        ];
        for (text, with_point, with_comma) in cases {
            let read = |mark| {
                let mut plain = String::new();
                respell(text, mark, &mut plain).map_or(String::new(), |_| plain)
            };
            assert_eq!(Mark::BOTH.map(read), [with_point, with_comma], "{text}");
        }
    }
}
