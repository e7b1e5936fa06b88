//! Proleptic Gregorian arithmetic on days since 1970-01-01, after Howard Hinnant's date algorithms.
//!
//! Years are counted from March, which puts the leap day last, and in eras of 400, after which the calendar
//! repeats. No Arrow date or timestamp is large enough to overflow here.

const DAYS_PER_ERA: i64 = 146_097;
/// The days from 0000-03-01 to 1970-01-01.
const EPOCH: i64 = 719_468;

/// A calendar date. Months and days count from 1.
#[derive(Clone, Copy)]
pub(crate) struct Date {
    pub year: i64,
    pub month: u32,
    pub day: u32,
}

impl Date {
    #[inline]
    pub fn from_days(days: i64) -> Self {
        let era = (days + EPOCH).div_euclid(DAYS_PER_ERA);
        let day_of_era = (days + EPOCH).rem_euclid(DAYS_PER_ERA) as u32;
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - days_before_year(year_of_era);
        let month_from_march = (5 * day_of_year + 2) / 153;
        let month = (month_from_march + 2) % 12 + 1;
        Self {
            year: era * 400 + i64::from(year_of_era) + i64::from(month <= 2),
            month,
            day: day_of_year - days_before_month(month_from_march) + 1,
        }
    }

    #[inline]
    pub fn to_days(self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let day_of_year = days_before_month((self.month + 9) % 12) + self.day - 1;
        let day_of_era = days_before_year(year.rem_euclid(400) as u32) + day_of_year;
        year.div_euclid(400) * DAYS_PER_ERA + i64::from(day_of_era) - EPOCH
    }

    /// The same day of another month, or that month's last day if it is too short.
    #[inline]
    pub fn add_months(self, months: i64) -> Self {
        let months = self.year * 12 + i64::from(self.month - 1) + months;
        let year = months.div_euclid(12);
        let month = months.rem_euclid(12) as u32 + 1;
        Self { year, month, day: self.day.min(days_in_month(year, month)) }
    }
}

fn days_before_year(year_of_era: u32) -> u32 {
    365 * year_of_era + year_of_era / 4 - year_of_era / 100
}

fn days_before_month(month_from_march: u32) -> u32 {
    (153 * month_from_march + 2) / 5
}

fn days_in_month(year: i64, month: u32) -> u32 {
    match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
