//! The objects that templates start from: `.Values`, `.Chart`, `.Release` and the rest.

use foresail_template::{List, ListKind, Map, MapKind, Value};
use foresail_yaml::{Node, Text};

use super::World;
use crate::values::{GLOBAL, Instance};
use crate::{Dependency, Import, Maintainer};

/// What all charts of a release share.
pub(crate) struct Scope {
    release: Map,
    capabilities: Value,
}

impl Scope {
    pub(crate) fn new(world: &World<'_>) -> Self {
        let release = &world.context.release;
        let release = Map::from_iter([
            ("IsInstall", Value::from(!release.is_upgrade)),
            ("IsUpgrade", release.is_upgrade.into()),
            ("Name", release.name.clone().into()),
            ("Namespace", release.namespace.clone().into()),
            ("Revision", Value::int(release.revision.into())),
            ("Service", "Helm".into()),
        ]);
        Self { release, capabilities: world.capabilities.clone() }
    }

    /// The root object of `chart`. It and those of its subcharts are added to `all`, parents first.
    pub(crate) fn root(&self, chart: &Instance<'_>, is_top: bool, values: Map, all: &mut Vec<Map>) -> Map {
        let files = chart.chart.files().iter().map(|file| (file.name.as_str(), Value::Bytes(file.content.clone())));
        let subcharts = Map::new();
        let root = Map::from_iter([
            ("Capabilities", self.capabilities.clone()),
            ("Chart", chart_object(chart, is_top).into()),
            ("Files", files.collect::<Map>().with_kind(MapKind::Files).into()),
            ("Release", self.release.clone().into()),
            ("Subcharts", subcharts.clone().into()),
            ("Values", values.clone().with_kind(MapKind::Values).into()),
        ]);
        all.push(root.clone().with_kind(MapKind::Values));
        for child in &chart.children {
            let own = map_under(&values, &child.name).unwrap_or_default();
            subcharts.insert(child.name.clone(), self.root(child, false, own, all));
        }
        root
    }
}

/// The root object of each chart of a release, in the order of [`Instance::all`].
pub(crate) struct Scopes(Vec<Map>);

impl Scopes {
    pub(crate) fn new(charts: &Instance<'_>, values: &Node, world: &World<'_>) -> Self {
        let top = values.as_map().map(|values| Map::from_yaml(values, world.reads.clone())).unwrap_or_default();
        link_deep_globals(charts, values, &top);
        let mut all = Vec::new();
        Scope::new(world).root(charts, true, top, &mut all);
        Self(all)
    }

    pub(crate) fn root_of(&self, chart: usize) -> &Map {
        &self.0[chart]
    }
}

fn map_under(map: &Map, key: &str) -> Option<Map> {
    map.peek(key)?.as_map().cloned()
}

/// Makes each map at `global.a.b` one map for a chart and its subcharts, as it is in Helm, so all see a `set` on it.
fn link_deep_globals(chart: &Instance<'_>, source: &Node, values: &Map) {
    for child in &chart.children {
        let Some(own) = map_under(values, &child.name) else { continue };
        for (outer, group) in source[GLOBAL].entries() {
            for (inner, node) in group.entries().filter(|(_, node)| node.as_map().is_some()) {
                let group_of = |values: &Map| map_under(&map_under(values, GLOBAL)?, outer);
                if source[&child.name][GLOBAL][outer][inner] == *node
                    && let Some((to, shared)) = group_of(&own).zip(group_of(values).and_then(|from| from.peek(inner)))
                {
                    to.insert(inner.clone(), shared);
                }
            }
        }
        link_deep_globals(child, &source[&child.name], &own);
    }
}

fn text(text: &Text) -> Value {
    text.clone().into()
}

fn texts(texts: &[Text]) -> Value {
    texts.iter().map(text).collect::<List>().into()
}

/// `.Chart`, which in Helm 4 is a map under the names of Go's fields.
fn chart_object(chart: &Instance<'_>, is_top: bool) -> Map {
    let metadata = chart.chart.metadata();
    let annotations = metadata.annotations.as_ref().map_or_else(Map::nil, |pairs| pairs.iter().cloned().collect());
    let maintainer = |person: &Maintainer| {
        Map::from_iter([("Email", text(&person.email)), ("Name", text(&person.name)), ("URL", text(&person.url))])
    };
    let dependencies = chart.dependencies.iter().map(|dependency| dependency_object(dependency, chart.is_arranged));
    Map::from_iter([
        ("APIVersion", text(&metadata.api_version)),
        ("Annotations", annotations.with_kind(MapKind::Strings).into()),
        ("AppVersion", text(&metadata.app_version)),
        ("Condition", text(&metadata.condition)),
        ("Dependencies", dependencies.collect::<List>().into()),
        ("Deprecated", metadata.deprecated.into()),
        ("Description", text(&metadata.description)),
        ("Home", text(&metadata.home)),
        ("Icon", text(&metadata.icon)),
        ("IsRoot", is_top.into()),
        ("Keywords", texts(&metadata.keywords)),
        ("KubeVersion", text(&metadata.kube_version)),
        ("Maintainers", metadata.maintainers.iter().map(maintainer).collect::<List>().into()),
        ("Name", text(&chart.name)),
        ("Sources", texts(&metadata.sources)),
        ("Tags", text(&metadata.tags)),
        ("Type", text(&metadata.chart_type)),
        ("Version", text(&metadata.version)),
    ])
}

fn dependency_object(dependency: &Dependency, is_arranged: bool) -> Map {
    let import = |import: &Import| {
        Map::from_iter([("child", text(&import.child)), ("parent", text(&import.parent))])
            .with_kind(MapKind::Strings)
            .into()
    };
    Map::from_iter([
        ("Alias", text(&dependency.alias)),
        ("Condition", text(&dependency.condition)),
        ("Enabled", is_arranged.into()),
        ("ImportValues", List::of(ListKind::Any, dependency.imports.iter().map(import).collect()).into()),
        ("Name", text(if is_arranged { dependency.key() } else { &dependency.name })),
        ("Repository", text(&dependency.repository)),
        ("Tags", texts(&dependency.tags)),
        ("Version", text(&dependency.version)),
    ])
}
