//! Reading a time by a layout.

use std::ops::RangeInclusive;

use super::layout::{Piece, offset_shape, pieces};
use super::{Civil, MONTHS, Time, WEEKDAYS, Zone};

/// The rest of the text, and what has been read.
#[derive(Default)]
struct Reader<'t> {
    rest: &'t str,
    civil: Civil,
    nanos: i64,
    year_day: Option<i64>,
    is_afternoon: Option<bool>,
    offset: Option<i64>,
    zone_name: Option<&'t str>,
}

impl Time {
    /// A text that names no zone is taken to be in `local`.
    pub(crate) fn parse(layout: &str, text: &str, local: &Zone) -> Option<Self> {
        let mut reader = Reader { rest: text, ..Reader::default() };
        let mut pieces = pieces(layout).peekable();
        while let Some(piece) = pieces.next() {
            match piece {
                Piece::Literal(' ') => {
                    while pieces.next_if(|next| matches!(next, Piece::Literal(' '))).is_some() {}
                    (reader.rest.is_empty() || reader.rest.starts_with(' ')).then_some(())?;
                    reader.rest = reader.rest.trim_start_matches(' ');
                }
                Piece::Literal(rune) => reader.rest = reader.rest.strip_prefix(rune)?,
                Piece::Fraction { trimmed: true, .. } => drop(reader.fraction(1..=usize::MAX)),
                Piece::Fraction { digits, .. } => reader.fraction(digits..=digits)?,
                Piece::Field(field) => {
                    reader.field(field)?;
                    // Seconds may have a fraction that the layout doesn't show.
                    if matches!(field, "5" | "05") && !matches!(pieces.peek(), Some(Piece::Fraction { .. })) {
                        reader.fraction(1..=usize::MAX);
                    }
                }
            }
        }
        reader.finish(local)
    }
}

impl<'t> Reader<'t> {
    fn take(&mut self, length: usize) -> Option<&'t str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    fn number(&mut self, digits: RangeInclusive<usize>, range: RangeInclusive<i64>) -> Option<i64> {
        let length = self.rest.bytes().take(*digits.end()).take_while(u8::is_ascii_digit).count();
        self.take(length)?.parse().ok().filter(|number| digits.contains(&length) && range.contains(number))
    }

    fn fraction(&mut self, digits: RangeInclusive<usize>) -> Option<()> {
        let rest = self.rest.strip_prefix(['.', ','])?;
        let length = rest.bytes().take(*digits.end()).take_while(u8::is_ascii_digit).count();
        digits.contains(&length).then_some(())?;
        self.nanos = format!("{:0<9.9}", &rest[..length]).parse().ok()?;
        self.rest = &rest[length..];
        Some(())
    }

    /// The index of the name that comes next, in full or in three letters.
    fn name(&mut self, names: &[&'static str], is_short: bool) -> Option<i64> {
        let written = |name: &'static str| if is_short { &name[..3] } else { name };
        let is_next = |name: &str| self.rest.get(..name.len()).is_some_and(|next| next.eq_ignore_ascii_case(name));
        let index = names.iter().position(|name| is_next(written(name)))?;
        self.take(written(names[index]).len()).map(|_| index as i64)
    }

    fn field(&mut self, field: &str) -> Option<()> {
        for _ in field.matches('_') {
            self.rest = self.rest.strip_prefix(' ').unwrap_or(self.rest);
        }
        let digits = if field.starts_with('0') { field.len() } else { 1 }..=field.len().max(2);
        match field {
            "January" | "Jan" => self.civil.month = self.name(&MONTHS, field == "Jan")? + 1,
            "Monday" | "Mon" => drop(self.name(&WEEKDAYS, field == "Mon")?),
            "2006" => self.civil.year = self.number(4..=4, 0..=9999)?,
            "06" => self.civil.year = (self.number(digits, 0..=99)? + 31) % 100 + 1969,
            "1" | "01" => self.civil.month = self.number(digits, 1..=12)?,
            "2" | "02" | "_2" => self.civil.day = self.number(digits, 1..=31)?,
            "002" | "__2" => self.year_day = Some(self.number(digits, 1..=366)?),
            "15" => self.civil.hour = self.number(digits, 0..=23)?,
            "3" | "03" => self.civil.hour = self.number(digits, 0..=12)?,
            "4" | "04" => self.civil.minute = self.number(digits, 0..=59)?,
            "5" | "05" => self.civil.second = self.number(digits, 0..=59)?,
            "PM" | "pm" => {
                let half = self.take(2)?;
                let morning = if field == "PM" { "AM" } else { "am" };
                self.is_afternoon = Some((half == field || half == morning).then_some(half == field)?);
            }
            "MST" => self.zone_name = Some(self.zone_name()?),
            _ if field.starts_with('Z') && self.rest.starts_with('Z') => self.zone_name = self.take(1).map(|_| "UTC"),
            _ => self.offset = Some(self.offset(field)?),
        }
        Some(())
    }

    fn offset(&mut self, field: &str) -> Option<i64> {
        let sign = match self.take(1)? {
            "+" => 1,
            "-" => -1,
            _ => return None,
        };
        let (count, separator) = offset_shape(field);
        let mut seconds = self.number(2..=2, 0..=24)? * 3600;
        for unit in [60, 1].into_iter().take(count - 1) {
            self.rest = self.rest.strip_prefix(separator)?;
            seconds += self.number(2..=2, 0..=60)? * unit;
        }
        Some(sign * seconds)
    }

    fn zone_name(&mut self) -> Option<&'t str> {
        let signed_hours = |text: &str| {
            let digits =
                text.strip_prefix(['+', '-']).map_or(0, |rest| rest.bytes().take_while(u8::is_ascii_digit).count());
            if text.get(1..=digits).and_then(|hours| hours.parse().ok()).is_some_and(|hours: u8| hours < 24) {
                1 + digits
            } else {
                0
            }
        };
        let capitals = self.rest.bytes().take_while(u8::is_ascii_uppercase).count();
        let length = match capitals {
            _ if self.rest.starts_with("UTC") => 3,
            _ if self.rest.starts_with("GMT") => 3 + signed_hours(&self.rest[3..]),
            0 => signed_hours(self.rest),
            3 => 3,
            4 | 5 if self.rest[..capitals].ends_with('T') || self.rest.starts_with("WITA") => capitals,
            _ => 0,
        };
        self.take(length).filter(|name| !name.is_empty())
    }

    fn finish(self, local: &Zone) -> Option<Time> {
        let given = self.civil;
        let hour = self.is_afternoon.map_or(given.hour, |is_afternoon| match given.hour {
            ..12 if is_afternoon => given.hour + 12,
            12 if !is_afternoon => 0,
            hour => hour,
        });
        let (month, day) = self.year_day.map_or((given.month.max(1), given.day.max(1)), |day| (1, day));
        let civil = Civil::from_seconds(Civil { month, day, hour, ..given }.seconds());
        let agrees = |given, found| given == 0 || given == found;
        (self.rest.is_empty()
            && civil.year == given.year
            && agrees(given.month, civil.month)
            && agrees(given.day, civil.day))
        .then_some(())?;
        let in_zone = |zone| Time::from_civil(&civil, self.nanos, zone);
        let (name, offset) = match (self.zone_name, self.offset) {
            (Some("UTC"), _) => return Some(in_zone(Zone::UTC)),
            (None, None) => return Some(in_zone(local.clone())),
            named => named,
        };
        let as_local = in_zone(local.clone());
        let (local_name, local_offset) = local.at(as_local.unix);
        if name.is_none_or(|name| name == local_name) && offset.is_none_or(|offset| offset == local_offset) {
            return Some(as_local);
        }
        Some(in_zone(Zone::Fixed { name: name.unwrap_or_default().into(), offset: offset.unwrap_or(0) }))
    }
}
