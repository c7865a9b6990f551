use foresail_compat::{Constraint, Version};
use foresail_yaml::{Map, Node, Origin, Text, Value};

use super::fields::Fields;
use crate::Error;
use crate::error::Result;

/// `Chart.yaml`. Text that it doesn't give is empty.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Metadata {
    /// `v1` or `v2`.
    pub api_version: Text,
    /// The chart's name.
    pub name: Text,
    /// The chart's version.
    pub version: Text,
    /// The version of what it installs.
    pub app_version: Text,
    /// The Kubernetes versions that it runs on, as a constraint.
    pub kube_version: Text,
    /// `application` or `library`.
    pub chart_type: Text,
    /// What it is, in one line.
    pub description: Text,
    /// Its home page.
    pub home: Text,
    /// Its icon's address.
    pub icon: Text,
    /// Unused by Helm, but shown to templates.
    pub condition: Text,
    /// Unused by Helm, but shown to templates.
    pub tags: Text,
    /// Where its source code is.
    pub sources: Vec<Text>,
    /// Words to find it by.
    pub keywords: Vec<Text>,
    /// Who looks after it.
    pub maintainers: Vec<Maintainer>,
    /// Whether it is deprecated.
    pub deprecated: bool,
    /// Its annotations, in order of their keys.
    pub annotations: Option<Vec<(Text, Text)>>,
    /// Its dependencies. Helm treats no list otherwise than an empty one.
    pub dependencies: Option<Vec<Dependency>>,
    /// Whether strings in its values are templates. Helm ignores this key.
    pub expand_values: bool,
    /// Where the version is written.
    pub origin: Origin,
    pub(crate) origins: Origins,
}

/// Where the other fields are written that can be at fault.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Origins {
    api_version: Option<Origin>,
    name: Option<Origin>,
    pub(crate) chart_type: Option<Origin>,
    pub(crate) kube_version: Option<Origin>,
}

/// One of a chart's maintainers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Maintainer {
    /// Their name.
    pub name: Text,
    /// Their address.
    pub email: Text,
    /// Their page.
    pub url: Text,
}

/// A dependency, as a chart declares it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Dependency {
    /// The chart's name.
    pub name: Text,
    /// The versions that will do, as a constraint.
    pub version: Text,
    /// Where to get it: a URL, `file://…`, or nothing.
    pub repository: Text,
    /// The version in the lock file, if it fits. Only [`ChartFiles`](crate::ChartFiles) fills this in.
    pub locked_version: Option<Text>,
    /// The name that it goes by in this chart.
    pub alias: Text,
    /// Paths of values that switch it on or off, separated by commas.
    pub condition: Text,
    /// Keys under `tags` that switch it on or off.
    pub tags: Vec<Text>,
    /// What the chart takes over from its defaults.
    pub imports: Vec<Import>,
    /// Where it is declared.
    pub origin: Option<Origin>,
}

/// An item of `import-values`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Import {
    /// The path of a map in the dependency's values.
    pub child: Text,
    /// Where it goes in the chart's values; `.` is the top.
    pub parent: Text,
}

impl Metadata {
    pub(super) fn read(node: &Node, file: Origin) -> Result<Self> {
        let fields = Fields::of("Chart.yaml", node)?;
        let maintainer = |fields: Fields<'_>| {
            Ok(Maintainer { name: fields.text("name")?, email: fields.text("email")?, url: fields.text("url")? })
        };
        Ok(Self {
            api_version: Some(fields.text("apiVersion")?).filter(|version| !version.is_empty()).unwrap_or("v1".into()),
            name: fields.text("name")?,
            version: fields.text("version")?,
            app_version: fields.text("appVersion")?,
            kube_version: fields.text("kubeVersion")?,
            chart_type: fields.text("type")?,
            description: fields.text("description")?,
            home: fields.text("home")?,
            icon: fields.text("icon")?,
            condition: fields.text("condition")?,
            tags: fields.text("tags")?,
            sources: fields.texts("sources")?,
            keywords: fields.texts("keywords")?,
            maintainers: fields.records("maintainers", maintainer)?.unwrap_or_default(),
            deprecated: fields.flag("deprecated")?,
            annotations: fields.text_map("annotations")?,
            dependencies: Dependency::read_all(node)?,
            expand_values: node["expandValues"].as_bool() == Some(true),
            origin: fields.origin("version").unwrap_or(file),
            origins: Origins {
                api_version: fields.origin("apiVersion"),
                name: fields.origin("name"),
                chart_type: fields.origin("type"),
                kube_version: fields.origin("kubeVersion"),
            },
        })
    }

    pub(super) fn validate(&self) -> Result<()> {
        let Self { name, version, origins, .. } = self;
        let (origin, problem) = match () {
            () if name.is_empty() => (origins.name.as_ref(), "name is required".into()),
            () if name.contains('/') || name == "." || name == ".." => {
                (origins.name.as_ref(), format!("name {name:?} is invalid"))
            }
            () if version.is_empty() => (Some(&self.origin), "version is required".into()),
            () if Version::parse(version).is_err() => {
                (Some(&self.origin), format!("version {version:?} is invalid: it must be SemVer, such as 1.2.3"))
            }
            () if !matches!(&*self.chart_type, "" | "application" | "library") => {
                (origins.chart_type.as_ref(), "type must be application or library".into())
            }
            () => return self.validate_dependencies(),
        };
        Err(Error::chart(format_args!("validation: chart.metadata.{problem}")).at(origin))
    }

    /// Helm asks this of the outermost chart alone.
    pub(super) fn validate_api_version(&self) -> Result<()> {
        if matches!(&*self.api_version, "v1" | "v2") {
            return Ok(());
        }
        let message = format_args!("unsupported chart apiVersion {:?}: it must be v2 or v1", self.api_version);
        Err(Error::chart(message).at(self.origins.api_version.as_ref()))
    }

    fn validate_dependencies(&self) -> Result<()> {
        let mut names = std::collections::BTreeSet::new();
        for dependency in self.declared() {
            let problem =
                if !dependency.alias.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')) {
                    format!("dependency {:?} has disallowed characters in the alias", dependency.name)
                } else if !names.insert(dependency.key()) {
                    format!("more than one dependency with name or alias {:?}", dependency.key())
                } else {
                    continue;
                };
            return Err(Error::chart(format_args!("validation: {problem}")).at(dependency.origin.as_ref()));
        }
        Ok(())
    }

    pub(crate) fn declared(&self) -> &[Dependency] {
        self.dependencies.as_deref().unwrap_or_default()
    }

    /// Whether the chart only lends named templates to others.
    pub(crate) fn is_library(&self) -> bool {
        self.chart_type == "library"
    }

    /// What Helm stores with a release: the keys of `Chart.yaml` that it knows and that are set.
    pub fn to_node(&self) -> Node {
        let maintainer = |person: &Maintainer| {
            set_fields([("name", &person.name), ("email", &person.email), ("url", &person.url)].map(text_field))
        };
        let texts = [
            ("apiVersion", &self.api_version),
            ("name", &self.name),
            ("version", &self.version),
            ("appVersion", &self.app_version),
            ("kubeVersion", &self.kube_version),
            ("type", &self.chart_type),
            ("description", &self.description),
            ("home", &self.home),
            ("icon", &self.icon),
            ("condition", &self.condition),
            ("tags", &self.tags),
        ];
        set_fields(texts.map(text_field).into_iter().chain([
            ("sources", text_list(&self.sources)),
            ("keywords", text_list(&self.keywords)),
            ("maintainers", self.maintainers.iter().map(maintainer).collect()),
            ("deprecated", self.deprecated.into()),
            ("annotations", self.annotations.iter().flatten().cloned().collect::<Map>().into()),
            ("dependencies", self.declared().iter().map(Dependency::to_node).collect()),
        ]))
    }
}

impl Dependency {
    /// The list under `dependencies`, if there is one.
    pub(super) fn read_all(file: &Node) -> Result<Option<Vec<Self>>> {
        Fields::of("the file", file)?.records("dependencies", |fields| {
            let imports = fields.list("import-values", |item| Ok(Import::read(item)))?;
            Ok(Self {
                name: fields.text("name")?,
                version: fields.text("version")?,
                repository: fields.text("repository")?,
                locked_version: None,
                alias: fields.text("alias")?,
                condition: fields.text("condition")?,
                tags: fields.texts("tags")?,
                imports: imports.into_iter().flatten().flatten().collect(),
                origin: fields.origin("name"),
            })
        })
    }

    /// Its key in the chart's values: the alias, or else the name.
    pub fn key(&self) -> &Text {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    pub(super) fn accepts(&self, version: &str) -> bool {
        is_in_range(&self.version, version)
    }

    fn to_node(&self) -> Node {
        let import =
            |import: &Import| set_fields([("child", &import.child), ("parent", &import.parent)].map(text_field));
        let texts =
            [("name", &self.name), ("version", &self.version), ("alias", &self.alias), ("condition", &self.condition)];
        let lists = [("tags", text_list(&self.tags)), ("import-values", self.imports.iter().map(import).collect())];
        let mut node = set_fields(texts.map(text_field).into_iter().chain(lists));
        *node.entry("repository") = self.repository.clone().into();
        node
    }
}

impl Import {
    /// Helm passes over an item that is neither text nor a map.
    fn read(item: &Node) -> Option<Self> {
        if let Some(name) = item.as_str() {
            return Some(Self { child: format!("exports.{name}").into(), parent: ".".into() });
        }
        let path = |key| item.get(key).and_then(Node::scalar_text).map_or("<nil>".into(), |text| Text::from(&*text));
        item.as_map().map(|_| Self { child: path("child"), parent: path("parent") })
    }
}

/// False also if either text is malformed.
pub(crate) fn is_in_range(range: &str, version: &str) -> bool {
    Constraint::parse(range)
        .ok()
        .zip(Version::parse(version).ok())
        .is_some_and(|(range, version)| range.matches(&version))
}

fn text_field((key, text): (&'static str, &Text)) -> (&'static str, Node) {
    (key, text.clone().into())
}

fn text_list(texts: &[Text]) -> Node {
    texts.iter().cloned().map(Node::from).collect()
}

fn set_fields(fields: impl IntoIterator<Item = (&'static str, Node)>) -> Node {
    let is_set = |node: &Node| match &node.value {
        Value::String(text) => !text.is_empty(),
        Value::List(items) => !items.is_empty(),
        Value::Map(map) => !map.is_empty(),
        other => *other == Value::Bool(true),
    };
    fields.into_iter().filter(|(_, node)| is_set(node)).collect::<Map>().into()
}
