use std::collections::BTreeMap;

use foresail_compat::nearest;
use foresail_tree::{Bytes, EntryKind, Limits, MemoryTree, Tree, TreePath, UnpackError};
use foresail_yaml::{Node, Origin, helm};

use super::ignore::Rules;
use super::{Dependency, Metadata};
use crate::error::Result;
use crate::{Error, ErrorKind};

/// One file of a chart.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChartFile {
    /// Its path in the chart: `templates/service.yaml`.
    pub name: String,
    /// Its content, without a byte order mark.
    pub content: Bytes,
    /// What diagnostics call it.
    pub label: String,
}

impl ChartFile {
    pub(crate) fn origin(&self) -> Origin {
        Origin::start_of(&self.label)
    }

    /// Reads the file with one of the YAML readers.
    pub(super) fn parse(&self, read: fn(&str, Option<&Origin>) -> Result<Node, foresail_yaml::Error>) -> Result<Node> {
        let origin = self.origin();
        let node = foresail_yaml::decode(&self.content, Some(&origin)).and_then(|text| read(&text, Some(&origin)));
        node.map_err(|error| Error::in_file(&self.name, &error))
    }

    pub(super) fn parse_values(&self) -> Result<Node> {
        helm::read_values(&self.content, Some(&self.origin())).map_err(|error| Error::in_file(&self.name, &error))
    }
}

/// A chart's files, subcharts included, before anything in them is checked.
#[derive(Debug, Clone)]
pub struct ChartFiles {
    /// What diagnostics call the chart's folder.
    pub(super) label: String,
    pub(super) files: BTreeMap<String, ChartFile>,
}

impl ChartFiles {
    /// Reads the chart at `path`: a folder, less what its `.helmignore` names, or an archive.
    pub fn read(tree: &dyn Tree, path: &TreePath) -> Result<Self> {
        if tree.kind(path)? == Some(EntryKind::File) {
            return Self::from_archive(&tree.read(path)?, &tree.label(path));
        }
        let ignore_file = path.join(".helmignore")?;
        let rules = match tree.kind(&ignore_file)? {
            Some(EntryKind::File) => Rules::parse(&tree.read(&ignore_file)?, &tree.label(&ignore_file))?,
            _ => Rules::default(),
        };
        let mut chart = Self { label: tree.label(path), files: BTreeMap::new() };
        let mut folders = vec![TreePath::root()];
        let mut entries = 0;
        let mut size = 0;
        while let Some(folder) = folders.pop() {
            for entry in tree.list(&path.append(&folder))?.iter() {
                let name = folder.join(&entry.name)?;
                match entry.kind {
                    _ if rules.ignores(&name, entry.kind) => continue,
                    EntryKind::Symlink => continue,
                    EntryKind::Folder => folders.push(name),
                    EntryKind::File => {
                        let file = path.append(&name);
                        let content = tree.read(&file)?;
                        check_size(&tree.label(&file), content.len(), Limits::CHART.file_size)?;
                        size += content.len();
                        chart.put(name.as_str(), content, tree.label(&file));
                    }
                }
                entries += 1;
                check_size(&chart.label, size, Limits::CHART.total_size)?;
                if entries > Limits::CHART.entries {
                    let message = format_args!("`{}` has more than the limit of {} files", chart.label, entries - 1);
                    return Err(Error::new(ErrorKind::Limit, message));
                }
            }
        }
        Ok(chart)
    }

    /// Unpacks a `.tgz` that diagnostics call `label`.
    pub fn from_archive(archive: &[u8], label: &str) -> Result<Self> {
        let tree = MemoryTree::unpack(archive, Limits::CHART).map_err(|error| {
            let is_invalid = matches!(error, UnpackError::Damaged(_) | UnpackError::Escapes(_));
            let kind = if is_invalid { ErrorKind::Chart } else { ErrorKind::Limit };
            Error::new(kind, format_args!("cannot unpack `{label}`: {error}"))
        })?;
        let mut chart = Self { label: label.into(), files: BTreeMap::new() };
        for path in tree.files(&TreePath::root())? {
            let Some((_, name)) = path.as_str().split_once('/') else {
                return Err(Error::chart(format_args!(
                    "`{label}` is no chart archive: `{path}` is outside its folder"
                )));
            };
            chart.put(name, tree.read(&path)?, format!("{label}/{name}"));
        }
        Ok(chart)
    }

    fn put(&mut self, name: &str, content: Bytes, label: String) {
        let content = content.strip_prefix("\u{feff}".as_bytes()).map_or_else(|| content.clone(), Bytes::from);
        self.files.insert(name.into(), ChartFile { name: name.into(), content, label });
    }

    /// The files, in byte order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &ChartFile> {
        self.files.values()
    }

    /// The file with this path in the chart.
    pub fn get(&self, name: &str) -> Option<&ChartFile> {
        self.files.get(name)
    }

    /// Adds a file, or replaces its content and keeps its label.
    pub fn insert(&mut self, name: &str, content: impl Into<Bytes>) {
        let label = self.get(name).map_or_else(|| self.label_of(name), |file| file.label.clone());
        self.put(name, content.into(), label);
    }

    /// Takes a file out.
    pub fn remove(&mut self, name: &str) -> Option<ChartFile> {
        self.files.remove(name)
    }

    /// Puts `dependency` in the folder `charts/<name>`.
    pub fn add_dependency(&mut self, name: &str, dependency: Self) {
        for file in dependency.files.into_values() {
            let name = format!("charts/{name}/{}", file.name);
            self.files.insert(name.clone(), ChartFile { name, ..file });
        }
    }

    pub(super) fn label_of(&self, name: &str) -> String {
        if self.label == "." { name.into() } else { format!("{}/{name}", self.label) }
    }

    /// `Chart.yaml` and `requirements.yaml`, not yet checked.
    pub(super) fn metadata(&self) -> Result<Metadata> {
        let missing = || {
            let hint = nearest("Chart.yaml", self.files.keys().map(String::as_str))
                .map_or(", or its .helmignore hides it".into(), |name| format!("; rename `{name}` to it"));
            Error::chart(format_args!("Chart.yaml file is missing in `{}`{hint}", self.label))
        };
        let file = self.get("Chart.yaml").ok_or_else(missing)?;
        let mut metadata = Metadata::read(&file.parse(helm::parse_keeping_integers)?, file.origin())?;
        if let Some(requirements) = self.get("requirements.yaml") {
            let listed = Dependency::read_all(&requirements.parse(helm::parse_keeping_integers)?)?;
            metadata.dependencies = listed.or(metadata.dependencies);
        }
        Ok(metadata)
    }
}

fn check_size(label: &str, size: usize, limit: u64) -> Result<()> {
    if size as u64 > limit {
        let message = format_args!("`{label}` is larger than Helm's limit of {} MiB; see .helmignore", limit >> 20);
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}
