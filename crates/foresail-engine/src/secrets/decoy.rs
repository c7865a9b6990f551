//! Other text in the secrets' place: of the same shape, so that it takes the same paths, but alike nowhere.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_yaml::{MASK, Node, Value};

use super::vocabulary::Vocabulary;

/// No scheme in use is longer.
const MAX_SCHEME: usize = 20;

/// Which secrets a decoy changes. Switches are changed apart, since turning one hides what the rest would show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decoy {
    Texts,
    Switches,
}

impl Decoy {
    pub(crate) const BOTH: [Self; 2] = [Self::Texts, Self::Switches];

    /// `node` with its masked parts changed.
    pub(crate) fn of(self, node: &Node) -> Node {
        let mut decoy = node.clone();
        self.change(&mut decoy, None);
        decoy
    }

    /// The decoy of what `lookup` found, whose secrets are in base64 and must stay so.
    pub(crate) fn of_object(self, object: &Node) -> Node {
        let mut decoy = object.clone();
        crate::nodes::each_scalar(&mut decoy, |scalar| {
            if let Some(bytes) = scalar.mask().and(scalar.as_str()).and_then(|text| STANDARD.decode(text).ok()) {
                *scalar = STANDARD.encode(self.of_text(&String::from_utf8_lossy(&bytes), MASK)).into();
            }
        });
        decoy
    }

    /// What to try for one secret whose plain decoy a chart refuses, the most unlike it first.
    ///
    /// Each keeps something that charts test for, and nothing that the chart doesn't know already.
    pub(crate) fn alternatives(secret: &Node, vocabulary: &Vocabulary) -> Vec<Node> {
        let values: Vec<Value> = match &secret.value {
            Value::String(text) => {
                let mask = secret.mask().unwrap_or(MASK);
                let mut texts = vec![change_masked(text, mask, &same_length)];
                texts.extend(in_base64(text));
                texts.push(change_masked(text, mask, &|text| keeping_words(text, vocabulary)));
                texts.extend(text.parse().into_iter().flat_map(neighbours).map(|number| number.to_string()));
                texts.into_iter().map(|text| Value::String(text.into())).collect()
            }
            Value::Int(number) => neighbours(*number).map(Value::Int).collect(),
            Value::Float(number) => neighbours(*number as i64).map(|other| Value::Float(other as f64)).collect(),
            _ => Vec::new(),
        };
        let with_value = |value| {
            let mut decoy = secret.clone();
            decoy.value = value;
            decoy
        };
        values.into_iter().filter(|value| *value != secret.value).map(with_value).collect()
    }

    /// The decoy of a text that is shown as `mask`.
    pub(crate) fn of_text(self, text: &str, mask: &str) -> String {
        match (self, text) {
            (Self::Switches, "true") => "false".to_owned(),
            (Self::Switches, "false") => "true".to_owned(),
            (Self::Switches, _) | (Self::Texts, "true" | "false") => text.to_owned(),
            (Self::Texts, _) => change_masked(text, mask, &scramble),
        }
    }

    fn change(self, node: &mut Node, inherited: Option<&str>) {
        if inherited.is_none() && !node.has_secrets() {
            return;
        }
        let mask = inherited.or(node.mask()).map(str::to_owned);
        match &mut node.value {
            Value::List(items) => items.make_mut().iter_mut().for_each(|item| self.change(item, mask.as_deref())),
            // The keys of a map that is masked whole are secret too.
            Value::Map(map) if mask.is_some() && self == Self::Texts => {
                map.iter_mut().for_each(|(_, child)| self.change(child, Some(MASK)));
                *map = map.iter().map(|(key, child)| (scramble(key), child.clone())).collect();
            }
            Value::Map(map) => map.iter_mut().for_each(|(_, child)| self.change(child, mask.as_deref())),
            Value::String(text) => *text = self.of_text(text, mask.as_deref().unwrap_or(MASK)).into(),
            Value::Bool(switch) if self == Self::Switches => *switch = !*switch,
            Value::Int(number) if self == Self::Texts => *number = scramble_number(*number),
            Value::Float(number) if self == Self::Texts => {
                *number = scramble_number(*number as i64) as f64 + number.fract() / 3.0;
            }
            _ => {}
        }
    }
}

/// `text` with `change` made to the parts that `mask` hides.
fn change_masked(text: &str, mask: &str, change: &dyn Fn(&str) -> String) -> String {
    if mask == MASK {
        return change(text);
    }
    let line = |(line, shown): (&str, &str)| match shown.strip_suffix(MASK) {
        Some(open) if line != shown && line.starts_with(open) => open.to_owned() + &change(&line[open.len()..]),
        _ => line.to_owned(),
    };
    text.split('\n').zip(mask.split('\n')).map(line).collect::<Vec<_>>().join("\n")
}

/// The `scheme://` that an address starts with, and the rest.
fn split_scheme(text: &str) -> (&str, &str) {
    let is_scheme = |name: &str| {
        (1..=MAX_SCHEME).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"+:-".contains(&byte))
    };
    let length = text.split_once("://").filter(|(name, _)| is_scheme(name)).map(|(name, _)| name.len() + "://".len());
    text.split_at(length.unwrap_or(0))
}

/// The next letter or digit of the same sort.
fn shifted(character: char) -> char {
    match character {
        'z' => 'a',
        'Z' => 'A',
        '9' => '1',
        'a'..='y' | 'A'..='Y' | '0'..='8' => char::from(character as u8 + 1),
        _ if character.is_ascii() => character,
        _ => 'x',
    }
}

/// For a key of a fixed length. Hex digits stay such.
fn same_length(text: &str) -> String {
    let (scheme, rest) = split_scheme(text);
    let is_hex = rest.bytes().all(|byte| byte.is_ascii_hexdigit());
    let other = |character| match character {
        'f' if is_hex => 'a',
        'F' if is_hex => 'A',
        _ => shifted(character),
    };
    scheme.chars().chain(rest.chars().map(other)).collect()
}

/// Base64 of other content of the same length, if `text` is base64.
fn in_base64(text: &str) -> Option<String> {
    let bytes = STANDARD.decode(text.trim()).ok()?;
    Some(match str::from_utf8(&bytes) {
        Ok(content) => STANDARD.encode(same_length(content)),
        Err(_) => STANDARD.encode(bytes.iter().map(|byte| !byte).collect::<Vec<u8>>()),
    })
}

/// Changes all but the chart's own words, and the code of the template actions in `text`.
fn keeping_words(text: &str, vocabulary: &Vocabulary) -> String {
    let characters: Vec<char> = text.chars().collect();
    let mut changed = String::new();
    let mut is_in_action = false;
    let mut is_in_quotes = false;
    for run in characters.chunk_by(|a, b| a.is_alphabetic() == b.is_alphabetic() && (a.is_alphabetic() || a == b)) {
        let run: String = run.iter().collect();
        match run.as_str() {
            "{{" => is_in_action = true,
            "}}" => is_in_action = false,
            "\"" | "`" => is_in_quotes = is_in_action && !is_in_quotes,
            _ => {}
        }
        if (is_in_action && !is_in_quotes) || vocabulary.has(&run) {
            changed.push_str(&run);
        } else {
            changed.extend(run.chars().map(shifted));
        }
    }
    changed
}

/// A chart may want a number to be odd, small or within some range.
fn neighbours(number: i64) -> impl Iterator<Item = i64> {
    [1, -1, 2, -2].into_iter().filter_map(move |step| number.checked_add(step)).chain([0, 1])
}

/// Changes every letter and digit, and the length, but keeps a scheme and the punctuation that parsers go by.
fn scramble(text: &str) -> String {
    let (scheme, text) = split_scheme(text);
    // A line with no letter in it must change too.
    let line = |line: &str| {
        if line.trim().is_empty() || line.contains(char::is_alphanumeric) || line.starts_with("---") {
            line.to_owned()
        } else {
            format!("{line}x")
        }
    };
    let text =
        &if text.contains('\n') { text.split('\n').map(line).collect::<Vec<_>>().join("\n") } else { text.to_owned() };
    let mut scrambled = scheme.to_owned();
    let mut lengthened = false;
    let mut escaped = false;
    for character in text.chars() {
        let other = if escaped { character } else { shifted(character) };
        escaped = character == '\\' && !escaped;
        scrambled.push(other);
        if other != character && !std::mem::replace(&mut lengthened, true) {
            scrambled.push(other);
        }
    }
    if !lengthened {
        scrambled.push('x');
    }
    scrambled
}

/// Changes every digit, but not how many there are: a number is often a count.
fn scramble_number(number: i64) -> i64 {
    let digit = |c: char| c.to_digit(10).and_then(|digit| char::from_digit(digit % 9 + 1, 10)).unwrap_or(c);
    number.to_string().chars().map(digit).collect::<String>().parse().unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternatives_keep_what_charts_test_for() {
        let mut vocabulary = Vocabulary::default();
        vocabulary.add_text("hasSuffix .com, Gi");
        for (secret, expected) in [
            ("00ff", "11aa"),
            ("aHVudGVy", "aXZvdWZz"),
            ("db.com", "ec.com"),
            ("10Gi", "21Gi"),
            (r#"a{{ .Values.b | default "c" }}"#, r#"b{{ .Values.b | default "d" }}"#),
            ("65535", "65534"),
        ] {
            let alternatives = Decoy::alternatives(&secret.into(), &vocabulary);
            assert!(alternatives.contains(&expected.into()), "{secret}: {alternatives:?}");
            assert!(!alternatives.contains(&secret.into()));
        }
    }

    #[test]
    fn a_decoy_keeps_only_a_scheme_and_punctuation() {
        assert_eq!(scramble("az://U9:é@h"), "az://VV1:x@i");
        assert_eq!(scramble("aZ://z"), "bbA://a");
        assert_eq!(scramble("!!"), "!!x");
        assert_eq!(scramble(""), "x");
        assert_eq!(scramble_number(-5090), -6111);
    }

    #[test]
    fn only_the_masked_part_of_a_text_changes() {
        let decoy = Decoy::Texts.of_text("user: me\npassword: abc\nxyz\n", "user: me\npassword: ***\n***\n");
        assert_eq!(decoy, "user: me\npassword: bbcd\nyyza\n");
    }
}
