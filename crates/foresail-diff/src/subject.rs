//! A release or a Kustomization with both its sides, and what differs between them.

use std::collections::HashMap;

use foresail_engine::{Applier, Comparison, Diagnostic, Kustomization, Pair, Release, Resource, Role, Status};
use foresail_flux::{Kind, Mark, ObjectKey, paths};
use foresail_kube::ResourceId;
use foresail_yaml::{Maskable, Node};

use crate::Chart;
use crate::fields::{self, Delta};
use crate::resources::{self, Changed, Object};

/// What releases and Kustomizations have in common, on one side.
#[derive(Clone)]

pub(crate) struct Side<'a> {
    /// The Flux object, with its masks spread.
    pub(crate) object: Node,
    pub(crate) owner: Option<&'a ObjectKey>,
    pub(crate) status: &'a Status,
    pub(crate) diagnostics: &'a [Diagnostic],
    pub(crate) release: Option<&'a Release>,
}

pub(crate) struct Subject<'a> {
    pub(crate) cluster: &'a Comparison,
    pub(crate) key: ObjectKey,
    pub(crate) base: Option<Side<'a>>,
    pub(crate) head: Option<Side<'a>>,
    /// All objects with their real values, changed or not; none if a side's are unknown.
    pub(crate) old_objects: Vec<Object<'a>>,
    pub(crate) new_objects: Vec<Object<'a>>,
    /// How a HelmRelease differs, but for its values. A Kustomization's own fields show under what applies it.
    pub(crate) spec: Vec<Delta>,
    pub(crate) values: Vec<Delta>,
    /// What differs, and is sent to the cluster.
    pub(crate) resources: Vec<Changed>,
    /// The rest of the way to what git has, if the cluster doesn't get all of that.
    pub(crate) withheld: Option<Box<Self>>,
}

impl<'a> Side<'a> {
    pub(crate) fn of_release(release: &'a Release) -> Self {
        let owner = Some(&release.owner);
        let status = &release.status;
        Self {
            object: release.object.with_masks_spread(),
            owner,
            status,
            diagnostics: &release.diagnostics,
            release: Some(release),
        }
    }

    pub(crate) fn of_kustomization(built: &'a Kustomization) -> Self {
        let owner = built.owner.as_ref();
        let status = &built.status;
        Self { object: built.object.with_masks_spread(), owner, status, diagnostics: &built.diagnostics, release: None }
    }

    pub(crate) fn view(&self) -> foresail_flux::Object<'_> {
        foresail_flux::Object(&self.object)
    }

    pub(crate) fn is_rendered(&self) -> bool {
        *self.status == Status::Rendered
    }
}

/// A release's chart on both sides. A Kustomization's is empty.
pub(crate) struct ChartChange<'a> {
    pub(crate) name: Option<&'a Maskable>,
    pub(crate) old: Option<&'a Maskable>,
    pub(crate) new: Option<&'a Maskable>,
}

impl ChartChange<'_> {
    pub(crate) fn shown(&self) -> Chart {
        let [name, old, new] = [self.name, self.old, self.new].map(|text| text.map(Maskable::to_string));
        Chart { name, old, new }
    }
}

impl<'a> Subject<'a> {
    /// Without those that the head lacks only because what applies them can't be built.
    pub(crate) fn all(
        cluster: &'a Comparison,
        releases: &'a [Pair<Release>],
        built: &'a [Pair<Kustomization>],
    ) -> Vec<Self> {
        let releases = releases.iter().filter_map(|pair| Self::of_release(cluster, pair));
        let built = built.iter().filter_map(|pair| Self::of_kustomization(cluster, pair));
        releases.chain(built).filter(|subject| !subject.is_out_of_sight()).collect()
    }

    fn of_release(cluster: &'a Comparison, pair: &'a Pair<Release>) -> Option<Self> {
        let key = ObjectKey::new(Kind::HelmRelease, pair.latest()?.id.clone());
        let listed = |resources: &'a [Resource]| resources.iter().map(|found| (&found.object, found.role)).collect();
        let sent = pair.head.as_ref().and_then(|head| head.rollout.sent.as_deref()).map(listed);
        let mut subject = Self::new(cluster, key, pair, Side::of_release, |release| listed(&release.resources), sent);
        if let Some((base, head)) = pair.base.as_ref().zip(pair.head.as_ref()) {
            subject.spec = fields::of_objects(&base.object, &head.object);
            subject.spec.retain(|delta| !delta.is_under(paths::VALUES));
        }
        // A release that stopped before its values were merged has none, which is not to say that they are removed.
        let are_known =
            |release: &Release| release.status == Status::Rendered || release.values.entries().next().is_some();
        if pair
            .base
            .iter()
            .chain(&pair.head)
            .all(|release| are_known(release) || matches!(release.status, Status::Skipped(_)))
        {
            let values = |side: &'a Option<Release>| {
                side.as_ref().map(|release| &release.values).filter(|values| !values.is_null())
            };
            subject.values = fields::of_values(values(&pair.base), values(&pair.head));
        }
        Some(subject)
    }

    fn of_kustomization(cluster: &'a Comparison, pair: &'a Pair<Kustomization>) -> Option<Self> {
        let objects =
            |built: &'a Kustomization| built.resources.iter().map(|object| (object, Role::Manifest)).collect();
        let sent = pair.head.as_ref().and_then(|head| sent_by(head, pair.base.as_ref()));
        Some(Self::new(cluster, pair.latest()?.key.clone(), pair, Side::of_kustomization, objects, sent))
    }

    /// Of an owner about which nothing is known but its objects. None if it has neither side.
    pub(crate) fn of_objects(
        cluster: &'a Comparison,
        key: &ObjectKey,
        old: Option<&'a [Node]>,
        new: Option<&'a [Node]>,
    ) -> Option<Self> {
        static RENDERED: Status = Status::Rendered;
        old.or(new)?;
        let side = |_| Side { object: Node::null(), owner: None, status: &RENDERED, diagnostics: &[], release: None };
        let [old_objects, new_objects]: [Vec<Object<'a>>; 2] =
            [old, new].map(|side| side.unwrap_or_default().iter().map(|object| (object, Role::Manifest)).collect());
        Some(Self {
            cluster,
            key: key.clone(),
            base: old.map(side),
            head: new.map(side),
            resources: resources::compare(&old_objects, &new_objects),
            old_objects,
            new_objects,
            spec: Vec::new(),
            values: Vec::new(),
            withheld: None,
        })
    }

    fn new<T>(
        cluster: &'a Comparison,
        key: ObjectKey,
        pair: &'a Pair<T>,
        side: impl Fn(&'a T) -> Side<'a>,
        objects: impl Fn(&'a T) -> Vec<Object<'a>>,
        sent: Option<Vec<Object<'a>>>,
    ) -> Self {
        let base = pair.base.as_ref().map(&side);
        let head = pair.head.as_ref().map(&side);
        let is_comparable = base.iter().chain(&head).all(Side::is_rendered);
        let compared = |objects: Option<Vec<Object<'a>>>| {
            let mut objects = objects.filter(|_| is_comparable).unwrap_or_default();
            objects.retain(|(object, _)| Kind::of(object) != Some(Kind::HelmRelease));
            objects
        };
        let between = |old_objects: Vec<Object<'a>>, new_objects: Vec<Object<'a>>| Self {
            cluster,
            key: key.clone(),
            base: base.clone(),
            head: head.clone(),
            resources: if old_objects == new_objects {
                Vec::new()
            } else {
                resources::compare(&old_objects, &new_objects)
            },
            old_objects,
            new_objects,
            spec: Vec::new(),
            values: Vec::new(),
            withheld: None,
        };
        let [deployed, written] = [&pair.base, &pair.head].map(|side| compared(side.as_ref().map(&objects)));
        let Some(sent) = sent.map(|sent| compared(Some(sent))) else { return between(deployed, written) };
        let withheld = Some(between(sent.clone(), written)).filter(|withheld| !withheld.resources.is_empty());
        Self { withheld: withheld.map(Box::new), ..between(deployed, sent) }
    }

    /// What differs, whether it is sent or not.
    pub(crate) fn all_resources(&self) -> impl Iterator<Item = &Changed> {
        self.resources.iter().chain(self.withheld.iter().flat_map(|withheld| &withheld.resources))
    }

    /// Whether `foresail reconcile` applies it in Flux's place.
    pub(crate) fn is_reconciled(&self) -> bool {
        let side = self.latest();
        side.release.map_or(side.view().is_handed_over(), |release| release.applier == Applier::Reconcile)
    }

    /// The head, or the base of what is removed.
    pub(crate) fn latest(&self) -> &Side<'a> {
        self.head.as_ref().or(self.base.as_ref()).expect("a pair has a side")
    }

    pub(crate) fn both(&self) -> Option<(&Side<'a>, &Side<'a>)> {
        self.base.as_ref().zip(self.head.as_ref())
    }

    pub(crate) fn both_releases(&self) -> Option<(&'a Release, &'a Release)> {
        self.both().and_then(|(base, head)| base.release.zip(head.release))
    }

    pub(crate) fn is_rendered(&self) -> bool {
        self.base.iter().chain(&self.head).all(Side::is_rendered)
    }

    pub(crate) fn chart(&self) -> ChartChange<'a> {
        let known = |text: &'a Maskable| Some(text).filter(|text| !text.is_empty());
        let [mut old, mut new] = [&self.base, &self.head].map(|side| known(&side.as_ref()?.release?.chart.version));
        // A side that never read its chart knows only what it asked for, which is no news if both ask for the same.
        if let Some((base, head)) = self.both_releases()
            && base.chart.requested_version == head.chart.requested_version
        {
            match (&base.status, &head.status) {
                (Status::Rendered, Status::Rendered) => {}
                (Status::Rendered, _) => new = old,
                (_, Status::Rendered) => old = new,
                _ => {}
            }
        }
        ChartChange { name: self.latest().release.and_then(|release| known(&release.chart.name)), old, new }
    }

    pub(crate) fn moves(&self) -> bool {
        self.both().is_some_and(|(base, head)| base.owner != head.owner)
    }

    pub(crate) fn differs(&self) -> bool {
        self.all_resources().next().is_some()
            || !self.spec.is_empty()
            || !self.values.is_empty()
            || self.differs_beyond_fields()
    }

    /// Whether it comes or goes, or its status or chart differs.
    pub(crate) fn differs_beyond_fields(&self) -> bool {
        let Some((base, head)) = self.both() else { return true };
        let chart = self.chart();
        // What can't be rendered may differ in ways that can't be seen.
        let may_differ = !self.is_rendered()
            && self.both_releases().is_some_and(|(base, head)| base.chart != head.chart || base.status != head.status);
        // Flux reinstalls a release whose chart has another name, even if all that it renders stays the same.
        let is_chart_renamed =
            self.is_rendered() && self.both_releases().is_some_and(|(base, head)| base.chart.name != head.chart.name);
        base.status.as_str() != head.status.as_str()
            || is_chart_renamed
            || chart.old != chart.new
            || may_differ
            || self.cluster.changed_unseen.contains(&self.key)
    }

    /// Whether the head lacks it only because what applies it could not be built there.
    fn is_out_of_sight(&self) -> bool {
        self.head.is_none() && self.owners().any(|owner| owner.head.is_some_and(|head| !head.is_rendered()))
    }

    /// Whether the base lacks it only because what applies it could not be built there.
    pub(crate) fn was_out_of_sight(&self) -> bool {
        self.base.is_none() && self.owners().any(|owner| owner.base.is_some_and(|base| !base.is_rendered()))
    }

    /// What applies it, and what applies that, as far as they are known.
    pub(crate) fn owners(&self) -> impl Iterator<Item = Owner<'a>> {
        self.owners_of(self.latest())
    }

    pub(crate) fn owners_of(&self, side: &Side<'a>) -> impl Iterator<Item = Owner<'a>> + use<'a> {
        let cluster = self.cluster;
        let first = side.owner.and_then(|key| Owner::find(cluster, key));
        let next = move |owner: &Owner<'a>| Owner::find(cluster, owner.latest().owner?);
        // The two sides may disagree on who owns whom, which could make a ring.
        std::iter::successors(first, next).take(MAX_OWNERS)
    }
}

/// What the cluster has once `head` is applied, if that is not all that it holds.
fn sent_by<'a>(head: &'a Kustomization, base: Option<&'a Kustomization>) -> Option<Vec<Object<'a>>> {
    let deployed = base.into_iter().flat_map(|base| &base.resources);
    if foresail_flux::Object(&head.object).is_paused() {
        return Some(deployed.map(|object| (object, Role::Manifest)).collect());
    }
    if head.key.kind != Kind::Kustomization || head.resources.iter().all(|object| Mark::freezing(object).is_none()) {
        return None;
    }
    let deployed: HashMap<ResourceId, &Node> = deployed.map(|object| (ResourceId::stored(object), object)).collect();
    let arrival = |object: &'a Node| match deployed.get(&ResourceId::stored(object)) {
        Some(was) if Mark::freezing(object).is_some() => Some(*was),
        _ => Some(object).filter(|object| Mark::excluding(*object).is_none()),
    };
    Some(head.resources.iter().filter_map(arrival).map(|object| (object, Role::Manifest)).collect())
}

const MAX_OWNERS: usize = 64;

/// Something that applies a subject's Flux object.
pub(crate) struct Owner<'a> {
    pub(crate) key: &'a ObjectKey,
    pub(crate) base: Option<Side<'a>>,
    pub(crate) head: Option<Side<'a>>,
}

impl<'a> Owner<'a> {
    /// The head, or the base of what is removed.
    pub(crate) fn latest(&self) -> &Side<'a> {
        self.head.as_ref().or(self.base.as_ref()).expect("a pair has a side")
    }

    fn find(cluster: &'a Comparison, key: &'a ObjectKey) -> Option<Self> {
        if key.kind == Kind::HelmRelease {
            let lists = [&cluster.releases, &cluster.other_releases];
            let pair = find_sorted(lists, &key.id, |release| &release.id)?;
            let [base, head] = [&pair.base, &pair.head].map(|side| side.as_ref().map(Side::of_release));
            return Some(Self { key, base, head });
        }
        let pair = find_sorted([&cluster.kustomizations, &cluster.other_kustomizations], key, |built| &built.key)?;
        let [base, head] = [&pair.base, &pair.head].map(|side| side.as_ref().map(Side::of_kustomization));
        Some(Self { key, base, head })
    }
}

fn find_sorted<'a, T, K: Ord>(lists: [&'a Vec<Pair<T>>; 2], key: &K, key_of: fn(&T) -> &K) -> Option<&'a Pair<T>> {
    let order = |pair: &Pair<T>| pair.latest().map(key_of).cmp(&Some(key));
    lists.into_iter().find_map(|list| Some(&list[list.binary_search_by(order).ok()?]))
}

/// The cluster's Kustomizations, those of other shards too.
pub(crate) fn all_kustomizations(cluster: &Comparison) -> impl Iterator<Item = &Pair<Kustomization>> {
    cluster.kustomizations.iter().chain(&cluster.other_kustomizations)
}

/// What the cluster's Kustomizations apply in the head, with real values.
pub(crate) fn applied_in_head(cluster: &Comparison) -> impl Iterator<Item = &Node> {
    all_kustomizations(cluster).filter_map(|pair| pair.head.as_ref()).flat_map(|built| &built.resources)
}
