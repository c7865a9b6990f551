use super::{MAX_OUTPUT, glob};

pub(super) const TOO_LONG: &str = "the result is longer than the limit of 64 MiB";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    None,
    Length,
    /// `=`, `:=`, `:-`, and in Flux also `:+` and `:?`.
    Default,
    Substring,
    Upper,
    UpperFirst,
    Lower,
    LowerFirst,
    TrimStart(Extent),
    TrimEnd(Extent),
    Replace(Place),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Shortest,
    Longest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    First,
    Everywhere,
    Start,
    End,
}

impl Operation {
    pub(super) fn is_default(self) -> bool {
        self == Self::Default
    }

    pub(super) fn apply(self, value: String, arguments: &[String]) -> Result<String, &'static str> {
        let first = arguments.first().map_or("", String::as_str);
        let second = arguments.get(1).map(String::as_str);
        let (head, tail) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
        Ok(match self {
            Self::Default if value.is_empty() => first.to_owned(),
            Self::None | Self::Default => value,
            Self::Length => value.len().to_string(),
            Self::Substring => substring(value, first, second)?,
            Self::Upper => value.to_uppercase(),
            Self::Lower => value.to_lowercase(),
            Self::UpperFirst => head.to_uppercase() + tail,
            Self::LowerFirst => head.to_lowercase() + tail,
            Self::TrimStart(extent) => trim_start(&value, first, extent).to_owned(),
            // Flux reverses the pattern with the text, which turns a class like `[a-z]` inside out.
            Self::TrimEnd(extent) => reversed(trim_start(&reversed(&value), &reversed(first), extent)),
            Self::Replace(place) => replace(value, first, second, place)?,
        })
    }
}

fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

fn trim_start<'a>(value: &'a str, pattern: &str, extent: Extent) -> &'a str {
    let mut ends = glob::matching_prefixes(pattern, value).into_iter().filter(|&end| end > 0);
    let end = if extent == Extent::Longest { ends.next_back() } else { ends.next() };
    &value[end.unwrap_or(0)..]
}

/// Counts bytes. A bound that is no number leaves the value whole.
fn substring(value: String, start: &str, length: Option<&str>) -> Result<String, &'static str> {
    let (Ok(start), Ok(length)) = (start.parse::<i64>(), length.map(str::parse::<i64>).transpose()) else {
        return Ok(value);
    };
    let size = value.len() as i64;
    let start = if start < 0 { start + size } else { start }.clamp(0, size);
    let end = match length {
        Some(..0) => return Err("a negative length crashes Flux"),
        Some(length) => start.saturating_add(length).min(size),
        None => size,
    };
    Ok(String::from_utf8_lossy(&value.as_bytes()[start as usize..end as usize]).into_owned())
}

fn replace(value: String, old: &str, new: Option<&str>, place: Place) -> Result<String, &'static str> {
    let or_nothing = new.unwrap_or_default();
    // At either end, Flux does nothing when the replacement is left out.
    Ok(match place {
        Place::First => value.replacen(old, or_nothing, 1),
        Place::Everywhere if value.matches(old).count().saturating_mul(or_nothing.len()) > MAX_OUTPUT => {
            return Err(TOO_LONG);
        }
        Place::Everywhere => value.replace(old, or_nothing),
        Place::Start => new.zip(value.strip_prefix(old)).map(|(new, rest)| [new, rest].concat()).unwrap_or(value),
        Place::End => new.zip(value.strip_suffix(old)).map(|(new, rest)| [rest, new].concat()).unwrap_or(value),
    })
}
