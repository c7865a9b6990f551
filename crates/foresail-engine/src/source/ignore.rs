//! The files that source-controller leaves out of an artifact: ignored ones, and links.

use std::sync::{Arc, OnceLock};

use foresail_tree::{Bytes, ContentId, Entry, EntryKind, Error, Listing, Tree, TreePath};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use sha2::{Digest, Sha256};

const ALWAYS: [&str; 4] = [".git", ".gitignore", ".gitmodules", ".gitattributes"];
const DEFAULT_ENDINGS: [&str; 8] = [".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip"];
const DEFAULT_NAMES: [&str; 12] = [
    ".github",
    ".circleci",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

pub(super) struct Filtered {
    inner: Arc<dyn Tree>,
    spec_ignore: String,
    /// None if the source has no pattern of its own, which is when Flux's defaults hold.
    rules: OnceLock<Option<Rules>>,
}

struct Rules {
    globs: GlobSet,
    /// For each glob, whether a match leaves the file out.
    excludes: Vec<bool>,
    digest: [u8; 32],
}

impl Filtered {
    pub(super) fn new(inner: Arc<dyn Tree>, spec_ignore: Option<&str>) -> Self {
        Self { inner, spec_ignore: spec_ignore.unwrap_or_default().to_owned(), rules: OnceLock::new() }
    }

    fn rules(&self) -> Option<&Rules> {
        let read = || {
            let mut patterns = Vec::new();
            let mut pending = vec![TreePath::root()];
            while let Some(folder) = pending.pop() {
                for entry in self.inner.list(&folder).unwrap_or_default().iter().rev() {
                    match (entry.kind, entry.name.as_str()) {
                        (EntryKind::Folder, name) => pending.extend(folder.join(name)),
                        (EntryKind::File, name @ ".sourceignore") => {
                            let text = folder.join(name).and_then(|file| self.inner.read(&file)).unwrap_or_default();
                            patterns.extend(globs(&folder, &String::from_utf8_lossy(&text)));
                        }
                        _ => {}
                    }
                }
            }
            patterns.extend(globs(&TreePath::root(), &self.spec_ignore));
            (!patterns.is_empty()).then(|| Rules::new(&patterns))
        };
        self.rules.get_or_init(read).as_ref()
    }

    fn keeps(&self, path: &TreePath, kind: EntryKind) -> bool {
        let names = || path.as_str().split('/');
        if kind == EntryKind::Symlink || names().any(|name| ALWAYS.contains(&name)) {
            return false;
        }
        match self.rules() {
            None => !names().any(is_ignored_by_default),
            Some(rules) if kind == EntryKind::File => !rules.excludes(path),
            // An artifact holds files alone, and unlike git, Flux lets a pattern reach into an ignored folder.
            Some(_) if path.is_root() => true,
            Some(rules) => match self.inner.list(path) {
                Ok(all) => all.iter().any(|entry| self.keeps_entry(path, entry)),
                // Whoever enters it must hear why it can't be read.
                Err(_) => path.join("any.yaml").is_ok_and(|file| !rules.excludes(&file)),
            },
        }
    }

    fn keeps_entry(&self, folder: &TreePath, entry: &Entry) -> bool {
        folder.join(&entry.name).is_ok_and(|path| self.keeps(&path, entry.kind))
    }
}

fn is_ignored_by_default(name: &str) -> bool {
    DEFAULT_NAMES.contains(&name) || DEFAULT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The globs for files that a gitignore text in `folder` stands for, each with whether it excludes.
fn globs(folder: &TreePath, text: &str) -> Vec<(String, bool)> {
    let mut globs = Vec::new();
    let prefix = if folder.is_root() { String::new() } else { globset::escape(folder.as_str()) + "/" };
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim_end) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (excludes, pattern) = line.strip_prefix('!').map_or((true, line), |rest| (false, rest));
        let name = pattern.trim_end_matches('/');
        let anywhere = if name.contains('/') { "" } else { "**/" };
        let glob =
            format!("{prefix}{anywhere}{}", name.trim_start_matches('/').replace('{', r"\{").replace('}', r"\}"));
        globs.push((format!("{glob}/**"), excludes));
        if name == pattern {
            globs.push((glob, excludes));
        }
    }
    globs
}

impl Rules {
    fn new(patterns: &[(String, bool)]) -> Self {
        let mut globs = GlobSetBuilder::new();
        let mut excludes = Vec::new();
        for (pattern, excluding) in patterns {
            // A broken pattern matches nothing, as in git.
            if let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build() {
                globs.add(glob);
                excludes.push(*excluding);
            }
        }
        let digest = Sha256::digest(format!("{patterns:?}")).into();
        Self { globs: globs.build().unwrap_or_default(), excludes, digest }
    }

    fn excludes(&self, file: &TreePath) -> bool {
        self.globs.matches(file.as_str()).last().is_some_and(|&last| self.excludes[last])
    }
}

impl Tree for Filtered {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        if self.keeps(path, EntryKind::File) { self.inner.read(path) } else { Err(Error::NotFound(self.label(path))) }
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        let all = self.inner.list(path)?;
        if !self.keeps(path, EntryKind::Folder) {
            return Err(Error::NotFound(self.label(path)));
        }
        Ok(all.iter().filter(|entry| self.keeps_entry(path, entry)).cloned().collect())
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        Ok(self.inner.kind(path)?.filter(|&kind| self.keeps(path, kind)))
    }

    /// What is left of a folder depends on the rules too, wherever they are written.
    fn content_id(&self, path: &TreePath) -> Option<ContentId> {
        let ContentId(mut id) = self.inner.content_id(path)?;
        if let Some(rules) = self.rules()
            && self.inner.kind(path) != Ok(Some(EntryKind::File))
        {
            id.iter_mut().zip(rules.digest).for_each(|(byte, other)| *byte ^= other);
        }
        Some(ContentId(id))
    }

    fn label(&self, path: &TreePath) -> String {
        self.inner.label(path)
    }
}

#[cfg(test)]
mod tests {
    use foresail_tree::MemoryTree;

    use super::*;

    fn kept(files: &str, spec_ignore: Option<&str>) -> Vec<String> {
        let tree = Filtered::new(Arc::new(MemoryTree::from_text(files).unwrap()), spec_ignore);
        tree.files(&TreePath::root()).unwrap().iter().map(TreePath::to_string).collect()
    }

    #[test]
    fn one_pattern_of_your_own_turns_the_defaults_off() {
        let files = "-- a.yaml --\n-- .github/ci.yaml --\n-- x/.sops.yaml --\n-- x/logo.png --\n-- .gitignore --\n";
        assert_eq!(kept(files, None), ["a.yaml"]);
        assert_eq!(kept(files, Some("a.yaml")), [".github/ci.yaml", "x/.sops.yaml", "x/logo.png"]);
    }

    #[test]
    fn a_later_pattern_reaches_into_an_ignored_folder() {
        let files = "-- .sourceignore --\n/*\r\n!/apps/prod/\r\n-- apps/prod/a --\n-- apps/dev/a --\n-- top --\n";
        assert_eq!(kept(files, None), ["apps/prod/a"]);
    }

    #[test]
    fn a_nested_file_rules_its_own_folder() {
        let files = "-- x/.sourceignore --\n*.md\n/b\n-- x/y/a.md --\n-- x/b --\n-- x/y/b --\n-- a.md --\n";
        assert_eq!(kept(files, None), ["a.md", "x/.sourceignore", "x/y/b"]);
    }
}
