//! `.helmignore`, which is not `.gitignore`: there is no `**`, and `!x` ignores everything that isn't `x`.

use foresail_template::PathPattern;
use foresail_tree::{EntryKind, TreePath};
use foresail_yaml::Origin;

use crate::Error;
use crate::error::Result;

#[derive(Default)]
pub(super) struct Rules(Vec<Rule>);

struct Rule {
    pattern: PathPattern,
    is_negated: bool,
    is_for_folders: bool,
    /// Whether the pattern is for the whole path. Otherwise it is for the last name in it.
    is_anchored: bool,
}

impl Rules {
    pub(super) fn parse(content: &[u8], label: &str) -> Result<Self> {
        let text = String::from_utf8_lossy(content);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).enumerate();
        let rules = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(|(index, line)| {
            Rule::parse(line).ok_or_else(|| {
                let cause =
                    if line.contains("**") { "double-star (**) syntax is not supported" } else { "syntax error" };
                Error::chart(format_args!("Helm refuses `{line}` in .helmignore: {cause}"))
                    .at(Some(&Origin::start_of(label).offset(index, 0)))
            })
        });
        rules.collect::<Result<_>>().map(Self)
    }

    pub(super) fn ignores(&self, path: &TreePath, kind: EntryKind) -> bool {
        let is_hidden_template =
            path.name().starts_with('.') && path.as_str().strip_prefix("templates/") == Some(path.name());
        is_hidden_template
            || self.0.iter().any(|rule| {
                let name = if rule.is_anchored { path.as_str() } else { path.name() };
                let matches = (kind == EntryKind::Folder || !rule.is_for_folders) && rule.pattern.matches(name);
                matches != rule.is_negated
            })
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
        Some(Self {
            pattern: PathPattern::parse(pattern.strip_prefix('/').unwrap_or(pattern))
                .filter(|_| !line.contains("**"))?,
            is_negated: line.starts_with('!'),
            is_for_folders: line.ends_with('/'),
            is_anchored: pattern.contains('/'),
        })
    }
}
