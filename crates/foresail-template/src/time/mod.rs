//! Go's `time.Time`, with its layouts. The calendar is reckoned here, since Go's has no first or last year.

mod layout;
mod parse;

use std::fmt;

use foresail_yaml::Text;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// In nanoseconds, as `time.Duration` counts.
pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const HOUR: i64 = 3600 * SECOND;

const SECONDS_PER_DAY: i64 = 86_400;
const DAYS_PER_400_YEARS: i64 = 146_097;

/// The farthest that a time may lie from 1970, in seconds, so that no sum overflows.
const FARTHEST: i64 = 1 << 60;

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(crate) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone)]
pub(crate) enum Zone {
    Rules(TimeZone),
    Fixed { name: Text, offset: i64 },
}

impl Zone {
    pub(crate) const UTC: Self = Self::Rules(TimeZone::UTC);

    pub(crate) fn local() -> Self {
        Self::Rules(TimeZone::try_system().unwrap_or(TimeZone::UTC))
    }

    /// An IANA zone, or UTC if there is none of exactly that name.
    pub(crate) fn named(name: &str) -> Self {
        TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name)).map_or(Self::UTC, Self::Rules)
    }

    /// The abbreviation, and the seconds east of UTC, at this many seconds since 1970.
    fn at(&self, unix: i64) -> (Text, i64) {
        match self {
            Self::Fixed { name, offset } => (name.clone(), *offset),
            Self::Rules(zone) => {
                let nearest =
                    Timestamp::from_second(unix).unwrap_or(if unix < 0 { Timestamp::MIN } else { Timestamp::MAX });
                let info = zone.to_offset_info(nearest);
                (info.abbreviation().into(), info.offset().seconds().into())
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Time {
    pub(crate) unix: i64,
    pub(crate) nanos: i64,
    pub(crate) zone: Zone,
}

/// A time as a calendar and a clock show it. Fields out of range carry over, so 32 January is in February.
#[derive(Clone, Copy, Default)]
pub(crate) struct Civil {
    pub(crate) year: i64,
    pub(crate) month: i64,
    pub(crate) day: i64,
    pub(crate) hour: i64,
    pub(crate) minute: i64,
    pub(crate) second: i64,
}

impl Civil {
    /// The days since 1970.
    fn days(&self) -> i64 {
        // With years that start in March, the leap day comes last.
        let months = self.year * 12 + self.month - 3;
        let year = months.div_euclid(12);
        let month = months.rem_euclid(12);
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        year * 365 + leap_days + (153 * month + 2) / 5 + self.day - 719_469
    }

    fn seconds(&self) -> i64 {
        self.days().saturating_mul(SECONDS_PER_DAY).clamp(-FARTHEST, FARTHEST)
            + self.hour * 3600
            + self.minute * 60
            + self.second
    }

    fn from_seconds(seconds: i64) -> Self {
        let days = seconds.div_euclid(SECONDS_PER_DAY);
        let clock = seconds.rem_euclid(SECONDS_PER_DAY);
        let year = 1971 + (days * 400).div_euclid(DAYS_PER_400_YEARS);
        let mut civil =
            Self { year, month: 12, day: 1, hour: clock / 3600, minute: clock / 60 % 60, second: clock % 60 };
        while civil.days() > days {
            (civil.year, civil.month) =
                if civil.month == 1 { (civil.year - 1, 12) } else { (civil.year, civil.month - 1) };
        }
        Self { day: days - civil.days() + 1, ..civil }
    }

    /// From 0 for Sunday.
    pub(crate) fn weekday(&self) -> i64 {
        (self.days() + 4).rem_euclid(7)
    }

    pub(crate) fn year_day(&self) -> i64 {
        self.days() - Self { month: 1, day: 0, ..*self }.days()
    }
}

impl Time {
    /// Go's zero time, the start of year 1.
    pub(crate) const ZERO: Self = Self { unix: -62_135_596_800, nanos: 0, zone: Zone::UTC };

    pub(crate) fn from_unix(unix: i64, nanos: i64, zone: Zone) -> Self {
        Self { unix: unix.clamp(-FARTHEST, FARTHEST) + nanos.div_euclid(SECOND), nanos: nanos.rem_euclid(SECOND), zone }
    }

    pub(crate) fn from_civil(civil: &Civil, nanos: i64, zone: Zone) -> Self {
        let shown = civil.seconds();
        let offset = zone.at(shown - zone.at(shown).1).1;
        Self::from_unix(shown - offset, nanos, zone)
    }

    pub(crate) fn now() -> Self {
        let now = Timestamp::now();
        Self::from_unix(now.as_second(), now.subsec_nanosecond().into(), Zone::local())
    }

    pub(crate) fn in_zone(&self, zone: Zone) -> Self {
        Self { zone, ..*self }
    }

    pub(crate) fn civil(&self) -> Civil {
        Civil::from_seconds(self.unix + self.zone.at(self.unix).1)
    }

    pub(crate) fn add(&self, duration: i64) -> Self {
        Self::from_unix(self.unix + duration / SECOND, self.nanos + duration % SECOND, self.zone.clone())
    }

    pub(crate) fn unix_nanos(&self) -> i128 {
        i128::from(self.unix) * i128::from(SECOND) + i128::from(self.nanos)
    }

    /// The duration from `earlier`, or the nearest that fits.
    pub(crate) fn since(&self, earlier: &Self) -> i64 {
        (self.unix_nanos() - earlier.unix_nanos()).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    pub(crate) fn rfc3339(&self) -> String {
        self.format("2006-01-02T15:04:05.999999999Z07:00")
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format("2006-01-02 15:04:05.999999999 -0700 MST"))
    }
}
