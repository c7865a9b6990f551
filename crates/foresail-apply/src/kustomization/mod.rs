//! What kustomize-controller does with a built Kustomization, for a cluster that runs no Flux.

mod inventory;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foresail_engine::{Kind, ObjectKey, api_group};
use foresail_yaml::Node;
pub(crate) use inventory::{Entry, Inventories, Inventory};
use serde_json::Value;

use crate::api::{Api, Identity, Reference};
use crate::error::{Error, Result};
use crate::json::{annotation, given, is_true, label};
use crate::objects::readiness::{self, Readiness};
use crate::objects::{self, Manager, Object, secret_names, wait};
use crate::release::{IsGivenUp, check_unowned, disown, duration};
use crate::{Effect, ObjectChange, Outcome, digest};

const GROUP: &str = "kustomize.toolkit.fluxcd.io";
/// Flux's kinds that change nothing of what is rendered, which the engine therefore doesn't know.
const UNFOLLOWED_KINDS: [&str; 5] = ["Alert", "Provider", "Receiver", "ImageUpdateAutomation", "FluxReport"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct Kustomization<'a> {
    pub built: &'a foresail_engine::Kustomization,
    /// With the Kustomization's own account.
    pub api: Api,
    pub inventories: &'a Inventories<'a>,
}

impl Kustomization<'_> {
    /// `stored` is its inventory as it is, and `heading` what that should say apart from the objects.
    pub(crate) fn apply(
        &self,
        stored: Option<&Inventory>,
        heading: Inventory,
        is_given_up: IsGivenUp,
    ) -> Result<Outcome> {
        let (key, objects, dry_run) = (&self.built.key, self.objects()?, self.inventories.settings.dry_run);
        if let Some(fault) = unknown_flux_object(self.built) {
            return Err(Error::Invalid(fault));
        }
        let earlier = stored.iter().flat_map(|stored| &stored.objects);
        let mut entries: BTreeMap<Identity, Entry> =
            earlier.map(|entry| (entry.reference.identity(), entry.clone())).collect();
        let known: BTreeSet<Identity> = entries.keys().cloned().collect();
        // What leaves while it doesn't prune is forgotten, as by Flux, so that `prune: true` later doesn't reach it.
        if !heading.prunes() || stored.is_some_and(|stored| !stored.prunes()) {
            let present: BTreeSet<Identity> = objects.iter().map(|object| object.reference.identity()).collect();
            entries.retain(|identity, _| present.contains(identity));
        }
        let mut stored = stored.cloned();
        let mut store = |entries: &BTreeMap<Identity, Entry>| {
            let inventory = Inventory { objects: entries.values().cloned().collect(), ..heading.clone() };
            let is_stored = stored.as_ref().map_or(entries.is_empty(), |stored| *stored == inventory);
            if dry_run || is_stored { Ok(()) } else { self.inventories.set(key, stored.insert(inventory)) }
        };
        // An object is on record before it exists, so that a crash can't orphan it.
        for object in &objects {
            let entry = entries.entry(object.reference.identity());
            let entry = entry.or_insert_with(|| Entry { digest: String::new(), ..entry_of(object) });
            if *entry != entry_of(object) {
                entry.digest.clear();
            }
        }
        store(&entries)?;

        let (mut changes, mut applied) = (Vec::new(), Vec::new());
        for object in &objects {
            let earlier = entries.insert(object.reference.identity(), entry_of(object));
            let is_as_before = earlier == Some(entry_of(object));
            let live = object.live(&self.api)?;
            if !self.is_due(object, live.as_ref(), is_as_before, is_given_up)? {
                continue;
            }
            if dry_run {
                let earlier = earlier.filter(|_| known.contains(&object.reference.identity()));
                let had_secrets = object.source.has_secrets() || earlier.is_none_or(|entry| entry.has_secrets);
                changes.extend(self.preview_one(object, live.as_ref(), had_secrets)?);
            } else if self.apply_one(object, live.as_ref())? {
                applied.push(object.describe());
            }
        }
        store(&entries)?;
        let effect = if changes.is_empty() && applied.is_empty() { Effect::Unchanged } else { Effect::Applied };
        let message = if applied.len() > 3 { format!("{} objects", applied.len()) } else { applied.join(", ") };
        Ok(Outcome { changes, ..Outcome::new(key, effect, message) })
    }

    /// Whether another process has applied all of it.
    pub(crate) fn is_applied(&self) -> Result<bool> {
        let stored = self.inventories.get(&self.built.key)?.unwrap_or_default().objects;
        Ok(self.objects()?.iter().all(|object| stored.contains(&entry_of(object))))
    }

    /// Waits as `wait` and `healthChecks` say. Flux's own objects are the run's other tasks.
    pub(crate) fn await_health(&self) -> Result<()> {
        let spec = &self.built.object["spec"];
        let named = |check: &Node| {
            let secret = ["name", "namespace"].into_iter().filter(|field| check[*field].mask().is_some());
            secret.filter_map(|field| given(&check[field])).for_each(|name| self.api.secret_names().add(name));
            let field = |name| given(&check[name]).unwrap_or_default();
            let namespace = given(&check["namespace"]).unwrap_or(&self.built.key.id.namespace);
            // Flux takes a check without a version for a workload's.
            Reference::new(given(&check["apiVersion"]).unwrap_or("apps/v1"), field("kind"), namespace, field("name"))
        };
        let mut awaited: Vec<Reference> = match is_true(&spec["wait"]) {
            true => self.objects()?.into_iter().map(|object| object.reference).collect(),
            false => spec["healthChecks"].items().iter().map(named).collect(),
        };
        awaited.retain(|reference| {
            !is_flux_group(reference.group()) && Kind::named(&reference.kind) != Some(Kind::HelmRelease)
        });
        let judge =
            |live: Option<&Value>| live.map_or_else(|| Readiness::Waiting("it doesn't exist".into()), readiness::of);
        wait::until(&self.api, awaited, self.timeout(), judge)
    }

    pub(crate) fn timeout(&self) -> Duration {
        duration(&self.built.object["spec"]["timeout"]).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// What it applies, CRDs and namespaces first. Flux's own objects are followed, not applied.
    fn objects(&self) -> Result<Vec<Object>> {
        let mut objects = all_objects(&self.api, self.built)?;
        objects.retain(|object| !is_exempt(&object.body));
        objects.sort_by_key(|object| match object.reference.kind.as_str() {
            "CustomResourceDefinition" | "Namespace" => (0, 0),
            // A webhook whose server doesn't run yet would refuse what follows it.
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => (2, 0),
            kind => (1, foresail_helm::install_rank(kind)),
        });
        Ok(objects)
    }

    /// One that a release gives up is taken from it here, since that release may be waiting for this Kustomization.
    fn is_due(
        &self,
        object: &Object,
        live: Option<&Value>,
        is_as_before: bool,
        is_given_up: IsGivenUp,
    ) -> Result<bool> {
        self.api.guard().check()?;
        let Some(live) = live else { return Ok(true) };
        if is_exempt(live) || is_marked(&object.body, "ssa", "IfNotPresent") {
            return Ok(false);
        }
        let settings = self.inventories.settings;
        match check_unowned(object, live) {
            Err(_) if is_given_up(live) => {
                return if settings.dry_run { Ok(true) } else { disown(&self.api, live).map(|()| true) };
            }
            Err(error) if !settings.take_ownership => return Err(error),
            _ => {}
        }
        // What the server refuses to try, it will refuse to apply, and that is where `force` comes in.
        Ok(!is_as_before || !matches!(object.departure(&self.api, Manager::FORESAIL, live), Ok(None)))
    }

    fn preview_one(&self, object: &Object, live: Option<&Value>, had_secrets: bool) -> Result<Option<ObjectChange>> {
        match object.change(&self.api, Manager::FORESAIL, live, had_secrets) {
            Err(error) if self.recreates(object, &error) => {
                Ok(Some(ObjectChange::update(object, live, &object.body, had_secrets)))
            }
            change => change,
        }
    }

    fn recreates(&self, object: &Object, refusal: &Error) -> bool {
        let is_forced = is_true(&self.built.object["spec"]["force"]) || is_marked(&object.body, "force", "enabled");
        is_forced && refusal.is_about_immutable_field()
    }

    /// Whether that changed it.
    fn apply_one(&self, object: &Object, live: Option<&Value>) -> Result<bool> {
        let Reference { api_version, kind, namespace, .. } = &object.reference;
        if namespace.is_empty() && self.api.served(api_version, kind)?.is_namespaced {
            return Err(Error::Invalid(format!(
                "{} has no namespace; set one, or `targetNamespace`",
                object.describe()
            )));
        }
        let applied = match (object.apply(&self.api, Manager::FORESAIL, live), live) {
            (Err(error), Some(live)) if self.recreates(object, &error) => {
                objects::delete(&self.api, live, "Background")?;
                wait::until_gone(&self.api, vec![object.reference.clone()], self.timeout())?;
                object.apply(&self.api, Manager::FORESAIL, None)?
            }
            (applied, _) => applied?,
        };
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        let is_changed = live.map(version) != Some(version(&applied));
        if object.reference.is_definition() {
            wait::until_ready(&self.api, std::slice::from_ref(&applied), readiness::of, self.timeout())?;
            wait::until_served(&self.api, &applied)?;
        }
        Ok(is_changed)
    }
}

pub(crate) fn all_objects(api: &Api, built: &foresail_engine::Kustomization) -> Result<Vec<Object>> {
    let own = built.resources.iter().filter(|resource| !is_flux_group(api_group(resource)));
    let lists = own.map(|resource| Object::all_in(api, resource, "", false));
    Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Whether `live` is still the Kustomization's, and doesn't ask to be kept.
pub(crate) fn may_delete(key: &ObjectKey, live: &Value) -> bool {
    let group = if key.kind == Kind::ResourceSet { "resourceset.fluxcd.controlplane.io" } else { GROUP };
    let has = |field: &str, value: &str| label(live, &format!("{group}/{field}")) == value;
    let is_a_releases = !annotation(live, "meta.helm.sh/release-name").is_empty();
    has("name", &key.id.name) && has("namespace", &key.id.namespace) && !is_kept(live) && !is_a_releases
}

/// Whether it asks not to be pruned.
pub(crate) fn is_kept(object: &Value) -> bool {
    is_marked(object, "prune", "disabled")
        || annotation(object, "fluxcd.controlplane.io/prune") == "disabled"
        || is_exempt(object)
}

/// What is wrong, if it holds an object in one of Flux's groups that would be neither followed nor applied.
pub(crate) fn unknown_flux_object(built: &foresail_engine::Kustomization) -> Option<String> {
    let is_unknown = |resource: &&Node| {
        let is_unfollowed = UNFOLLOWED_KINDS.contains(&resource["kind"].as_str().unwrap_or_default());
        is_flux_group(api_group(resource)) && Kind::of(resource).is_none() && !is_unfollowed
    };
    let resource = built.resources.iter().find(is_unknown)?;
    let kind = resource["kind"].mask().or(resource["kind"].as_str()).unwrap_or_default();
    let place = resource.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
    Some(format!("Flux has no kind `{kind}` in that API group{place}"))
}

fn entry_of(object: &Object) -> Entry {
    Entry {
        reference: object.reference.clone(),
        digest: digest(&object.body.to_string()),
        has_secrets: object.source.has_secrets(),
        secret_names: secret_names(&object.source).into_iter().map(str::to_owned).collect(),
        is_kept: is_kept(&object.body),
        gone_among: None,
    }
}

fn is_flux_group(group: &str) -> bool {
    let ends =
        [".toolkit.fluxcd.io", ".extensions.fluxcd.io", "helm.fluxcd.io", "fluxcd.controlplane.io", "flux.weave.works"];
    ends.iter().any(|end| group.ends_with(end))
}

pub(crate) fn is_exempt(object: &Value) -> bool {
    is_marked(object, "reconcile", "disabled") || is_marked(object, "ssa", "Ignore")
}

fn is_marked(object: &Value, name: &str, value: &str) -> bool {
    let key = format!("{GROUP}/{name}");
    [label(object, &key), annotation(object, &key)].iter().any(|found| found.eq_ignore_ascii_case(value))
}
