//! Layouts, which show how Go's reference time would be written: `Mon Jan 2 15:04:05 MST 2006`.

use super::{MONTHS, Time, WEEKDAYS};

/// The fields of a layout. Where one starts with another, the longer is first.
const FIELDS: [&str; 32] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "2006",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "1",
    "2",
    "__2",
    "_2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
];

#[derive(Clone, Copy)]
pub(super) enum Piece<'l> {
    Literal(char),
    Field(&'l str),
    /// `.000`, or `.999`, which drops zeros at the end.
    Fraction {
        separator: char,
        digits: usize,
        trimmed: bool,
    },
}

fn first_piece(layout: &str) -> Option<(Piece<'_>, usize)> {
    let first = layout.chars().next()?;
    if let [b'.' | b',', digit @ (b'0' | b'9'), ..] = layout.as_bytes() {
        let digits = layout[1..].bytes().take_while(u8::is_ascii_digit);
        if digits.clone().all(|other| other == *digit) {
            let digits = digits.count();
            return Some((Piece::Fraction { separator: first, digits, trimmed: *digit == b'9' }, 1 + digits));
        }
    }
    let fits = |field: &&str| match layout.strip_prefix(field) {
        Some(rest) if matches!(*field, "Jan" | "Mon") => !rest.starts_with(|next: char| next.is_ascii_lowercase()),
        Some(rest) if *field == "_2" => !rest.starts_with("006"),
        rest => rest.is_some(),
    };
    let field = FIELDS.into_iter().chain(["Z07"]).find(fits);
    Some(field.map_or((Piece::Literal(first), first.len_utf8()), |field| (Piece::Field(field), field.len())))
}

pub(super) fn pieces(mut layout: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = first_piece(layout)?;
        layout = &layout[length..];
        Some(piece)
    })
}

/// How many of hours, minutes and seconds a field such as `-07:00` has, and what stands between them.
pub(super) fn offset_shape(field: &str) -> (usize, &'static str) {
    (field.bytes().filter(u8::is_ascii_digit).count() / 2, if field.contains(':') { ":" } else { "" })
}

fn format_offset(field: &str, offset: i64) -> String {
    if offset == 0 && field.starts_with('Z') {
        return "Z".into();
    }
    let ((count, separator), seconds) = (offset_shape(field), offset.abs());
    let parts = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|part| format!("{part:02}"));
    format!("{}{}", if offset <= -60 { '-' } else { '+' }, parts[..count].join(separator))
}

impl Time {
    pub(crate) fn format(&self, layout: &str) -> String {
        let (civil, (zone, offset)) = (self.civil(), self.zone.at(self.unix));
        let month = MONTHS[civil.month as usize - 1];
        let weekday = WEEKDAYS[civil.weekday() as usize];
        let field = |field: &str| {
            let number = match field {
                "January" => return month.to_owned(),
                "Jan" => return month[..3].to_owned(),
                "Monday" => return weekday.to_owned(),
                "Mon" => return weekday[..3].to_owned(),
                "MST" if zone.is_empty() => return format_offset("-0700", offset),
                "MST" => return zone.to_string(),
                "PM" | "pm" if civil.hour >= 12 => return field.to_owned(),
                "PM" => return "AM".to_owned(),
                "pm" => return "am".to_owned(),
                "2006" if civil.year < 0 => return format!("{:05}", civil.year),
                "2006" => civil.year,
                "06" => civil.year.max(0) % 100,
                "1" | "01" => civil.month,
                "2" | "02" | "_2" => civil.day,
                "002" | "__2" => civil.year_day(),
                "15" => civil.hour,
                "3" | "03" => (civil.hour + 11) % 12 + 1,
                "4" | "04" => civil.minute,
                "5" | "05" => civil.second,
                _ => return format_offset(field, offset),
            };
            let width = field.len();
            if field.starts_with('_') { format!("{number:width$}") } else { format!("{number:0width$}") }
        };
        let piece = |piece| match piece {
            Piece::Literal(rune) => rune.to_string(),
            Piece::Field(name) => field(name),
            Piece::Fraction { separator, digits, trimmed } => {
                let all = format!("{separator}{:09}", self.nanos);
                let shown = &all[..=digits.min(9)];
                if trimmed { shown.trim_end_matches('0').trim_end_matches(separator) } else { shown }.to_owned()
            }
        };
        pieces(layout).map(piece).collect()
    }
}
