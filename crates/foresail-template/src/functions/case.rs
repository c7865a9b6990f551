//! Changing the case of letters and the style of names.

use super::call::ok;
use super::{Function, Param, function};

const TEXT: &[Param] = &[Param::String];

pub(super) const FUNCTIONS: &[Function] = &[
    function("upper", TEXT, |c| ok(c.text(0).chars().map(upper).collect::<String>())),
    function("lower", TEXT, |c| ok(c.text(0).chars().map(lower).collect::<String>())),
    function("title", TEXT, |c| {
        ok(with_previous(&c.text(0), |before, rune| if separates(before) { title(rune) } else { rune }))
    }),
    function("untitle", TEXT, |c| {
        ok(with_previous(&c.text(0), |before, rune| if before.is_whitespace() { lower(rune) } else { rune }))
    }),
    function("swapcase", TEXT, |c| ok(with_previous(&c.text(0), swap))),
    function("camelcase", TEXT, |c| ok(pascal_case(&c.text(0)))),
    function("snakecase", TEXT, |c| ok(connected(&c.text(0), '_'))),
    function("kebabcase", TEXT, |c| ok(connected(&c.text(0), '-'))),
];

// Go maps one character to one, where Rust would make `SS` of `ß`.

fn upper(rune: char) -> char {
    let mut mapped = rune.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(rune) } else { rune }
}

fn lower(rune: char) -> char {
    rune.to_lowercase().next().unwrap_or(rune)
}

fn title(rune: char) -> char {
    match rune {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        _ => upper(rune),
    }
}

fn swap(before: char, rune: char) -> char {
    if !rune.is_lowercase() {
        lower(rune)
    } else if before.is_whitespace() {
        title(rune)
    } else {
        upper(rune)
    }
}

fn separates(rune: char) -> bool {
    if rune.is_ascii() { !rune.is_ascii_alphanumeric() && rune != '_' } else { rune.is_whitespace() }
}

fn with_previous(text: &str, map: impl Fn(char, char) -> char) -> String {
    std::iter::once(' ').chain(text.chars()).zip(text.chars()).map(|(before, rune)| map(before, rune)).collect()
}

fn is_connector(rune: char) -> bool {
    matches!(rune, '-' | '_') || rune.is_whitespace()
}

/// The connector before a word goes, unless the word is the first. A word in capitals keeps only its first.
fn pascal_case(text: &str) -> String {
    let words = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        // Sprig repeats the last character of a text that has no word.
        out.extend(text.chars().last());
    }
    let mut before = None;
    let mut in_capitals = false;
    for rune in words.chars() {
        match before.replace(rune) {
            _ if is_connector(rune) => out.push(rune),
            Some(before) if !is_connector(before) => {
                in_capitals &= rune.is_uppercase();
                out.push(if in_capitals { lower(rune) } else { rune });
            }
            before => {
                if before.is_some() {
                    out.pop();
                }
                in_capitals = rune.is_uppercase();
                out.push(upper(rune));
            }
        }
    }
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Connector,
    Punctuation,
    Capital,
    Letter,
    Digit,
    Other,
}

fn class(rune: char) -> Class {
    let is_ideograph = matches!(rune, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
    match rune {
        _ if is_connector(rune) => Class::Connector,
        '$' | '+' | '<' | '=' | '>' | '^' | '`' | '|' | '~' => Class::Other,
        '¡' | '§' | '«' | '¶' | '·' | '»' | '¿' | '\u{2010}'..='\u{2027}' | '\u{3001}'..='\u{3003}' => {
            Class::Punctuation
        }
        _ if rune.is_ascii_punctuation() => Class::Punctuation,
        _ if rune.is_uppercase() => Class::Capital,
        _ if rune.is_numeric() => Class::Digit,
        _ if rune.is_alphabetic() && !is_ideograph => Class::Letter,
        _ => Class::Other,
    }
}

/// Runs of one class, except that a capital belongs with the small letters after it: `HTTP`, `Server`.
fn words(text: &str) -> Vec<(Class, String)> {
    let mut words: Vec<(Class, String)> = Vec::new();
    let mut runes = text.chars().peekable();
    let mut before = None;
    while let Some(rune) = runes.next() {
        let this = class(rune);
        let starts_name = this == Class::Capital && runes.peek().is_some_and(|&next| class(next) == Class::Letter);
        let continues = match (before.replace(this), this) {
            (Some(Class::Capital), Class::Letter) => true,
            (before, _) => before == Some(this) && !starts_name,
        };
        match words.last_mut() {
            Some((_, word)) if continues => word.push(rune),
            _ => words.push((this, rune.into())),
        }
    }
    words
}

/// Lower case with `connector` between words. A number joins the letters after it (`http_2xx`), or else the word before.
fn connected(text: &str, connector: char) -> String {
    let words = words(text);
    let is_mark = |class| matches!(class, Class::Connector | Class::Punctuation);
    let mut out = String::new();
    let mut in_numbered_word = false;
    for (index, (class, word)) in words.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| words[index].0).filter(|&before| !is_mark(before));
        let starts_word = match class {
            _ if before.is_none() => true,
            Class::Digit | Class::Letter if in_numbered_word => false,
            Class::Digit => words.get(index + 1).is_some_and(|(after, _)| *after == Class::Letter),
            _ => true,
        };
        if starts_word {
            in_numbered_word = *class == Class::Digit;
            if before.is_some() && !is_mark(*class) {
                out.push(connector);
            }
        }
        out.extend(word.chars().map(|rune| if is_connector(rune) { connector } else { lower(rune) }));
    }
    out
}
