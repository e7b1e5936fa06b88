//! Spells a cell's value as a field. Only text has quotes, so that a number or date is known to be in the plain form.

use calamine::DataRef;
use chrono::NaiveDateTime;

use crate::formats::convert::GivenForms;
use crate::formats::worksheet::moment;

/// A whole number is filled with zeros to `least_digits`.
pub(super) fn write_value(value: &DataRef, least_digits: usize, forms: &GivenForms, text: &mut String) {
    let plain = match value {
        DataRef::Empty => return,
        DataRef::String(words) | DataRef::DurationIso(words) => return write_text(words, text),
        DataRef::SharedString(words) => return write_text(words, text),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(whole)
            if whole.fract() == 0.0 && *whole >= 0.0 && least_digits > number(*whole).len() =>
        {
            return write_text(&format!("{:0>least_digits$}", number(*whole)), text);
        }
        DataRef::Float(float) => number(*float),
        DataRef::DateTime(serial) => return write_moment(&moment(serial), forms, text),
        DataRef::DateTimeIso(iso) => {
            return write_moment(&iso.trim_end_matches('Z').replacen('T', " ", 1), forms, text);
        }
        DataRef::Error(error) => {
            format!("#{}", error.to_string().trim_start_matches('#').replace([',', '"', '\n', '\r'], " "))
        }
    };
    text.push_str(&plain);
}

fn write_text(words: &str, text: &mut String) {
    if !words.is_empty() {
        text.extend(["\"", &words.replace('"', "\"\""), "\""]);
    }
}

/// A spreadsheet shows 15 digits. If those end in zeros, what follows is the noise of a formula, as in `0.1 + 0.2`.
fn number(value: f64) -> String {
    let shown = format!("{value:.14e}");
    let is_noisy = value.fract() != 0.0 && shown.contains("000e");
    let value = if is_noisy { shown.parse().unwrap_or(value) } else { value } + 0.0;
    if value == 0.0 || (1e-20..1e20).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:E}").replace('E', "E+").replace("+-", "-")
    }
}

/// Where the options give a pattern for the dates that are text, the others must follow it.
fn write_moment(iso: &str, forms: &GivenForms, text: &mut String) {
    let in_pattern = || {
        let moment = NaiveDateTime::parse_from_str(iso, "%Y-%m-%d %H:%M:%S%.f").ok()?;
        forms.date.iter().chain(&forms.timestamp).find_map(|pattern| pattern.spell(moment))
    };
    match in_pattern() {
        Some(spelt) => write_text(&spelt, text),
        None if iso.contains([',', '"', '\n', '\r']) => write_text(iso, text),
        None => text.push_str(iso.strip_suffix(" 00:00:00").unwrap_or(iso)),
    }
}
