//! The scale factor.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A scale factor from 0.05 to 1000, with at most three decimal places. Each unit is about 100 MB.
///
/// ```
/// use tpcdi_datagen::Scale;
///
/// assert_eq!("0.250".parse::<Scale>()?.to_string(), "0.25");
/// assert!("0.01".parse::<Scale>().is_err());
/// # Ok::<(), tpcdi_datagen::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scale {
    thousandths: u32,
}

impl Scale {
    const MIN: Self = Self { thousandths: 50 };
    const MAX: Self = Self { thousandths: 1_000_000 };

    pub(crate) fn thousandths(self) -> u32 {
        self.thousandths
    }
}

impl FromStr for Scale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = format!("{whole}{:0<3}", fraction.trim_end_matches('0'));
        let is_decimal = digits.len() == whole.len() + 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
        match digits.parse().map(|thousandths| Self { thousandths }) {
            Ok(scale) if is_decimal && (Self::MIN..=Self::MAX).contains(&scale) => Ok(scale),
            _ => Err(Error::invalid(format!(
                "the scale must be a number from {} to {} with at most three decimal places, not '{text}'",
                Self::MIN,
                Self::MAX
            ))),
        }
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:03}", self.thousandths / 1000, self.thousandths % 1000);
        f.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}
