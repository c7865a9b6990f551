//! How we know our own comments.

use std::fmt;
use std::str::FromStr;

const MAX_KEY: usize = 100;

/// Tells apart the comments of several reviews of one pull request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key(String);

impl FromStr for Key {
    type Err = String;

    /// Any text will do. It is kept in a form that is safe in an HTML comment and as a file's name.
    fn from_str(text: &str) -> Result<Self, String> {
        let safe = |byte: u8| {
            if byte.is_ascii_alphanumeric() || byte == b'-' {
                char::from(byte).to_string()
            } else {
                format!("_{byte:02x}")
            }
        };
        match text.len() {
            0 => Ok(Self("default".to_owned())),
            1..=MAX_KEY => Ok(Self(text.bytes().map(safe).collect::<String>().replace("--", "-_2d"))),
            _ => Err(format!("it is longer than {MAX_KEY} bytes")),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Key {
    /// The hidden first line of a comment. `facts` are words about it.
    pub(crate) fn marker(&self, facts: &str) -> String {
        format!("<!-- foresail key={self} {facts} -->\n")
    }

    /// The facts in a comment's marker, if it has this key. Only the very start counts, so a quotation doesn't.
    pub(crate) fn facts<'a>(&self, body: &'a str) -> Option<&'a str> {
        let rest = body.strip_prefix(&format!("<!-- foresail key={self} "))?;
        Some(rest.split_once(" -->")?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_cannot_end_the_marker_or_pass_for_another() {
        let [plain, longer, odd] = ["prod", "prod 2", "--> ../x"].map(|text| text.parse::<Key>().unwrap());
        assert_eq!(odd.to_string(), "-_2d_3e_20_2e_2e_2fx");
        assert_eq!(plain.facts(&(plain.marker("run=1") + "text")), Some("run=1"));
        assert_eq!(plain.facts(&longer.marker("run=1")), None);
        assert_eq!(plain.facts(&format!("> {}", plain.marker("run=1"))), None);
    }
}
