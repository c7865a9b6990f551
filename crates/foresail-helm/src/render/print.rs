use foresail_template::PathPattern;

use super::document::split;
use crate::error::Result;
use crate::{Error, ErrorKind, Rendered};

/// The flags of `helm template` that choose what it prints.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    /// `--include-crds`.
    pub include_crds: bool,
    /// `--no-hooks`.
    pub no_hooks: bool,
    /// `--skip-tests`.
    pub skip_tests: bool,
    /// `--show-only`: patterns such as `templates/service.yaml`. Each must match something.
    pub show_only: Vec<String>,
}

impl Rendered {
    /// The text that `helm template` prints.
    pub fn print(&self, options: &PrintOptions) -> Result<String> {
        let mut out = String::new();
        let add = |out: &mut String, name: &str, text: &str| out.extend(["---\n# Source: ", name, "\n", text, "\n"]);
        for crd in self.crds.iter().filter(|_| options.include_crds) {
            let text =
                std::str::from_utf8(crd.content()).map_or_else(|_| String::from_utf8_lossy(crd.content()), Into::into);
            add(&mut out, crd.name(), &text);
        }
        self.manifests.iter().for_each(|document| add(&mut out, &document.template, &document.text));
        out.truncate(out.trim_end().len());
        out.push('\n');
        for hook in self.hooks.iter().filter(|hook| !(options.no_hooks || options.skip_tests && hook.is_test())) {
            add(&mut out, &hook.document.template, &hook.document.text);
        }
        if options.show_only.is_empty() {
            Ok(out)
        } else {
            options.show_only.iter().map(|pattern| only(&out, pattern)).collect()
        }
    }
}

fn only(all: &str, pattern: &str) -> Result<String> {
    let parsed = PathPattern::parse(pattern);
    let is_wanted = |piece: &&str| {
        let source = piece.split_once("# Source: ").and_then(|(_, rest)| rest.lines().next()?.split_once('/'));
        source.zip(parsed.as_ref()).is_some_and(|((_, name), pattern)| pattern.matches(name))
    };
    let shown: String = split(all, false).filter(is_wanted).flat_map(|piece| ["---\n", piece, "\n"]).collect();
    if shown.is_empty() {
        return Err(Error::new(ErrorKind::Manifest, format_args!("could not find template {pattern} in chart")));
    }
    Ok(shown)
}
