//! Tells a version bump, and what merely follows from it, from everything else.

use foresail_compat::ImageReference;
use foresail_engine::Status;
use foresail_flux::{HelmRelease, Kind, Kustomization, Object, ObjectKey, paths};
use foresail_kube::ResourceId;
use foresail_kube::names::without_hash;
use foresail_yaml::{Node, Segment};

use crate::Fold;
use crate::fields::Delta;
use crate::images::{self, ImageChange};
use crate::objects::text;
use crate::resources::Changed;
use crate::subject::{ChartChange, Subject, all_kustomizations, applied_in_head};

/// Labels that hold a chart's or an application's version by convention.
const VERSION_LABELS: [&str; 2] = ["helm.sh/chart", "app.kubernetes.io/version"];

/// The versions, tags and digests that move in one change, each as before and after.
#[derive(Default)]
pub(crate) struct Bumps(Vec<(String, String)>);

impl Bumps {
    pub(crate) fn new(chart: &ChartChange<'_>, images: &[ImageChange]) -> Self {
        let versions = chart.old.zip(chart.new).map(|(old, new)| (old.expose(), new.expose()));
        let mut pairs: Vec<(&str, &str)> = versions.into_iter().collect();
        for (old, new) in images.iter().filter_map(ImageChange::replaced) {
            let Some((_, old_suffix, new_suffix)) = images::retagged(old.expose(), new.expose()) else { continue };
            let [old, new] = [old, new].map(|image| ImageReference::split(image.expose()));
            pairs.push((old_suffix, new_suffix));
            pairs.extend(old.tag.zip(new.tag).into_iter().chain(old.digest.zip(new.digest)));
        }
        let bare = |version: &str| version.trim_start_matches('v').to_owned();
        Self(pairs.into_iter().filter(|(old, new)| old != new).map(|(old, new)| (bare(old), bare(new))).collect())
    }

    /// Whether `new` is `old` with one of the versions moved.
    fn explain(&self, old: &str, new: &str) -> bool {
        let label_safe = |version: &str| version.replace('+', "_");
        self.0
            .iter()
            .filter(|(from, _)| !from.is_empty())
            .any(|(from, to)| old.replace(from, to) == new || old.replace(&label_safe(from), &label_safe(to)) == new)
    }

    /// Why a field of `object` is not worth a line of its own.
    pub(crate) fn fold(&self, object: &Node, delta: &Delta) -> Option<Fold> {
        if ResourceId::of(object).is_definition()
            && [&["spec", "versions", "schema"][..], &["spec", "validation"]].iter().any(|keys| delta.is_under(keys))
        {
            return Some(Fold::CrdSchema);
        }
        if delta.is_anew() {
            return Some(Fold::Anew);
        }
        let [.., Segment::Key(metadata), Segment::Key(map), Segment::Key(key)] = delta.path.segments() else {
            return None;
        };
        let (old, new) = delta.texts().filter(|_| metadata == "metadata")?;
        let [old, new] = [old.expose(), new.expose()];
        let follows = !self.0.is_empty()
            && (VERSION_LABELS.contains(&key.as_str())
                || ((key == "chart" || key.contains("version")) && self.explain(old, new)));
        match map.as_str() {
            "annotations" if key.to_lowercase().contains("checksum") && is_digest(old) && is_digest(new) => {
                Some(Fold::Checksum)
            }
            "labels" | "annotations" if follows => Some(Fold::VersionLabel),
            _ => None,
        }
    }

    /// Whether a field of a resource changes only as a bump makes it.
    pub(crate) fn is_routine_field(&self, subject: &Subject<'_>, resource: &Changed, delta: &Delta) -> bool {
        let Some((old, new)) = delta.texts() else { return false };
        let [old, new] = [old.expose(), new.expose()];
        match self.fold(resource.latest(), delta) {
            Some(Fold::CrdSchema) => false,
            Some(Fold::VersionLabel | Fold::Checksum | Fold::Anew) => !self.0.is_empty(),
            None if images::is_tag(resource, delta) => {
                is_bump(ImageReference::split(&format!("a:{old}")), ImageReference::split(&format!("a:{new}")))
            }
            None if images::is_image(delta) => is_bump(ImageReference::split(old), ImageReference::split(new)),
            // An operator is told its operand's image in an argument or a variable.
            None if old.contains('/')
                && old.contains(':')
                && !old.contains("://")
                && !old.contains('\n')
                && self.explain(old, new) =>
            {
                true
            }
            None => is_version_input(subject, resource.latest(), delta, old, new),
        }
    }

    /// Whether a release's value is one of the tags that move.
    pub(crate) fn is_routine_value(&self, delta: &Delta) -> bool {
        let Some(new) = delta.new.as_ref().and_then(Node::scalar_text) else { return false };
        match delta.texts() {
            Some((old, new)) => self.explain(old.expose(), new.expose()),
            None => self.0.iter().any(|(_, to)| to == new.trim_start_matches('v')),
        }
    }
}

fn is_digest(text: &str) -> bool {
    const SHORTEST: usize = 7;
    let is_hex = text.len() >= SHORTEST && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex || (text.len() >= 4 * SHORTEST && !text.contains(char::is_whitespace))
}

/// Whether only the version moves, and is pinned no less than before.
fn is_bump(old: ImageReference<'_>, new: ImageReference<'_>) -> bool {
    let is_numbered =
        |image: ImageReference<'_>| image.tag.is_some_and(|tag| tag.contains(|c: char| c.is_ascii_digit()));
    let is_digest_alone = new.tag.is_none() && new.digest.is_some();
    old.repository == new.repository
        && (new.has_valid_version() || !old.has_valid_version())
        && (new.digest.is_some() || old.digest.is_none())
        && (is_numbered(new) || !is_numbered(old) || is_digest_alone)
}

/// Whether a field of a HelmRelease only asks for another version, or follows a generated name.
pub(crate) fn is_routine_spec(delta: &Delta) -> bool {
    let stem = |side: &Option<Node>| side.as_ref().and_then(Node::as_str).and_then(without_hash).map(str::to_owned);
    let is_rehashed =
        delta.is_under(paths::VALUES_FROM_NAME) && stem(&delta.old).is_some() && stem(&delta.old) == stem(&delta.new);
    is_rehashed
        || delta.is_under(paths::CHART_VERSION)
        || delta.is_under(paths::CHART_OCI_REF)
        || delta.is_under(paths::V1_CHART_VERSION)
        || (delta.is_under(paths::POST_RENDERER_IMAGES) && matches!(delta.last_key(), "newTag" | "digest"))
}

/// Whether this is where a Kustomization keeps a version for something else, whose own change shows what follows.
fn is_version_input(subject: &Subject<'_>, object: &Node, delta: &Delta, old: &str, new: &str) -> bool {
    let Some(key) = ObjectKey::of(object) else { return false };
    let users = |kind: Kind| applied_in_head(subject.cluster).filter(move |user| Kind::of(user) == Some(kind));
    let is_chart_of =
        |user: &Node| HelmRelease(user).chart_ref().and_then(|source| source.key()).as_ref() == Some(&key);
    let has_values_for =
        |user: &Node| HelmRelease(user).values_from().any(|entry| entry.key(Object(user).namespace()) == key);
    let are_versions = is_version(old) && is_version(new);
    // A release that isn't rendered is a change of its own, but a Kustomization's unseen effect would be none.
    let is_seen = |user: &Node| {
        let pair = all_kustomizations(subject.cluster)
            .find(|pair| pair.latest().map(|built| &built.key) == ObjectKey::of(user).as_ref());
        pair.is_some_and(|pair| pair.base.iter().chain(&pair.head).all(|built| built.status == Status::Rendered))
    };
    match key.kind {
        Kind::Kustomization if !is_seen(object) => false,
        Kind::OCIRepository | Kind::HelmChart => {
            (delta.is_under(paths::SOURCE_REF) || delta.is_under(paths::HELM_CHART_VERSION))
                && users(Kind::HelmRelease).any(is_chart_of)
        }
        Kind::Kustomization if delta.is_under(paths::IMAGES) => matches!(delta.last_key(), "newTag" | "digest"),
        Kind::Kustomization => delta.is_under(paths::SUBSTITUTE) && are_versions,
        Kind::ConfigMap if users(Kind::HelmRelease).any(has_values_for) => {
            if delta.is_under(&["metadata", "name"]) {
                without_hash(text(&object["metadata"]["name"]).expose()).is_some()
            } else {
                delta.is_under(&["data"]) && (are_versions || only_tags_differ(old, new))
            }
        }
        Kind::ConfigMap => {
            let takes_it = |user: &&Node| {
                Kustomization(user)
                    .post_build()
                    .substitute_from()
                    .any(|entry| entry.key(Object(user).namespace()) == key)
            };
            let mut takers = users(Kind::Kustomization).filter(takes_it).peekable();
            are_versions && takers.peek().is_some() && takers.all(is_seen)
        }
        _ => false,
    }
}

fn is_version(text: &str) -> bool {
    text.contains('.') && foresail_compat::Version::parse(text).is_ok()
}

fn only_tags_differ(old: &str, new: &str) -> bool {
    let parse = |text| foresail_yaml::helm::parse(text, None).ok();
    let Some((old, new)) = parse(old).zip(parse(new)) else { return false };
    crate::fields::of_values(Some(&old), Some(&new)).iter().all(|delta| {
        let key = delta.last_key().to_lowercase();
        delta.texts().is_some() && ["tag", "image", "digest", "version"].iter().any(|ending| key.ends_with(ending))
    })
}
