//! `generators`, `transformers` and `validators`: the built-in plugins, configured as resources. Others are refused.

use foresail_yaml::{Map, Node};

use super::Folder;

use super::provenance::{ORIGIN_ANNOTATION, Place, note_transformer};
use crate::config::FieldSpecs;
use crate::error::{At, Error, ErrorKind, Result, invalid};
use crate::generate::{Generator, Kind};
use crate::resource::Resource;
use crate::resources::Resources;
use crate::setting::Setting;
use crate::transform::names::{Affix, Namespace, add_affix};
use crate::transform::{add_pairs, hash, images, set_replicas, value_add};
use crate::{patch, replacement};

/// A plugin's configuration, and its annotation for `buildMetadata`.
pub(super) struct Plugin {
    resource: Resource,
    label: Option<String>,
}

impl Plugin {
    /// `place` is that of the kustomization which names it.
    pub(super) fn new(resource: Resource, place: Option<&Place>) -> Result<Self> {
        let id = &resource.id;
        if id.gvk.api_version() != "builtin" || id.gvk.kind == "HelmChartInflationGenerator" {
            return Err(Error::from(ErrorKind::Plugin(format!("the plugin `{}`", id.gvk.kind))).at(&resource.node));
        }
        let place = place.cloned().map(|inline| Place::of_resource(&resource).unwrap_or(inline));
        Ok(Self { label: place.map(|place| place.label_of(&id.gvk.kind, &id.name, &id.namespace)), resource })
    }
}

pub(super) fn generate(plugins: Vec<Plugin>, folder: &Folder, resources: &mut Resources) -> Result<()> {
    for Plugin { resource, label } in plugins {
        let entry = Setting::lenient(&resource.node);
        let none = Node::null();
        let generator = |kind| Generator { kind, entry, shared_options: Setting::lenient(&none) };
        match resource.id.gvk.kind.as_str() {
            "ConfigMapGenerator" => generator(Kind::ConfigMap).run(folder, label, resources),
            "SecretGenerator" => generator(Kind::Secret).run(folder, label, resources),
            "IAMPolicyGenerator" => {
                service_account(entry, label).and_then(|account| resources.push_nodes(vec![account]))
            }
            other => Err(invalid(format!("`{other}` is not a built-in generator"))),
        }
        .at(entry.node)?;
    }
    Ok(())
}

/// A ServiceAccount for GKE's workload identity.
fn service_account(config: Setting, label: Option<String>) -> Result<Node> {
    if config.required("cloud")? != "gke" {
        return Err(invalid("`cloud` must be `gke`"));
    }
    let kubernetes = config.get("kubernetesService");
    let google = config.get("serviceAccount");
    let address = format!("{}@{}.iam.gserviceaccount.com", google.required("name")?, google.required("projectId")?);
    let annotations =
        [("iam.gke.io/gcp-service-account", address)].into_iter().chain(label.map(|label| (ORIGIN_ANNOTATION, label)));
    let mut metadata = Map::from_iter([
        ("name", Node::from(kubernetes.required("name")?)),
        ("annotations", Map::from_iter(annotations).into()),
    ]);
    if !kubernetes.get("namespace").text()?.is_empty() {
        metadata.insert("namespace", kubernetes.get("namespace").text_node()?);
    }
    let fields = [("apiVersion", "v1".into()), ("kind", "ServiceAccount".into()), ("metadata", Node::from(metadata))];
    Ok(Node::from(Map::from_iter(fields)).with_origin(config.node.origin.clone()))
}

pub(super) fn transform(plugins: Vec<Plugin>, folder: &Folder, resources: &mut Resources) -> Result<()> {
    for Plugin { resource, label } in plugins {
        run(&resource, folder, resources).at(&resource.node)?;
        note_transformer(label, resources)?;
    }
    Ok(())
}

pub(super) fn validate(plugins: Vec<Plugin>, folder: &Folder, resources: &mut Resources) -> Result<()> {
    for Plugin { resource, .. } in plugins {
        let before = resources.clone();
        run(&resource, folder, resources).at(&resource.node)?;
        if !before
            .iter()
            .map(|(_, resource)| without_mark(resource))
            .eq(resources.iter().map(|(_, resource)| without_mark(resource)))
        {
            return Err(
                invalid("a validator must not change resources; list it under `transformers`").at(&resource.node)
            );
        }
    }
    Ok(())
}

/// A resource less the one label that a validator may add.
fn without_mark(resource: &Resource) -> Node {
    let mut node = resource.node.clone();
    node.entry("metadata").entry("labels").make_map().remove("validated-by");
    node
}

fn run(plugin: &Resource, folder: &Folder, resources: &mut Resources) -> Result<()> {
    let config = Setting::lenient(&plugin.node);
    let specs = FieldSpecs::read(config.get("fieldSpecs"))?;
    let mut affix = |affix, key| {
        if !config.get("fieldSpecs").is_set() {
            return Err(invalid("`fieldSpecs` is missing"));
        }
        add_affix(affix, &config.get(key).text()?, &specs, resources)
    };
    match plugin.id.gvk.kind.as_str() {
        "PrefixTransformer" => affix(Affix::Prefix, "prefix"),
        "SuffixTransformer" => affix(Affix::Suffix, "suffix"),
        "PrefixSuffixTransformer" => affix(Affix::Prefix, "prefix").and_then(|()| affix(Affix::Suffix, "suffix")),
        "AnnotationsTransformer" => add_pairs(&config.get("annotations").pairs()?, &specs, resources),
        "LabelTransformer" => add_pairs(&config.get("labels").pairs()?, &specs, resources),
        "NamespaceTransformer" => Namespace::read(config)?.apply(&specs, resources),
        "HashTransformer" => hash::apply(resources),
        "ImageTagTransformer" => images::apply(config.get("imageTag"), &specs, resources),
        "ReplicaCountTransformer" => set_replicas(config.get("replica"), &specs, resources),
        "ReplacementTransformer" => replacement::apply_all(config.get("replacements"), folder, resources),
        "ValueAddTransformer" => value_add::apply(config, folder, resources),
        "PatchTransformer" => patch::apply(config, folder, resources),
        "PatchJson6902Transformer" => patch::apply_json(config, "jsonOp", folder, resources),
        "PatchStrategicMergeTransformer" => {
            let mut patches = config.get("paths").items()?;
            patches.extend(Some(config.get("patches")).filter(|inline| inline.is_set()));
            patch::apply_merges(&patches, folder, resources)
        }
        other => Err(invalid(format!("`{other}` is not a built-in transformer"))),
    }
}
