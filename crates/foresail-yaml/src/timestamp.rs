//! The spellings of a time that go-yaml knows.

/// `text` as Go writes that time in JSON, if it is a time.
pub(crate) fn to_rfc3339(text: &str) -> Option<String> {
    let mut rest = Fields(text);
    let year = rest.number(4, 4, 9999)?;
    let month = rest.after('-')?.number(1, 2, 12)?;
    let day = rest.after('-')?.number(1, 2, days_in(year, month)?).filter(|&day| day > 0)?;
    let date = format!("{year:04}-{month:02}-{day:02}");
    if rest.0.is_empty() {
        return Some(date + "T00:00:00Z");
    }
    let has_zone = rest.0.starts_with(['T', 't']);
    rest.0 = if has_zone { &rest.0[1..] } else { rest.0.strip_prefix(' ')?.trim_start_matches(' ') };
    let hour = rest.number(1, 2, 23)?;
    let minute = rest.after(':')?.number(1, 2, 59)?;
    let second = rest.after(':')?.number(1, 2, 59)?;
    let fraction = rest.fraction()?;
    let zone = if has_zone { rest.zone()? } else { rest.0.is_empty().then_some("Z")? };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{date}T{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}"))
}

fn days_in(year: u32, month: u32) -> Option<u32> {
    let leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    Some(match month {
        0 => return None,
        2 => 28 + u32::from(leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    })
}

struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    fn after(&mut self, separator: char) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(separator)?;
        Some(self)
    }

    fn digits(&mut self, fewest: usize, most: usize) -> Option<&'a str> {
        let count = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        (count >= fewest).then_some(digits)
    }

    fn number(&mut self, fewest: usize, most: usize, highest: u32) -> Option<u32> {
        self.digits(fewest, most)?.parse().ok().filter(|&number| number <= highest)
    }

    fn fraction(&mut self) -> Option<&'a str> {
        let Some(rest) = self.0.strip_prefix(['.', ',']) else { return Some("") };
        self.0 = rest;
        let digits = self.digits(1, usize::MAX)?;
        Some(digits[..digits.len().min(9)].trim_end_matches('0'))
    }

    fn zone(&mut self) -> Option<&'a str> {
        let zone = self.0;
        if matches!(zone, "Z" | "+00:00" | "-00:00") {
            return Some("Z");
        }
        self.0 = zone.strip_prefix(['+', '-'])?;
        self.number(2, 2, 24)?;
        self.after(':')?.number(2, 2, 60)?;
        self.0.is_empty().then_some(zone)
    }
}
