//! What the user is told of a value that cannot be read.

use super::parse::Problem;
use super::temporal::Pattern;
use crate::common::ColumnType;
use crate::formats::records::quote;

impl Problem {
    /// `form` completes the message for a malformed value.
    pub fn describe(self, text: &str, kind: &ColumnType, form: &str) -> String {
        let value = quote(text);
        let gap = text.chars().find(|it| ['/', '.', '-'].contains(it)).unwrap_or('/');
        match self {
            Self::Malformed => format!("{value} is not a valid {kind}{form}"),
            Self::OutOfRange => format!("{value} is out of range for {kind}"),
            Self::TooPrecise => format!("{value} has more digits than {kind} can keep"),
            Self::AmbiguousNumber => format!(
                "{value} may have a decimal mark or a thousands separator; give decimal_separator => '.' or ','"
            ),
            Self::NumberOrList => {
                format!("{value} may be a number or a list; for a number give decimal_separator => ','")
            }
            Self::AmbiguousDate => format!(
                "{value} may have the day or the month first; give dateformat => '%d{gap}%m{gap}%Y' or '%m{gap}%d{gap}%Y'"
            ),
            Self::OtherOrder => {
                format!("{value} has day and month in another order than the file's other dates")
            }
            Self::ShortYear => {
                format!("{value} has a year of two digits; give {}", options_for_short_year(text.trim(), gap))
            }
        }
    }
}

/// The patterns that would read such a date.
fn options_for_short_year(text: &str, gap: char) -> String {
    let dates = ["%d/%m/%y", "%m/%d/%y", "%d/%b/%y", "%d %b %y", "%b %d, %y"]
        .map(|it| it.replace('/', &gap.to_string()));
    let times = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"];
    let fits = |pattern: &String| {
        Pattern::new(pattern.clone()).is_ok_and(|it| it.timestamp(text.as_bytes(), false).is_ok())
    };
    let fitting: Vec<_> =
        dates.iter().flat_map(|date| times.map(|time| format!("{date}{time}"))).filter(fits).collect();
    let option = if text.contains(':') { "timestampformat" } else { "dateformat" };
    match fitting.is_empty() {
        true => format!("{option}, with %y for it"),
        false => format!("{option} => '{}'", fitting.join("' or '")),
    }
}
