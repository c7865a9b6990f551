//! Other text in the secrets' place: of the same shape, so that it takes the same paths, but alike nowhere.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_yaml::{MASK, Node, Value};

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

    /// As [`Decoy::Texts`] of a secret string, but no longer than it.
    pub(crate) fn of_same_length(leaf: &Node) -> Node {
        let (mut decoy, real) = (leaf.clone(), leaf.as_str().unwrap_or_default());
        let mut text: Vec<char> = scramble(real).chars().collect();
        if let Some(added) = real.chars().zip(&text).position(|(real, other)| real != *other) {
            text.remove(added);
        }
        decoy.value = Value::String(text.into_iter().collect::<String>().into());
        decoy
    }

    /// The decoy of a text that is shown as `mask`.
    pub(crate) fn of_text(self, text: &str, mask: &str) -> String {
        match (self, text) {
            (Self::Switches, "true") => "false".to_owned(),
            (Self::Switches, "false") => "true".to_owned(),
            (Self::Switches, _) | (Self::Texts, "true" | "false") => text.to_owned(),
            (Self::Texts, _) if mask == MASK => scramble(text),
            (Self::Texts, _) => {
                let line = |(line, shown): (&str, &str)| match shown.strip_suffix(MASK) {
                    Some(open) if line != shown && line.starts_with(open) => {
                        open.to_owned() + &scramble(&line[open.len()..])
                    }
                    _ => line.to_owned(),
                };
                text.split('\n').zip(mask.split('\n')).map(line).collect::<Vec<_>>().join("\n")
            }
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

/// Changes every letter and digit, and the length, but keeps the punctuation that parsers go by.
fn scramble(text: &str) -> String {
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
    let mut scrambled = String::with_capacity(text.len() + 1);
    let (mut lengthened, mut escaped) = (false, false);
    for character in text.chars() {
        let other = match character {
            _ if escaped => character,
            'z' => 'a',
            'Z' => 'A',
            '9' => '1',
            'a'..='y' | 'A'..='Y' | '0'..='8' => char::from(character as u8 + 1),
            _ if character.is_ascii() => character,
            _ => 'x',
        };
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
    fn a_decoy_keeps_only_punctuation() {
        assert_eq!(scramble("az://U9:é@h"), "bba://V1:x@i");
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
