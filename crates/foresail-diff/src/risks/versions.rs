//! `major-upgrade` and `removed-api`.

use std::cmp::Ordering;

use foresail_compat::{ImageReference, Version};
use foresail_kube::{ResourceId, apis};
use foresail_yaml::Maskable;

use crate::images::ImageChange;
use crate::objects::{describe, text};
use crate::subject::Subject;
use crate::{Location, Risk, RiskCode};

/// A first number from here on is a year or a build's number, and says nothing of compatibility.
const LARGEST_MAJOR: u64 = 999;

/// Words before a number that only counts builds.
const COUNTERS: [&str; 12] = ["alpha", "beta", "build", "ci", "dev", "git", "mr", "nightly", "pr", "rc", "rev", "sha"];

pub(super) fn major_upgrades(subject: &Subject<'_>, images: &[ImageChange], risks: &mut Vec<Risk>) {
    let mut add = |what: String, old: &Maskable, new: &Maskable, step: Step, location: Location| {
        let message = match step {
            Step::Major => format!("{what} goes from `{old}` to `{new}`, a new major version. Read its upgrade notes."),
            Step::Down => format!("{what} is downgraded from `{old}` to `{new}`."),
        };
        risks.push(Risk::new(RiskCode::MajorUpgrade, message, location));
    };
    let is_same_chart = subject.both_releases().is_some_and(|(base, head)| base.chart.name == head.chart.name);
    let chart = subject.chart();
    if is_same_chart
        && let (Some(name), Some(old), Some(new)) = (chart.name, chart.old, chart.new)
        && let Some(step) = Step::between_charts(old.expose(), new.expose())
    {
        add(format!("Chart `{name}`"), old, new, step, subject.chart_location());
    }
    for image in images {
        let Some((old, new)) = image.replaced() else { continue };
        // The same image from a mirror is still the same image.
        let [old_name, name] = [old, new].map(|image| image.part(short_name));
        let [old, new] =
            [old, new].map(|image| image.part(|image| ImageReference::split(image).tag.unwrap_or_default()));
        if old_name == name
            && let Some(step) = Step::between(old.expose(), new.expose())
        {
            add(format!("Image `{name}`"), &old, &new, step, image.location.clone());
        }
    }
}

fn short_name(image: &str) -> &str {
    ImageReference::split(image).repository.rsplit('/').next().unwrap_or_default()
}

enum Step {
    Major,
    Down,
}

impl Step {
    /// A chart's version is a semantic version, in which a pre-release counts.
    fn between_charts(old: &str, new: &str) -> Option<Self> {
        match (Version::parse_complete(old), Version::parse_complete(new)) {
            (Ok(old), Ok(new)) if new < old => Some(Self::Down),
            _ => Self::between(old, new),
        }
    }

    /// Only the numbers that both have count: `1.25` follows `1.25.3`, and `-alpine` is no pre-release.
    fn between(old: &str, new: &str) -> Option<Self> {
        let word = old.find(|c: char| !c.is_ascii_alphabetic() && c != '-').map_or("", |end| &old[..end]);
        // `pg15` and `release-1.9` count; `main-4f2a`, `build-41` and `r41` don't.
        let names_a_product = word.len() > 1 && !word.ends_with('-') && !COUNTERS.contains(&&*word.to_lowercase());
        let is_versioned = !word.is_empty() && !is_commit(old) && (old.contains('.') || names_a_product);
        let (old, new) =
            new.strip_prefix(word).filter(|_| is_versioned).map_or((old, new), |new| (&old[word.len()..], new));
        let old = numbers(old)?;
        let new = numbers(new)?;
        let is_counter = |numbers: &[u64]| numbers[0] > LARGEST_MAJOR;
        if is_counter(&old) != is_counter(&new) || (is_counter(&old) && old.len().min(new.len()) == 1) {
            return None;
        }
        match old.iter().zip(&new).map(|(old, new)| new.cmp(old)).find(|order| order.is_ne())? {
            Ordering::Less => Some(Self::Down),
            _ => (old[0] != new[0] && !is_counter(&old)).then_some(Self::Major),
        }
    }
}

fn is_commit(text: &str) -> bool {
    let is_date = text.len() >= 8 && text.starts_with("20") && text.bytes().all(|byte| byte.is_ascii_digit());
    !is_date && text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The numbers that a tag or a simple range starts with; none for `latest` or a commit.
fn numbers(version: &str) -> Option<Vec<u64>> {
    let mut parts = version.trim_start_matches(['^', '~', '=', 'v']).split(['-', '+', '_']);
    // `41-ab12cd3` is a build's number and its commit.
    let core = parts.next().filter(|core| core.contains('.') || !parts.any(is_commit))?;
    Some(core.split('.').map_while(|part| part.parse().ok()).collect::<Vec<_>>()).filter(|numbers| !numbers.is_empty())
}

/// Tells of what is touched, or of everything when it is the cluster's version that moves.
pub(super) fn removed_apis(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let base_minor = subject.cluster.base_kube_minor;
    let minor = subject.cluster.kube_minor;
    for (object, _) in &subject.new_objects {
        let Some(since) = apis::removed_in(text(&object["apiVersion"]).expose(), text(&object["kind"]).expose())
            .filter(|since| *since <= minor)
        else {
            continue;
        };
        let object = object.with_masks_spread();
        let location = match subject.resources.iter().find(|resource| *resource.id() == ResourceId::of(&object)) {
            Some(resource) => {
                subject.blame(resource, resource.deltas.iter().find(|delta| delta.is_under(&["apiVersion"])))
            }
            // Helm sends every object on each upgrade.
            None if subject.latest().release.is_some() && (since > base_minor || subject.differs()) => {
                subject.chart_location()
            }
            None if since > base_minor => Location::head(object["apiVersion"].origin.as_ref()),
            None => continue,
        };
        let what = describe(&object);
        let api = text(&object["apiVersion"]);
        let message = format!(
            "{what} uses `{api}`, which Kubernetes has not served since 1.{since}, so 1.{minor} will refuse it."
        );
        risks.push(Risk::new(RiskCode::RemovedApi, message, location));
    }
}
