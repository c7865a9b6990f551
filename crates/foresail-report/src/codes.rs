//! What each code of a diagnostic or a risk means. `foresail explain`, SARIF's rules and the manual all show this text.

/// For each code a heading, its meaning, an example in a fence, and the ways out.
const TEXT: &str = include_str!("codes.md");

/// The entry of one code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// As it stands in a diagnostic's brackets.
    pub code: &'static str,
    /// Markdown: what it means, an example, and the ways out.
    pub text: &'static str,
}

impl Explanation {
    /// Every code's, in alphabetical order.
    pub fn all() -> impl Iterator<Item = Self> {
        let entry = |section: &'static str| {
            let (code, text) = section.split_once('\n')?;
            Some(Self { code: code.trim(), text: text.trim() })
        };
        TEXT.trim_start_matches("## ").split("\n## ").filter_map(entry)
    }

    /// None if there is no such code.
    pub fn of(code: &str) -> Option<Self> {
        Self::all().find(|explanation| explanation.code == code)
    }

    /// The first sentence, on one line.
    pub fn summary(&self) -> String {
        let paragraph = self.text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
    }
}

/// For a terminal, with the example indented.
impl std::fmt::Display for Explanation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut is_example = false;
        for line in self.text.lines() {
            if line.starts_with("```") {
                is_example = !is_example;
                f.write_str(if is_example { "For example:\n\n" } else { "" })?;
            } else {
                writeln!(f, "{}{line}", if is_example { "    " } else { "" })?;
            }
        }
        Ok(())
    }
}
