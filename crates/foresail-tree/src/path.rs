use std::fmt;

use crate::Error;

/// A path inside a tree: relative to its root, separated by `/`, with no `.` or `..` left in it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TreePath(String);

impl TreePath {
    /// The root of a tree.
    pub const fn root() -> Self {
        Self(String::new())
    }

    /// Reads a path that starts at the root.
    pub fn new(path: &str) -> Result<Self, Error> {
        Self::root().join(path)
    }

    /// Follows `path` from here. A leading `/` starts at the tree's root; going above that is an error.
    pub fn join(&self, path: &str) -> Result<Self, Error> {
        let mut joined = String::with_capacity(self.0.len() + 1 + path.len());
        if !path.starts_with('/') {
            joined.push_str(&self.0);
        }
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." if joined.is_empty() => return Err(Error::Escapes(path.to_owned())),
                ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
                name => {
                    if !joined.is_empty() {
                        joined.push('/');
                    }
                    joined.push_str(name);
                }
            }
        }
        Ok(Self(joined))
    }

    /// `below`, taken as starting here.
    pub fn append(&self, below: &Self) -> Self {
        match (self.is_root(), below.is_root()) {
            (true, _) => below.clone(),
            (_, true) => self.clone(),
            _ => Self([self.as_str(), "/", below.as_str()].concat()),
        }
    }

    /// The folder that holds this path; none for the root.
    pub fn parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| Self(self.0[..self.0.rfind('/').unwrap_or(0)].to_owned()))
    }

    /// The last component; empty for the root.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// What is left of this path below `folder`, if it is `folder` or lies in it.
    pub fn strip_prefix(&self, folder: &Self) -> Option<Self> {
        if folder.is_root() {
            return Some(self.clone());
        }
        match self.0.strip_prefix(&folder.0)? {
            "" => Some(Self::root()),
            rest => rest.strip_prefix('/').map(|rest| Self(rest.to_owned())),
        }
    }

    /// Whether this path is `folder` or lies in it.
    pub fn starts_with(&self, folder: &Self) -> bool {
        folder.is_root() || self.0.strip_prefix(&folder.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Whether this is the root.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path as text; empty for the root, which displays as `.`.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn joining_normalises() {
        let base = TreePath::new("./apps//prod/").unwrap();
        assert_eq!(base.join("../base/./a.yaml").unwrap().as_str(), "apps/base/a.yaml");
        assert_eq!(base.join("/etc/passwd").unwrap().as_str(), "etc/passwd");
        assert_eq!(base.join("../..").unwrap().to_string(), ".");
    }

    #[test]
    fn the_root_cannot_be_left() {
        for path in ["..", "a/../..", "/..", "../a", "a/../../a"] {
            assert_eq!(TreePath::new(path), Err(Error::Escapes(path.into())));
        }
    }

    #[test]
    fn a_prefix_is_whole_components() {
        let path = TreePath::new("apps-old/a").unwrap();
        assert_eq!(path.strip_prefix(&TreePath::new("apps").unwrap()), None);
        assert_eq!(path.strip_prefix(&TreePath::new("apps-old").unwrap()).unwrap().as_str(), "a");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_path_has_only_names_and_reads_back(text in r"(\.\.|[aé./\\ ]|/){0,12}") {
            if let Ok(path) = TreePath::new(&text) {
                prop_assert!(path.is_root() || path.as_str().split('/').all(|part| !matches!(part, "" | "." | "..")));
                prop_assert_eq!(&TreePath::new(&path.to_string())?, &path);
                let folder = TreePath::new("a")?;
                prop_assert_eq!(path.starts_with(&folder), path.strip_prefix(&folder).is_some());
                prop_assert_eq!(path.parent().unwrap_or_default().join(path.name())?, path);
            }
        }
    }
}
