use crate::error::{At, Result};
use crate::gvk::Gvk;
use crate::id::Id;
use crate::label_selector::LabelSelector;
use crate::pattern::Pattern;
use crate::resource::Resource;
use crate::resources::{Resources, Slot};
use crate::setting::Setting;

/// A patch's `target`, or a replacement's `select` or `reject`.
pub(crate) struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: LabelSelector,
    annotations: LabelSelector,
}

/// Whether the `target` of a patch selects `object`.
pub fn selects(target: &foresail_yaml::Node, object: &foresail_yaml::Node) -> Result<bool> {
    let schemas = crate::schema::Schemas::default();
    let budget = crate::limits::Budget::default();
    let mut resources = Resources::new(&schemas, &budget);
    resources.push_nodes(vec![object.clone()])?;
    Ok(!Selector::read(Setting::lenient(target))?.patch_targets(&resources).is_empty())
}

impl Selector {
    pub(crate) fn read(setting: Setting) -> Result<Self> {
        setting.with_fields(&[
            "group",
            "version",
            "kind",
            "name",
            "namespace",
            "labelSelector",
            "annotationSelector",
        ])?;
        let pattern = |name| Pattern::new(setting.get(name).text()?).at(setting.get(name).node);
        let selector = |name| LabelSelector::parse(&setting.get(name).text()?).at(setting.get(name).node);
        Ok(Self {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: selector("labelSelector")?,
            annotations: selector("annotationSelector")?,
        })
    }

    fn matches_gvk(&self, gvk: &Gvk) -> bool {
        self.kind.matches(&gvk.kind) && self.group.matches(&gvk.group) && self.version.matches(&gvk.version)
    }

    fn matches_metadata(&self, resource: &Resource) -> bool {
        let metadata = &resource.node["metadata"];
        self.labels.matches(&metadata["labels"]) && self.annotations.matches(&metadata["annotations"])
    }

    fn matches_any_id(&self, resource: &Resource) -> bool {
        let matches =
            |id: &Id| self.matches_gvk(&id.gvk) && self.name.matches(&id.name) && self.namespace.matches(&id.namespace);
        resource.ids().any(matches)
    }

    fn filter(&self, resources: &Resources, wanted: impl Fn(&Resource) -> bool) -> Vec<Slot> {
        let keep = |(slot, resource)| (wanted(resource) && self.matches_metadata(resource)).then_some(slot);
        match self.name.literal() {
            Some(name) => resources.named(name, "").filter_map(keep).collect(),
            None => resources.iter().filter_map(keep).collect(),
        }
    }

    /// As for a patch: name and namespace may each be the original or the current one.
    pub(crate) fn patch_targets(&self, resources: &Resources) -> Vec<Slot> {
        self.filter(resources, |resource| {
            let ids = [resource.original_id(), &resource.id];
            self.matches_gvk(&resource.id.gvk)
                && ids.iter().any(|id| self.name.matches(&id.name))
                && ids.iter().any(|id| self.namespace.matches(id.scope()))
        })
    }

    /// As for a replacement: any one of the ids that a resource has had must match whole.
    pub(crate) fn replacement_targets(&self, resources: &Resources, rejects: &[Self]) -> Vec<Slot> {
        self.filter(resources, |resource| {
            self.matches_any_id(resource) && !rejects.iter().any(|reject| reject.rejects(resource))
        })
    }

    /// The id and the selectors each reject on their own.
    fn rejects(&self, resource: &Resource) -> bool {
        let parts = [&self.group, &self.version, &self.kind, &self.name, &self.namespace];
        let has_id = parts.iter().any(|part| !matches!(part, Pattern::Any));
        let has_selector = !self.labels.is_empty() || !self.annotations.is_empty();
        (has_id && self.matches_any_id(resource)) || (has_selector && self.matches_metadata(resource))
    }
}
