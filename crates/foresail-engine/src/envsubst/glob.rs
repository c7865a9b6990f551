//! The patterns of `${x#…}`: Go's `path.Match`, except that `*` and `?` match `/` too.

use std::ops::RangeInclusive;

enum Token {
    Star,
    Class { negated: bool, ranges: Vec<RangeInclusive<char>> },
}

/// The lengths, ascending, of the prefixes of `text` that match. A broken pattern matches none.
pub(super) fn matching_prefixes(pattern: &str, text: &str) -> Vec<usize> {
    let Some(tokens) = tokens(pattern) else { return Vec::new() };
    let mut ends = vec![0];
    for token in tokens {
        ends = match (token, ends.first()) {
            (_, None) => break,
            (Token::Star, Some(&first)) => (first..=text.len()).filter(|&end| text.is_char_boundary(end)).collect(),
            (Token::Class { negated, ranges }, _) => {
                let fits = |next: &char| ranges.iter().any(|range| range.contains(next)) != negated;
                let step = |&end: &usize| text[end..].chars().next().filter(fits).map(|next| end + next.len_utf8());
                ends.iter().filter_map(step).collect()
            }
        };
    }
    ends
}

fn tokens(pattern: &str) -> Option<Vec<Token>> {
    let mut chars = pattern.chars().peekable();
    let mut tokens = Vec::new();
    let literal = |c: char| Token::Class { negated: false, ranges: vec![c..=c] };
    while let Some(next) = chars.next() {
        tokens.push(match next {
            '*' => Token::Star,
            '?' => Token::Class { negated: true, ranges: Vec::new() },
            '\\' => literal(chars.next()?),
            '[' => {
                let negated = chars.next_if_eq(&'^').is_some();
                let mut ranges = Vec::new();
                while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                    let low = class_member(&mut chars)?;
                    let high = if chars.next_if_eq(&'-').is_some() { class_member(&mut chars)? } else { low };
                    ranges.push(low..=high);
                }
                Token::Class { negated, ranges }
            }
            other => literal(other),
        });
    }
    Some(tokens)
}

fn class_member(chars: &mut impl Iterator<Item = char>) -> Option<char> {
    match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        other => Some(other),
    }
}
